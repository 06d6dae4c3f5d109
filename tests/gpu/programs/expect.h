// A failed expectation, on the host or in a kernel, ends the program with its line.
#pragma once
#include <assert.h>
#include <cuda_runtime.h>

inline void finish() {
  assert(cudaGetLastError() == cudaSuccess);
  assert(cudaDeviceSynchronize() == cudaSuccess);
}

template <typename T> T* zeroed(int count) {
  T* data;
  assert(cudaMalloc(&data, count * sizeof(T)) == cudaSuccess);
  cudaMemset(data, 0, count * sizeof(T));
  return data;
}

template <typename T> T fetched(const T* data) {
  T value;
  finish();
  cudaMemcpy(&value, data, sizeof(T), cudaMemcpyDeviceToHost);
  return value;
}
