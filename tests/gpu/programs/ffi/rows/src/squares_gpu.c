#include <THC/THC.h>

extern THCState* state;
cudaError_t launch(const float* in, int rows, int columns, float factor, float* sums, cudaStream_t);
THFloatTensor* backward(THFloatTensor* rows, THFloatTensor* gradient, float factor);

void forward_gpu(THCudaTensor* rows, float factor, THCudaTensor* sums) {
  THCudaTensor* dense = THCudaTensor_newContiguous(state, rows);
  THCudaTensor_resize1d(state, sums, THCudaTensor_size(state, rows, 0));
  THCudaCheck(launch(THCudaTensor_data(state, dense), dense->size[0], dense->size[1], factor,
                     THCudaTensor_data(state, sums), THCState_getCurrentStream(state)));
  THCudaTensor_free(state, dense);
}

static THFloatTensor* on_host(THCudaTensor* tensor) {
  THFloatTensor* copy = tensor->nDimension == 1
                            ? THFloatTensor_newWithSize1d(tensor->size[0])
                            : THFloatTensor_newWithSize2d(tensor->size[0], tensor->size[1]);
  THFloatTensor_copyCuda(state, copy, tensor);
  return copy;
}

/* By way of the CPU, so that both kinds of copy run. */
THCudaTensor* backward_gpu(THCudaTensor* rows, THCudaTensor* gradient, float factor) {
  THFloatTensor *a = on_host(rows), *b = on_host(gradient), *c = backward(a, b, factor);
  THCudaTensor* result = THCudaTensor_new(state);
  THCudaTensor_resizeAs(state, result, rows);
  THCudaTensor_copyFloat(state, result, c);
  THFloatTensor_free(a), THFloatTensor_free(b), THFloatTensor_free(c);
  return result;
}
