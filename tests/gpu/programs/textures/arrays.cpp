// It names no reference, but frees an array that one is bound to.
#include <cuda_runtime.h>

void release(cudaArray_t array) { cudaFreeArray(array); }
