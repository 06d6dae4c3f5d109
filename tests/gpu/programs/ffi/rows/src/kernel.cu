__global__ void sum_squares(const float* in, int columns, float factor, float* sums) {
  float sum = 0;
  for (int j = 0; j < columns; ++j) sum += powf(fabsf(in[blockIdx.x * columns + j]), 2);
  sums[blockIdx.x] = factor * sum;
}

extern "C" cudaError_t launch(const float* in, int rows, int columns, float factor, float* sums,
                              cudaStream_t stream) {
  sum_squares<<<rows, 1, 0, stream>>>(in, columns, factor, sums);
  return cudaGetLastError();
}
