/* cuDNN 7's three queries, in C: each answer must run, and within the limit that was set. */
#include <assert.h>
#include <cudnn.h>
#include <stdio.h>

#define OK(call) assert((call) == CUDNN_STATUS_SUCCESS)
#define LIMIT 4096
#define REPORT(size_of, first, second, result, algorithm, most)           \
  OK(size_of(handle, first, second, conv, result, algorithm, &bytes));    \
  assert(bytes <= (most));                                                \
  printf("%d ", (int)algorithm)

int main(void) {
  const size_t most[] = {0, (size_t)-1, LIMIT};
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t x, y;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t conv;
  OK(cudnnCreate(&handle));
  OK(cudnnCreateTensorDescriptor(&x));
  OK(cudnnCreateTensorDescriptor(&y));
  OK(cudnnCreateFilterDescriptor(&w));
  OK(cudnnCreateConvolutionDescriptor(&conv));
  OK(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 3, 16, 16));
  OK(cudnnSetTensor4dDescriptor(y, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 8, 16, 16));
  OK(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 8, 3, 3, 3));
  OK(cudnnSetConvolution2dDescriptor(conv, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                     CUDNN_DATA_FLOAT));
  for (int i = CUDNN_CONVOLUTION_FWD_NO_WORKSPACE; i < 3; ++i) {
    size_t bytes;
    cudnnConvolutionFwdAlgo_t forward;
    cudnnConvolutionBwdDataAlgo_t data;
    cudnnConvolutionBwdFilterAlgo_t filter;
    OK(cudnnGetConvolutionForwardAlgorithm(handle, x, w, conv, y, i, LIMIT, &forward));
    OK(cudnnGetConvolutionBackwardDataAlgorithm(handle, w, y, conv, x, i, LIMIT, &data));
    OK(cudnnGetConvolutionBackwardFilterAlgorithm(handle, x, y, conv, w, i, LIMIT, &filter));
    REPORT(cudnnGetConvolutionForwardWorkspaceSize, x, w, y, forward, most[i]);
    REPORT(cudnnGetConvolutionBackwardDataWorkspaceSize, w, y, x, data, most[i]);
    REPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize, x, y, w, filter, most[i]);
  }
  return 0;
}
