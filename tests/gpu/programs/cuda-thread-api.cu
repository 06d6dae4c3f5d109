#include "expect.h"

int main() {
  size_t stack = 0;
  assert(cudaThreadSetLimit(cudaLimitStackSize, 4096) == cudaSuccess);
  assert(cudaThreadGetLimit(&stack, cudaLimitStackSize) == cudaSuccess && stack == 4096);
  assert(cudaThreadSynchronize() == cudaSuccess && cudaThreadExit() == cudaSuccess);
}
