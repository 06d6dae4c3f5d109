// Matrices are torch's row-major ones, which BLAS sees transposed.
#include <torch/extension.h>
#include <THC/THC.h>
#include <THC/THCDeviceUtils.cuh>

extern THCState* state;

// Adds a * b to c. A `b` that is not contiguous is the transpose of one that is.
void gemm(at::Tensor a, at::Tensor b, at::Tensor c) {
  bool plain = b.is_contiguous();
  long m = a.size(0), k = a.size(1), n = b.size(1);
  THCudaBlas_Sgemm(state, plain ? 'n' : 't', 'n', n, m, k, 1.0f, b.data<float>(), plain ? n : k,
                   a.data<float>(), k, 1.0f, c.data<float>(), n);
}

void gemv(at::Tensor a, at::Tensor x, at::Tensor y) {
  THCudaBlas_Dgemv(state, 't', a.size(1), a.size(0), 1.0, a.data<double>(), a.size(1),
                   x.data<double>(), 1, 0.0, y.data<double>(), 1);
}

void strided(at::Tensor a, at::Tensor b, at::Tensor c) {
  long m = a.size(1), k = a.size(2), n = b.size(2);
  THCudaBlas_SgemmStridedBatched(state, 'n', 'n', n, m, k, 1.0f, b.data<float>(), n, k * n,
                                 a.data<float>(), k, m * k, 0.0f, c.data<float>(), n, m * n,
                                 a.size(0));
}

__global__ void point(float** list, float* data, long stride) {
  list[threadIdx.x] = data + threadIdx.x * stride;
}

float** pointers(at::Tensor batch) {
  float** list = (float**)THCudaMalloc(state, batch.size(0) * sizeof(float*));
  point<<<1, batch.size(0), 0, THCState_getCurrentStream(state)>>>(list, batch.data<float>(),
                                                                   batch.stride(0));
  return list;
}

void batched(at::Tensor a, at::Tensor b, at::Tensor c) {
  long m = a.size(1), k = a.size(2), n = b.size(2);
  float **as = pointers(a), **bs = pointers(b), **cs = pointers(c);
  THCudaBlas_SgemmBatched(state, 'n', 'n', n, m, k, 1.0f, (const float**)bs, n, (const float**)as,
                          k, 0.0f, cs, n, a.size(0));
  for (float** list : {as, bs, cs}) THCudaFree(state, list);
}

template <typename T> __global__ void double_each(T* x, long size) {
  long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) x[i] *= 2;
}

void twice(at::Tensor x) {
  AT_CHECK(x.is_cuda(), "x must be on the GPU");
  AT_DISPATCH_FLOATING_TYPES(x.type(), "twice", [&] {
    double_each<<<THCCeilDiv(x.numel(), 64L), 64, 0, THCState_getCurrentStream(state)>>>(
        x.data<scalar_t>(), x.numel());
  });
  THCudaCheck(cudaGetLastError());
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("gemm", &gemm).def("gemv", &gemv).def("strided", &strided).def("batched", &batched);
  m.def("twice", &twice);
}
