#include "expect.h"

// Not atomic, so the sum is right only if CUDA's own has taken its place.
__device__ double atomicAdd(double* address, double value) { return *address += value; }

__global__ void add(double* sum) { atomicAdd(sum, 0.25); }

int main() {
  double* sum = zeroed<double>(1);
  add<<<64, 256>>>(sum);
  assert(fetched(sum) == 4096);
}
