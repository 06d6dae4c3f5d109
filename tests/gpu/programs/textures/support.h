// What the texture programs share. It uses no references.
#pragma once
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call)                                      \
  do {                                                  \
    if (int error = (call)) {                           \
      printf("line %d: error %d\n", __LINE__, error);   \
      exit(1);                                          \
    }                                                   \
  } while (0)
#define EXPECT(on_gpu, wanted) MUST(!(fabsf(result(on_gpu) - (wanted)) < 1e-2f))

template <class T>
T* uploaded(const T* values, size_t count) {
  T* data;
  MUST(cudaMalloc(&data, count * sizeof(T)));
  MUST(cudaMemcpy(data, values, count * sizeof(T), cudaMemcpyHostToDevice));
  return data;
}

inline float* cell(float value = 0) { return uploaded(&value, 1); }

template <class T>
cudaArray_t array_of(const T* values, size_t width, size_t height, size_t depth = 0,
                     unsigned flags = 0) {
  cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
  cudaMemcpy3DParms copy = {};
  MUST(cudaMalloc3DArray(&copy.dstArray, &format, make_cudaExtent(width, height, depth), flags));
  copy.srcPtr = make_cudaPitchedPtr((void*)values, width * sizeof(T), width, height);
  copy.extent = make_cudaExtent(width, height, depth ? depth : 1);
  copy.kind = cudaMemcpyHostToDevice;
  MUST(cudaMemcpy3D(&copy));
  return copy.dstArray;
}

inline float result(const float* on_gpu) {
  float value;
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpy(&value, on_gpu, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}
