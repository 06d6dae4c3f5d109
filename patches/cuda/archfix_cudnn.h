// What cuDNN 8 and 9 removed, with the old names and signatures, on top of the successors.
// Written by archfix; edit it as you like. C99 or C++. Include it after <cudnn.h>. It defines only
// what the installed version lacks, so cuDNN 7 keeps its own functions.
//
// An algorithm query gives the first of cuDNN's ranked list that runs within the limit. That may
// not be the one that cuDNN 7 chose, so speed, workspace size and last bits may differ.
#if defined(CUDNN_MAJOR) && CUDNN_MAJOR >= 8 && !defined(ARCHFIX_CUDNN_H)
#define ARCHFIX_CUDNN_H

#include <stddef.h>

// ---- Removed in cuDNN 8 ----

typedef enum {
  CUDNN_CONVOLUTION_FWD_NO_WORKSPACE = 0,
  CUDNN_CONVOLUTION_FWD_PREFER_FASTEST = 1,
  CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT = 2
} cudnnConvolutionFwdPreference_t;

typedef enum {
  CUDNN_CONVOLUTION_BWD_DATA_NO_WORKSPACE = 0,
  CUDNN_CONVOLUTION_BWD_DATA_PREFER_FASTEST = 1,
  CUDNN_CONVOLUTION_BWD_DATA_SPECIFY_WORKSPACE_LIMIT = 2
} cudnnConvolutionBwdDataPreference_t;

typedef enum {
  CUDNN_CONVOLUTION_BWD_FILTER_NO_WORKSPACE = 0,
  CUDNN_CONVOLUTION_BWD_FILTER_PREFER_FASTEST = 1,
  CUDNN_CONVOLUTION_BWD_FILTER_SPECIFY_WORKSPACE_LIMIT = 2
} cudnnConvolutionBwdFilterPreference_t;

// The three kinds of preference have the same values.
static inline int archfix_cudnn_fits(int preference, size_t limit, size_t bytes) {
  if (preference == CUDNN_CONVOLUTION_FWD_NO_WORKSPACE) return bytes == 0;
  return preference == CUDNN_CONVOLUTION_FWD_PREFER_FASTEST || bytes <= limit;
}

// The list may have an algorithm twice, with and without tensor cores, and its sizes are for that
// choice. The caller will run with the descriptor's own math type, so the size is asked for again.
#define ARCHFIX_CUDNN_QUERY(PASS, SHORT, COUNT, FIRST, SECOND, RESULT)                            \
  static inline cudnnStatus_t cudnnGetConvolution##PASS##Algorithm(                               \
      cudnnHandle_t handle, FIRST first, SECOND second, cudnnConvolutionDescriptor_t convolution, \
      RESULT result, cudnnConvolution##SHORT##Preference_t preference, size_t limit,              \
      cudnnConvolution##SHORT##Algo_t* algorithm) {                                               \
    cudnnConvolution##SHORT##AlgoPerf_t ranked[2 * COUNT];                                        \
    int found = 0;                                                                                \
    const cudnnStatus_t status = cudnnGetConvolution##PASS##Algorithm_v7(                         \
        handle, first, second, convolution, result, 2 * COUNT, &found, ranked);                   \
    if (status != CUDNN_STATUS_SUCCESS) return status;                                            \
    for (int i = 0; i < found; ++i) {                                                             \
      size_t bytes = 0;                                                                           \
      if (ranked[i].status == CUDNN_STATUS_SUCCESS &&                                             \
          cudnnGetConvolution##PASS##WorkspaceSize(handle, first, second, convolution, result,    \
                                                   ranked[i].algo, &bytes) ==                     \
              CUDNN_STATUS_SUCCESS &&                                                             \
          archfix_cudnn_fits(preference, limit, bytes)) {                                         \
        *algorithm = ranked[i].algo;                                                              \
        return CUDNN_STATUS_SUCCESS;                                                              \
      }                                                                                           \
    }                                                                                             \
    return CUDNN_STATUS_NOT_SUPPORTED;                                                            \
  }

// cudnnGetConvolutionForwardAlgorithm(handle, x, w, convolution, y, ...)
ARCHFIX_CUDNN_QUERY(Forward, Fwd, CUDNN_CONVOLUTION_FWD_ALGO_COUNT, cudnnTensorDescriptor_t,
                    cudnnFilterDescriptor_t, cudnnTensorDescriptor_t)
// cudnnGetConvolutionBackwardDataAlgorithm(handle, w, dy, convolution, dx, ...)
ARCHFIX_CUDNN_QUERY(BackwardData, BwdData, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
                    cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t)
// cudnnGetConvolutionBackwardFilterAlgorithm(handle, x, dy, convolution, dw, ...)
ARCHFIX_CUDNN_QUERY(BackwardFilter, BwdFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT,
                    cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t)

#if CUDNN_MAJOR == 8
// cuDNN 9 removed these successors too, with the rest of the old interface to recurrent networks.
#define cudnnSetRNNDescriptor cudnnSetRNNDescriptor_v6
#define cudnnGetRNNDescriptor cudnnGetRNNDescriptor_v6
#endif

// ---- Removed in cuDNN 9 ----
#if CUDNN_MAJOR >= 9

// Each pair of libraries, for inference and for training, became one.
#define cudnnOpsInferVersionCheck cudnnOpsVersionCheck
#define cudnnOpsTrainVersionCheck cudnnOpsVersionCheck
#define cudnnCnnInferVersionCheck cudnnCnnVersionCheck
#define cudnnCnnTrainVersionCheck cudnnCnnVersionCheck
#define cudnnAdvInferVersionCheck cudnnAdvVersionCheck
#define cudnnAdvTrainVersionCheck cudnnAdvVersionCheck

typedef unsigned cudnnRNNPaddingMode_t;
typedef unsigned cudnnAttnQueryMap_t;

static inline cudnnStatus_t cudnnRNNSetClip(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                            cudnnRNNClipMode_t mode, cudnnNanPropagation_t nans,
                                            double low, double high) {
  (void)handle;
  return cudnnRNNSetClip_v8(rnn, mode, nans, low, high);
}

static inline cudnnStatus_t cudnnRNNGetClip(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                            cudnnRNNClipMode_t* mode, cudnnNanPropagation_t* nans,
                                            double* low, double* high) {
  (void)handle;
  return cudnnRNNGetClip_v8(rnn, mode, nans, low, high);
}

#endif  // CUDNN_MAJOR >= 9
#endif  // ARCHFIX_CUDNN_H
