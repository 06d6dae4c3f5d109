#include "expect.h"

__global__ void check(float one) {
  __shared__ int slots[128];
  slots[threadIdx.x] = mul24(threadIdx.x, -3);
  syncthreads();
  assert(slots[127 - threadIdx.x] == -3 * (127 - (int)threadIdx.x));
  assert(umul24(0x1000002, 3) == 6);
  assert(saturate(3 * one) == 1 && saturate(-one) == 0 && saturate(one / 4) == 0.25f);
  assert(float_as_int(one) == 0x3f800000 && int_as_float(0x40000000) == 2 * one);
  assert(float_as_uint(-one) == 0xbf800000 && uint_as_float(0x3f000000) == one / 2);
}

int main() {
  check<<<1, 128>>>(1);
  finish();
}
