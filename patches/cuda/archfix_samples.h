// The error checks, timers and device choice that projects took from the CUDA samples' helper
// headers and from the SDK's cutil. Written by archfix; edit it as you like. C++ only.
//
// A failed check prints its place and ends the program. The device is the one that --device=N
// names, and otherwise device 0.
#ifndef ARCHFIX_SAMPLES_H
#define ARCHFIX_SAMPLES_H

#include <assert.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#ifndef EXIT_WAIVED
#define EXIT_WAIVED 2
#endif

namespace archfix_samples {

inline const char* describe(cudaError_t status) { return cudaGetErrorString(status); }
template <class Status>
const char* describe(Status) { return "a library call failed"; }

// Each of CUDA's libraries reports success as zero.
template <class Status>
void require(Status status, const char* what, const char* file, int line) {
  if (!status) return;
  fprintf(stderr, "%s:%d: %s: %s (%d)\n", file, line, what, describe(status), (int)status);
  exit(EXIT_FAILURE);
}

inline double milliseconds() {
  timespec now;
#ifdef _WIN32
  timespec_get(&now, TIME_UTC);
#else
  clock_gettime(CLOCK_MONOTONIC, &now);
#endif
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// What follows the name in -name, --name or --name=value; null if the option is not given.
inline const char* option(int argc, const char* const* argv, const char* name) {
  for (int i = 1; i < argc; ++i) {
    const char* word = argv[i] + strspn(argv[i], "-");
    size_t length = strcspn(word, "=");
    if (length == strlen(name) && !strncmp(word, name, length))
      return word + length + (word[length] == '=');
  }
  return NULL;
}

}  // namespace archfix_samples

#define ARCHFIX_REQUIRE(call, what) archfix_samples::require((call), what, __FILE__, __LINE__)
#define checkCudaErrors(call) ARCHFIX_REQUIRE(call, #call)
#define getLastCudaError(message) ARCHFIX_REQUIRE(cudaGetLastError(), message)

inline bool checkCmdLineFlag(int argc, const char* const* argv, const char* name) {
  return archfix_samples::option(argc, argv, name) != NULL;
}

inline int getCmdLineArgumentInt(int argc, const char* const* argv, const char* name) {
  const char* value = archfix_samples::option(argc, argv, name);
  return value ? atoi(value) : 0;
}

inline float getCmdLineArgumentFloat(int argc, const char* const* argv, const char* name) {
  const char* value = archfix_samples::option(argc, argv, name);
  return value ? (float)atof(value) : 0;
}

inline bool getCmdLineArgumentString(int argc, const char* const* argv, const char* name,
                                     char** value) {
  *value = const_cast<char*>(archfix_samples::option(argc, argv, name));
  return *value != NULL;
}

inline int findCudaDevice(int argc, const char* const* argv) {
  int device = getCmdLineArgumentInt(argc, argv, "device");
  checkCudaErrors(cudaSetDevice(device));
  return device;
}

// Sums the time between each start and its stop, in milliseconds.
class StopWatchInterface {
 public:
  StopWatchInterface() : total_(0), started_(0), laps_(0), running_(false) {}
  void start() { started_ = archfix_samples::milliseconds(), running_ = true; }
  void stop() { total_ += elapsed(), running_ = false, ++laps_; }
  void reset() { total_ = 0, laps_ = 0, started_ = archfix_samples::milliseconds(); }
  float getTime() const { return (float)(total_ + elapsed()); }
  float getAverageTime() const { return laps_ ? (float)(total_ / laps_) : 0; }

 private:
  double elapsed() const { return running_ ? archfix_samples::milliseconds() - started_ : 0; }
  double total_, started_;
  int laps_;
  bool running_;
};

inline bool sdkCreateTimer(StopWatchInterface** t) { return *t = new StopWatchInterface, true; }
inline bool sdkDeleteTimer(StopWatchInterface** t) { return delete *t, *t = NULL, true; }
inline bool sdkStartTimer(StopWatchInterface** t) { return *t ? (*t)->start() : void(), true; }
inline bool sdkStopTimer(StopWatchInterface** t) { return *t ? (*t)->stop() : void(), true; }
inline bool sdkResetTimer(StopWatchInterface** t) { return *t ? (*t)->reset() : void(), true; }
inline float sdkGetTimerValue(StopWatchInterface** t) { return *t ? (*t)->getTime() : 0; }
inline float sdkGetAverageTimerValue(StopWatchInterface** t) {
  return *t ? (*t)->getAverageTime() : 0;
}

// ---- cutil ----

enum CUTBoolean { CUTFalse = 0, CUTTrue = 1 };

namespace archfix_samples {
// A timer's handle is its index plus one.
inline std::vector<StopWatchInterface>& timers() {
  static std::vector<StopWatchInterface> all;
  return all;
}
inline StopWatchInterface& timer(unsigned handle) { return timers().at(handle - 1); }
}  // namespace archfix_samples

inline CUTBoolean cutCreateTimer(unsigned* handle) {
  archfix_samples::timers().push_back(StopWatchInterface());
  *handle = (unsigned)archfix_samples::timers().size();
  return CUTTrue;
}
inline CUTBoolean cutDeleteTimer(unsigned) { return CUTTrue; }
inline CUTBoolean cutStartTimer(unsigned t) { return archfix_samples::timer(t).start(), CUTTrue; }
inline CUTBoolean cutStopTimer(unsigned t) { return archfix_samples::timer(t).stop(), CUTTrue; }
inline CUTBoolean cutResetTimer(unsigned t) { return archfix_samples::timer(t).reset(), CUTTrue; }
inline float cutGetTimerValue(unsigned t) { return archfix_samples::timer(t).getTime(); }
inline float cutGetAverageTimerValue(unsigned t) {
  return archfix_samples::timer(t).getAverageTime();
}

// These end in a semicolon, as code for cutil often leaves its own out.
#define CUDA_SAFE_CALL(call) checkCudaErrors(call);
#define CUDA_SAFE_CALL_NO_SYNC(call) checkCudaErrors(call);
#define CUFFT_SAFE_CALL(call) checkCudaErrors(call);
#define CUT_SAFE_CALL(call) ARCHFIX_REQUIRE(!(call), #call);
#define CUT_CHECK_ERROR(message) getLastCudaError(message);
#define CUT_DEVICE_INIT(argc, argv) findCudaDevice(argc, argv);
#define CUT_EXIT(argc, argv) exit(EXIT_SUCCESS);

#define cutilSafeCall(call) checkCudaErrors(call)
#define cutilSafeCallNoSync(call) checkCudaErrors(call)
#define cufftSafeCall(call) checkCudaErrors(call)
#define cutilCheckError(call) ARCHFIX_REQUIRE(!(call), #call)
#define cutilCheckMsg(message) getLastCudaError(message)
#define cutilDeviceSynchronize() cudaDeviceSynchronize()
#define cutilDeviceReset() cudaDeviceReset()

#endif
