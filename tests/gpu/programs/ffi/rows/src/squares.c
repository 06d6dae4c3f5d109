#include <TH/TH.h>

int forward(THFloatTensor* rows, const float factor, THFloatTensor* sums) {
  THArgCheck(rows->nDimension == 2, 1, "rows has %d dimensions", rows->nDimension);
  const float* in = THFloatTensor_data(rows);
  THFloatTensor_resize1d(sums, rows->size[0]);
  THFloatTensor_zero(sums);
  for (long i = 0; i < THFloatTensor_size(rows, 0); ++i)
    for (long j = 0; j < THFloatTensor_size(rows, 1); ++j)
      THFloatTensor_data(sums)[i] += powf(in[i * rows->stride[0] + j * rows->stride[1]], 2);
  THFloatTensor_mul(sums, sums, factor);
  THFloatTensor_free(rows); /* Wrong, but real extensions do it. */
  return THFloatTensor_nElement(rows);
}

THFloatTensor* backward(THFloatTensor* rows, THFloatTensor* gradient, float factor) {
  THFloatTensor* dense = THFloatTensor_newContiguous(rows);
  THFloatTensor* result = THFloatTensor_newWithSize2d(rows->size[0], rows->size[1]);
  THAssert(THFloatTensor_isContiguous(dense) && THFloatTensor_isSameSizeAs(dense, result));
  const float* in = THFloatTensor_data(dense);
  for (long i = 0; i < rows->size[0]; ++i)
    for (long j = 0; j < rows->size[1]; ++j)
      THFloatTensor_set2d(result, i, j,
                          DERIVATIVE * factor * *in++ * THFloatTensor_get1d(gradient, i));
  THFloatTensor_free(dense);
  return result;
}

double mixed(THDoubleTensor* a, THDoubleTensor* b, THLongTensor* wide, long big, const char* text) {
  THDoubleTensor* before = THDoubleTensor_newClone(a);
  THDoubleTensor_cadd(a, a, 0.5, b);
  THDoubleTensor_copy(b, before);
  THDoubleTensor_free(before);
  THLongStorage_fill(THLongTensor_storage(wide), big);
  return strlen(text) + 0.5;
}

static THFloatTensor* kept;
void remember(THFloatTensor* tensor) { THFloatTensor_retain(kept = tensor); }
THFloatTensor* recall(void) { return kept; }
