__global__ void shrink_kernel(float* x, int size, float by) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) x[i] = copysignf(fmaxf(fabsf(x[i]) - by, 0), x[i]);
}

void shrink_cuda(float* x, int size, float by) {
  shrink_kernel<<<(size + 255) / 256, 256>>>(x, size, by);
  cudaThreadSynchronize();
}
