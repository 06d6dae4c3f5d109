#include <THC/THC.h>
#include <torch/extension.h>

void shrink_cuda(float* x, int size, float by);

at::Tensor forward(at::Tensor x, float by) {
  AT_CHECK(x.is_contiguous(), "x must be contiguous");
  if (!x.is_cuda()) return x.sign() * (x.abs() - by).clamp_min(0);
  at::Tensor y = x.clone();
  shrink_cuda(y.data<float>(), y.numel(), by);
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("forward", &forward); }
