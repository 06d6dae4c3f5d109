/* The same part of the old library for tensors on the GPU. Its functions take a state first,
   which they do not read: torch's current device and stream are used. */
#ifndef ARCHFIX_THC_H
#define ARCHFIX_THC_H

#include <cuda_runtime.h>

#include "../TH/TH.h"

typedef struct THCState THCState;

static inline cudaStream_t THCState_getCurrentStream(THCState* state) {
  return (cudaStream_t)ARCHFIX_TH_ASK("stream");
}

static inline void THCudaCheck(cudaError_t error) {
  if (error != cudaSuccess) THError("CUDA error: %s", cudaGetErrorString(error));
}

#define ARCHFIX_THC_FIRST() THCState* state,
#define ARCHFIX_THC_ONLY() THCState* state
#define ARCHFIX_TH_ON_GPU(PREFIX, NAME, real)                                            \
  ARCHFIX_TH_TENSOR(PREFIX, real, ARCHFIX_THC_FIRST, ARCHFIX_THC_ONLY)                   \
  static inline int PREFIX##Tensor_getDevice(THCState* state, const PREFIX##Tensor* t) { \
    return t->device;                                                                    \
  }                                                                                      \
  static inline void PREFIX##Tensor_copy##NAME(THCState* state, PREFIX##Tensor* t,       \
                                               TH##NAME##Tensor* from) {                 \
    PREFIX##Tensor_copy(state, t, from);                                                 \
  }                                                                                      \
  static inline void TH##NAME##Tensor_copyCuda(THCState* state, TH##NAME##Tensor* t,     \
                                               PREFIX##Tensor* from) {                   \
    TH##NAME##Tensor_copy(t, from);                                                      \
  }

ARCHFIX_TH_ON_GPU(THCudaByte, Byte, uint8_t)
ARCHFIX_TH_ON_GPU(THCudaChar, Char, int8_t)
ARCHFIX_TH_ON_GPU(THCudaShort, Short, int16_t)
ARCHFIX_TH_ON_GPU(THCudaInt, Int, int32_t)
ARCHFIX_TH_ON_GPU(THCudaLong, Long, int64_t)
ARCHFIX_TH_ON_GPU(THCuda, Float, float)
ARCHFIX_TH_ON_GPU(THCudaDouble, Double, double)

#endif
