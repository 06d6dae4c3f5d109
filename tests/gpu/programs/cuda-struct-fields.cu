#include "expect.h"

int attribute(cudaDeviceAttr which, int device) {
  int value = -1;
  cudaDeviceGetAttribute(&value, which, device);
  return value;
}

// No device number is in sight here, so the fix has to find the device.
int memory_clock(const cudaDeviceProp& card) { return card.memoryClockRate; }

int main() {
  int count = 0;
  cudaGetDeviceCount(&count);
  for (int device = 0; device < count; device++) {
    cudaDeviceProp card;
    cudaGetDeviceProperties(&card, device);
    assert(card.clockRate > 100000 && card.clockRate == attribute(cudaDevAttrClockRate, device));
    assert(memory_clock(card) == attribute(cudaDevAttrMemoryClockRate, device));
    assert(card.computeMode == attribute(cudaDevAttrComputeMode, device));
    assert(card.deviceOverlap == (card.asyncEngineCount > 0));
    assert(card.kernelExecTimeoutEnabled == attribute(cudaDevAttrKernelExecTimeout, device));
    assert(card.maxTexture1DLinear > card.maxTexture1D);
    assert(card.singleToDoublePrecisionPerfRatio >= 2);
  }
  cudaPointerAttributes pointer;
  cudaPointerGetAttributes(&pointer, zeroed<int>(1));
  assert(pointer.memoryType == cudaMemoryTypeDevice);
  finish();
}
