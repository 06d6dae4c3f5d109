#include <cuda.h>

#include "expect.h"

// The driver's library is missing where there is no GPU, so the runtime looks the calls up.
template <typename Function> Function* from_driver(const char* name) {
  void* found = nullptr;
  cudaGetDriverEntryPointByVersion(name, &found, CUDA_VERSION, cudaEnableDefault);
  assert(found);
  return (Function*)found;
}

// What <cuda.h> turns the call below into.
CUresult cuCtxCreate_v4(CUcontext* made, CUctxCreateParams* how, unsigned flags, CUdevice device) {
  return from_driver<decltype(cuCtxCreate_v4)>("cuCtxCreate")(made, how, flags, device);
}

int main() {
  CUcontext context;
  unsigned flags = 0;
  CUresult made = cuCtxCreate(&context, CU_CTX_SCHED_YIELD, 0);
  from_driver<decltype(cuCtxGetFlags)>("cuCtxGetFlags")(&flags);
  assert(made == CUDA_SUCCESS && (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_YIELD);
}
