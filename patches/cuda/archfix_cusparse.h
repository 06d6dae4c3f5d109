// Routines that cuSPARSE 11 and 12 removed, with their old signatures, on top of the generic API.
// Written by archfix; edit it as you like. C99 or C++. Include it after <cusparse.h>. It defines
// only what the installed version lacks, so older toolkits keep their own routines.
//
// What differs from the originals:
// - Each call makes its descriptors and its work buffer anew. In a hot loop, keep them yourself.
// - The products take CUSPARSE_MATRIX_TYPE_GENERAL only, and return an error for other types.
// - axpyi and the conversions to and from dense wait for the stream, to learn a size.
// - An array that cuSPARSE now needs on a 16-byte boundary, and that is not, is copied first.
// - Sums may differ in their last bits.
#if defined(CUSPARSE_VER_MAJOR) && CUSPARSE_VER_MAJOR >= 11 && !defined(ARCHFIX_CUSPARSE_H)
#define ARCHFIX_CUSPARSE_H

#include <cuda_runtime_api.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Some successors are deprecated in their turn, which must not warn in code that never calls them.
#ifdef _MSC_VER
#pragma warning(push)
#pragma warning(disable : 4996)
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

// ---- One call: what it holds, and its first error ----

typedef struct {
  void* aligned;
  void* result;  // Where it goes in the end, if the call writes to it.
  size_t bytes;
} archfix_sp_copy;

typedef struct {
  cusparseHandle_t handle;
  cudaDataType type;
  cusparseStatus_t status;
  cusparseSpMatDescr_t sparse_matrix;
  cusparseSpVecDescr_t sparse_vector;
  cusparseDnMatDescr_t matrix_in, matrix_out;
  cusparseDnVecDescr_t vector_in, vector_out;
  cudaStream_t stream;
  size_t bytes;
  void* buffer;
  int is_pooled;
  archfix_sp_copy copies[3];
  int copy_count;
} archfix_sp_call;

// A step runs only if every step before it succeeded.
#define ARCHFIX_SP_STEP(call, step)                                         \
  do {                                                                      \
    if ((call)->status == CUSPARSE_STATUS_SUCCESS) (call)->status = (step); \
  } while (0)
#define ARCHFIX_SP_CUDA_STEP(call, step, failure) \
  ARCHFIX_SP_STEP(call, (step) == cudaSuccess ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_##failure)

static inline archfix_sp_call archfix_sp_begin(cusparseHandle_t handle, cudaDataType type) {
  archfix_sp_call call;
  memset(&call, 0, sizeof call);
  call.handle = handle;
  call.type = type;
  return call;
}

// Where the GPU has a memory pool, this does not wait for the device.
static inline void archfix_sp_malloc(archfix_sp_call* call, void** memory, size_t bytes) {
  ARCHFIX_SP_STEP(call, cusparseGetStream(call->handle, &call->stream));
#if CUDART_VERSION >= 11020
  int device = 0;
  if (cudaGetDevice(&device) == cudaSuccess)
    cudaDeviceGetAttribute(&call->is_pooled, cudaDevAttrMemoryPoolsSupported, device);
  if (call->is_pooled) {
    ARCHFIX_SP_CUDA_STEP(call, cudaMallocAsync(memory, bytes, call->stream), ALLOC_FAILED);
    return;
  }
#endif
  ARCHFIX_SP_CUDA_STEP(call, cudaMalloc(memory, bytes), ALLOC_FAILED);
}

static inline void archfix_sp_free(archfix_sp_call* call, void* memory) {
#if CUDART_VERSION >= 11020
  if (memory && call->is_pooled) cudaFreeAsync(memory, call->stream);
#endif
  if (memory && !call->is_pooled) cudaFree(memory);
}

static inline void archfix_sp_allocate(archfix_sp_call* call) {
  if (call->bytes) archfix_sp_malloc(call, &call->buffer, call->bytes);
}

static inline void archfix_sp_move(archfix_sp_call* call, void* to, const void* from,
                                   size_t bytes) {
  ARCHFIX_SP_CUDA_STEP(call,
                       cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, call->stream),
                       EXECUTION_FAILED);
}

// Memory that lasts until the call ends. It is then copied to `result`, unless that is NULL.
static inline void* archfix_sp_temporary(archfix_sp_call* call, size_t bytes, void* result) {
  archfix_sp_copy* copy = &call->copies[call->copy_count++];
  copy->result = result;
  copy->bytes = bytes;
  if (bytes) archfix_sp_malloc(call, &copy->aligned, bytes);
  return copy->aligned;
}

// The array itself, or a copy of it that starts on a 16-byte boundary.
static inline void* archfix_sp_aligned(archfix_sp_call* call, const void* array, size_t bytes,
                                       int is_written) {
  if ((size_t)array % 16 == 0 || bytes == 0) return (void*)array;
  void* copy = archfix_sp_temporary(call, bytes, is_written ? (void*)array : NULL);
  archfix_sp_move(call, copy, array, bytes);
  return copy;
}

static inline size_t archfix_sp_bytes(const archfix_sp_call* call, int values) {
  const size_t size = call->type == CUDA_R_32F ? 4 : call->type == CUDA_C_64F ? 16 : 8;
  return values > 0 ? (size_t)values * size : 0;
}

static inline void* archfix_sp_values(archfix_sp_call* call, const void* values, int count,
                                      int is_written) {
  return archfix_sp_aligned(call, values, archfix_sp_bytes(call, count), is_written);
}

static inline int* archfix_sp_integers(archfix_sp_call* call, const int* integers, int count,
                                       int is_written) {
  const size_t bytes = count > 0 ? (size_t)count * sizeof(int) : 0;
  return (int*)archfix_sp_aligned(call, integers, bytes, is_written);
}

static inline cusparseStatus_t archfix_sp_end(archfix_sp_call* call) {
  for (int i = 0; i < call->copy_count; ++i) {
    const archfix_sp_copy copy = call->copies[i];
    if (copy.result) archfix_sp_move(call, copy.result, copy.aligned, copy.bytes);
    archfix_sp_free(call, copy.aligned);
  }
  if (call->sparse_matrix) cusparseDestroySpMat(call->sparse_matrix);
  if (call->sparse_vector) cusparseDestroySpVec(call->sparse_vector);
  if (call->matrix_in) cusparseDestroyDnMat(call->matrix_in);
  if (call->matrix_out) cusparseDestroyDnMat(call->matrix_out);
  if (call->vector_in) cusparseDestroyDnVec(call->vector_in);
  if (call->vector_out) cusparseDestroyDnVec(call->vector_out);
  archfix_sp_free(call, call->buffer);
  return call->status;
}

// ---- Operands ----

// The old routines took the conjugate transpose of a real operand; the generic ones refuse it.
static inline cusparseOperation_t archfix_sp_operation(cudaDataType type, cusparseOperation_t op) {
  const int is_real = type == CUDA_R_32F || type == CUDA_R_64F;
  return is_real && op != CUSPARSE_OPERATION_NON_TRANSPOSE ? CUSPARSE_OPERATION_TRANSPOSE : op;
}

// It prints, as cuSPARSE does, since a caller that ignores the status would go on with no result.
static inline cusparseStatus_t archfix_sp_require_general(cusparseMatDescr_t descr) {
  if (cusparseGetMatType(descr) == CUSPARSE_MATRIX_TYPE_GENERAL) return CUSPARSE_STATUS_SUCCESS;
  fputs("archfix_cusparse.h: store the whole matrix, as CUSPARSE_MATRIX_TYPE_GENERAL\n", stderr);
  return CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED;
}

static inline void archfix_sp_describe_csr(archfix_sp_call* call, int rows, int columns, int nnz,
                                           const void* values, const int* offsets,
                                           const int* indices, cusparseIndexBase_t base) {
  ARCHFIX_SP_STEP(call, cusparseCreateCsr(&call->sparse_matrix, rows, columns, nnz, (void*)offsets,
                                          (void*)indices, (void*)values, CUSPARSE_INDEX_32I,
                                          CUSPARSE_INDEX_32I, base, call->type));
}

// The old routines were not told the length of y. For those that touch y only at the indices,
// the greatest length that cuSPARSE accepts will do.
#define ARCHFIX_SP_ANY_LENGTH (INT_MAX - 1)

static inline void archfix_sp_describe_vectors(archfix_sp_call* call, int length, int nnz,
                                               const void* x, const int* indices, const void* y,
                                               cusparseIndexBase_t base, int writes_x) {
  x = archfix_sp_values(call, x, nnz, writes_x);
  indices = archfix_sp_integers(call, indices, nnz, 0);
  ARCHFIX_SP_STEP(call, cusparseCreateSpVec(&call->sparse_vector, length, nnz, (void*)indices,
                                            (void*)x, CUSPARSE_INDEX_32I, base, call->type));
  ARCHFIX_SP_STEP(call, cusparseCreateDnVec(&call->vector_out, length, (void*)y, call->type));
}

// ---- Removed in cuSPARSE 11 ----

static inline cusparseStatus_t archfix_sp_csrmv(
    archfix_sp_call call, cusparseOperation_t op, int m, int n, int nnz, const void* alpha,
    cusparseMatDescr_t descr, const void* values, const int* offsets, const int* indices,
    const void* x, const void* beta, void* y) {
  const cusparseSpMVAlg_t by_default = (cusparseSpMVAlg_t)0;  // Its name changed within CUDA 11.
  const int plain = op == CUSPARSE_OPERATION_NON_TRANSPOSE;
  op = archfix_sp_operation(call.type, op);
  ARCHFIX_SP_STEP(&call, archfix_sp_require_general(descr));
  archfix_sp_describe_csr(&call, m, n, nnz, values, offsets, indices,
                          cusparseGetMatIndexBase(descr));
#if CUSPARSE_VER_MAJOR == 12 && CUSPARSE_VER_MINOR < 6
  y = archfix_sp_values(&call, y, plain ? m : n, 1);  // Users of 12.0 saw faults; 12.6 has none.
#endif
  ARCHFIX_SP_STEP(&call, cusparseCreateDnVec(&call.vector_in, plain ? n : m, (void*)x, call.type));
  ARCHFIX_SP_STEP(&call, cusparseCreateDnVec(&call.vector_out, plain ? m : n, y, call.type));
  ARCHFIX_SP_STEP(&call, cusparseSpMV_bufferSize(call.handle, op, alpha, call.sparse_matrix,
                                                 call.vector_in, beta, call.vector_out, call.type,
                                                 by_default, &call.bytes));
  archfix_sp_allocate(&call);
  ARCHFIX_SP_STEP(&call, cusparseSpMV(call.handle, op, alpha, call.sparse_matrix, call.vector_in,
                                      beta, call.vector_out, call.type, by_default, call.buffer));
  return archfix_sp_end(&call);
}

// matrix_out = alpha * op_a(sparse_matrix) * op_b(matrix_in) + beta * matrix_out
static inline void archfix_sp_multiply(archfix_sp_call* call, cusparseOperation_t op_a,
                                       cusparseOperation_t op_b, const void* alpha,
                                       const void* beta) {
  op_a = archfix_sp_operation(call->type, op_a);
  op_b = archfix_sp_operation(call->type, op_b);
  ARCHFIX_SP_STEP(call, cusparseSpMM_bufferSize(call->handle, op_a, op_b, alpha,
                                                call->sparse_matrix, call->matrix_in, beta,
                                                call->matrix_out, call->type,
                                                CUSPARSE_SPMM_ALG_DEFAULT, &call->bytes));
  archfix_sp_allocate(call);
  ARCHFIX_SP_STEP(call, cusparseSpMM(call->handle, op_a, op_b, alpha, call->sparse_matrix,
                                     call->matrix_in, beta, call->matrix_out, call->type,
                                     CUSPARSE_SPMM_ALG_DEFAULT, call->buffer));
}

// A is m by k as it is stored, and C has n columns.
static inline cusparseStatus_t archfix_sp_csrmm(
    archfix_sp_call call, cusparseOperation_t op_a, cusparseOperation_t op_b, int m, int n, int k,
    int nnz, const void* alpha, cusparseMatDescr_t descr, const void* values, const int* offsets,
    const int* indices, const void* b, int ldb, const void* beta, void* c, int ldc) {
  const int plain_a = op_a == CUSPARSE_OPERATION_NON_TRANSPOSE;
  const int plain_b = op_b == CUSPARSE_OPERATION_NON_TRANSPOSE;
  const int inner = plain_a ? k : m;
  ARCHFIX_SP_STEP(&call, archfix_sp_require_general(descr));
  archfix_sp_describe_csr(&call, m, k, nnz, values, offsets, indices,
                          cusparseGetMatIndexBase(descr));
  ARCHFIX_SP_STEP(&call, cusparseCreateDnMat(&call.matrix_in, plain_b ? inner : n,
                                             plain_b ? n : inner, ldb, (void*)b, call.type,
                                             CUSPARSE_ORDER_COL));
  ARCHFIX_SP_STEP(&call, cusparseCreateDnMat(&call.matrix_out, plain_a ? m : k, n, ldc, c,
                                             call.type, CUSPARSE_ORDER_COL));
  archfix_sp_multiply(&call, op_a, op_b, alpha, beta);
  return archfix_sp_end(&call);
}

// The offsets of a matrix without entries, which the generic routines may leave unwritten.
static inline void archfix_sp_write_empty(archfix_sp_call* call, int* offsets, int lines,
                                          cusparseIndexBase_t base) {
  const size_t count = (size_t)lines + 1;
  int* on_host = (int*)malloc(count * sizeof(int));
  for (size_t i = 0; on_host && i < count; ++i) on_host[i] = base == CUSPARSE_INDEX_BASE_ONE;
  ARCHFIX_SP_STEP(call, on_host ? cusparseGetStream(call->handle, &call->stream)
                                : CUSPARSE_STATUS_ALLOC_FAILED);
  // A copy from pageable memory has read its source by the time that it returns.
  ARCHFIX_SP_CUDA_STEP(call, cudaMemcpyAsync(offsets, on_host, count * sizeof(int),
                                             cudaMemcpyHostToDevice, call->stream),
                       EXECUTION_FAILED);
  free(on_host);
}

// The old routine took the result's indices before its offsets; the new one takes them after.
static inline cusparseStatus_t archfix_sp_csr2csc(
    archfix_sp_call call, int m, int n, int nnz, const void* values, const int* offsets,
    const int* indices, void* csc_values, int* csc_indices, int* csc_offsets,
    cusparseAction_t action, cusparseIndexBase_t base) {
  if (nnz == 0 && n >= 0) {
    archfix_sp_write_empty(&call, csc_offsets, n, base);
    return archfix_sp_end(&call);
  }
  if (action == CUSPARSE_ACTION_NUMERIC) csc_values = archfix_sp_values(&call, csc_values, nnz, 1);
  csc_indices = archfix_sp_integers(&call, csc_indices, nnz, 1);
  ARCHFIX_SP_STEP(&call, cusparseCsr2cscEx2_bufferSize(
                             call.handle, m, n, nnz, values, offsets, indices, csc_values,
                             csc_offsets, csc_indices, call.type, action, base,
                             CUSPARSE_CSR2CSC_ALG1, &call.bytes));
  archfix_sp_allocate(&call);
  ARCHFIX_SP_STEP(&call, cusparseCsr2cscEx2(call.handle, m, n, nnz, values, offsets, indices,
                                            csc_values, csc_offsets, csc_indices, call.type, action,
                                            base, CUSPARSE_CSR2CSC_ALG1, call.buffer));
  return archfix_sp_end(&call);
}

static inline cusparseStatus_t archfix_sp_dot(archfix_sp_call call, cusparseOperation_t op, int nnz,
                                              const void* x, const int* indices, const void* y,
                                              void* result, cusparseIndexBase_t base) {
  archfix_sp_describe_vectors(&call, ARCHFIX_SP_ANY_LENGTH, nnz, x, indices, y, base, 0);
  ARCHFIX_SP_STEP(&call, cusparseSpVV_bufferSize(call.handle, op, call.sparse_vector,
                                                 call.vector_out, result, call.type, &call.bytes));
  archfix_sp_allocate(&call);
  ARCHFIX_SP_STEP(&call, cusparseSpVV(call.handle, op, call.sparse_vector, call.vector_out, result,
                                      call.type, call.buffer));
  return archfix_sp_end(&call);
}

// P is the letter of a precision, T its type, and TYPE the name that the generic API has for it.
#define ARCHFIX_SP_CSRMV(NAME, T, TYPE)                                                          \
  static inline cusparseStatus_t NAME(                                                           \
      cusparseHandle_t handle, cusparseOperation_t op, int m, int n, int nnz, const T* alpha,    \
      cusparseMatDescr_t descr, const T* values, const int* offsets, const int* indices,         \
      const T* x, const T* beta, T* y) {                                                         \
    return archfix_sp_csrmv(archfix_sp_begin(handle, TYPE), op, m, n, nnz, alpha, descr, values, \
                            offsets, indices, x, beta, y);                                       \
  }

#define ARCHFIX_SP_DOT(NAME, T, TYPE, OP)                                                        \
  static inline cusparseStatus_t NAME(cusparseHandle_t handle, int nnz, const T* x,              \
                                      const int* indices, const T* y, T* result,                 \
                                      cusparseIndexBase_t base) {                                \
    return archfix_sp_dot(archfix_sp_begin(handle, TYPE), OP, nnz, x, indices, y, result, base); \
  }

#define ARCHFIX_SP_REMOVED_IN_11(P, T, TYPE)                                                       \
  ARCHFIX_SP_CSRMV(cusparse##P##csrmv, T, TYPE)                                                    \
  ARCHFIX_SP_CSRMV(cusparse##P##csrmv_mp, T, TYPE)                                                 \
  ARCHFIX_SP_DOT(cusparse##P##doti, T, TYPE, CUSPARSE_OPERATION_NON_TRANSPOSE)                     \
  static inline cusparseStatus_t cusparse##P##csrmm2(                                              \
      cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b, int m, int n,   \
      int k, int nnz, const T* alpha, cusparseMatDescr_t descr, const T* values,                   \
      const int* offsets, const int* indices, const T* b, int ldb, const T* beta, T* c, int ldc) { \
    return archfix_sp_csrmm(archfix_sp_begin(handle, TYPE), op_a, op_b, m, n, k, nnz, alpha,       \
                            descr, values, offsets, indices, b, ldb, beta, c, ldc);                \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##csrmm(                                               \
      cusparseHandle_t handle, cusparseOperation_t op, int m, int n, int k, int nnz,               \
      const T* alpha, cusparseMatDescr_t descr, const T* values, const int* offsets,               \
      const int* indices, const T* b, int ldb, const T* beta, T* c, int ldc) {                     \
    return cusparse##P##csrmm2(handle, op, CUSPARSE_OPERATION_NON_TRANSPOSE, m, n, k, nnz, alpha,  \
                               descr, values, offsets, indices, b, ldb, beta, c, ldc);             \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##csr2csc(                                             \
      cusparseHandle_t handle, int m, int n, int nnz, const T* values, const int* offsets,         \
      const int* indices, T* csc_values, int* csc_indices, int* csc_offsets,                       \
      cusparseAction_t action, cusparseIndexBase_t base) {                                         \
    return archfix_sp_csr2csc(archfix_sp_begin(handle, TYPE), m, n, nnz, values, offsets, indices, \
                              csc_values, csc_indices, csc_offsets, action, base);                 \
  }

ARCHFIX_SP_REMOVED_IN_11(S, float, CUDA_R_32F)
ARCHFIX_SP_REMOVED_IN_11(D, double, CUDA_R_64F)
ARCHFIX_SP_REMOVED_IN_11(C, cuComplex, CUDA_C_32F)
ARCHFIX_SP_REMOVED_IN_11(Z, cuDoubleComplex, CUDA_C_64F)
ARCHFIX_SP_DOT(cusparseCdotci, cuComplex, CUDA_C_32F, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE)
ARCHFIX_SP_DOT(cusparseZdotci, cuDoubleComplex, CUDA_C_64F, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE)

// ---- Removed in cuSPARSE 12 ----
#if CUSPARSE_VER_MAJOR >= 12

static inline void archfix_sp_describe(archfix_sp_call* call, cusparseFormat_t format, int m, int n,
                                       int nnz, const void* values, const int* offsets,
                                       const int* indices, cusparseIndexBase_t base) {
  if (format == CUSPARSE_FORMAT_CSR)
    archfix_sp_describe_csr(call, m, n, nnz, values, offsets, indices, base);
  else
    ARCHFIX_SP_STEP(call, cusparseCreateCsc(&call->sparse_matrix, m, n, nnz, (void*)offsets,
                                            (void*)indices, (void*)values, CUSPARSE_INDEX_32I,
                                            CUSPARSE_INDEX_32I, base, call->type));
}

// Copies integers from the device, once the work that is on the handle's stream has ended.
static inline void archfix_sp_read(archfix_sp_call* call, int* to, const int* from, size_t count) {
  ARCHFIX_SP_STEP(call, cusparseGetStream(call->handle, &call->stream));
  ARCHFIX_SP_CUDA_STEP(
      call, cudaMemcpyAsync(to, from, count * sizeof(int), cudaMemcpyDeviceToHost, call->stream),
      EXECUTION_FAILED);
  ARCHFIX_SP_CUDA_STEP(call, cudaStreamSynchronize(call->stream), EXECUTION_FAILED);
}

// The generic routine leaves each line's indices in any order, where the old ones sorted them.
// So this makes the other format first, and transposes that.
static inline cusparseStatus_t archfix_sp_from_dense(
    archfix_sp_call call, cusparseFormat_t format, int m, int n, cusparseMatDescr_t descr,
    const void* a, int lda, void* values, int* offsets, int* indices) {
  const cusparseDenseToSparseAlg_t algorithm = CUSPARSE_DENSETOSPARSE_ALG_DEFAULT;
  const cusparseIndexBase_t base = cusparseGetMatIndexBase(descr);
  const int by_row = format != CUSPARSE_FORMAT_CSR;
  const int lines = by_row ? m : n, length = by_row ? n : m;
  int nnz = 0;
  if (m < 0 || n < 0) return CUSPARSE_STATUS_INVALID_VALUE;
  int* other_offsets = (int*)archfix_sp_temporary(&call, ((size_t)lines + 1) * sizeof(int), NULL);
  ARCHFIX_SP_STEP(&call, cusparseCreateDnMat(&call.matrix_in, m, n, lda, (void*)a, call.type,
                                             CUSPARSE_ORDER_COL));
  // The analysis counts the entries; only then does the descriptor take the arrays for them.
  archfix_sp_describe(&call, by_row ? CUSPARSE_FORMAT_CSR : CUSPARSE_FORMAT_CSC, m, n, 0, NULL,
                      other_offsets, NULL, base);
  ARCHFIX_SP_STEP(&call, cusparseDenseToSparse_bufferSize(call.handle, call.matrix_in,
                                                          call.sparse_matrix, algorithm,
                                                          &call.bytes));
  archfix_sp_allocate(&call);
  ARCHFIX_SP_STEP(&call, cusparseDenseToSparse_analysis(call.handle, call.matrix_in,
                                                        call.sparse_matrix, algorithm,
                                                        call.buffer));
  archfix_sp_read(&call, &nnz, other_offsets + lines, 1);
  nnz = nnz > 0 ? nnz - (base == CUSPARSE_INDEX_BASE_ONE) : 0;
  void* other_values = archfix_sp_temporary(&call, archfix_sp_bytes(&call, nnz), NULL);
  int* other_indices = (int*)archfix_sp_temporary(&call, (size_t)nnz * sizeof(int), NULL);
  if (nnz) {
    ARCHFIX_SP_STEP(&call, (by_row ? cusparseCsrSetPointers : cusparseCscSetPointers)(
                               call.sparse_matrix, other_offsets, other_indices, other_values));
    ARCHFIX_SP_STEP(&call, cusparseDenseToSparse_convert(call.handle, call.matrix_in,
                                                         call.sparse_matrix, algorithm,
                                                         call.buffer));
  }
  ARCHFIX_SP_STEP(&call, archfix_sp_csr2csc(archfix_sp_begin(call.handle, call.type), lines, length,
                                            nnz, other_values, other_offsets, other_indices, values,
                                            indices, offsets, CUSPARSE_ACTION_NUMERIC, base));
  return archfix_sp_end(&call);
}

static inline cusparseStatus_t archfix_sp_to_dense(
    archfix_sp_call call, cusparseFormat_t format, int m, int n, cusparseMatDescr_t descr,
    const void* values, const int* offsets, const int* indices, void* a, int lda) {
  const cusparseSparseToDenseAlg_t algorithm = CUSPARSE_SPARSETODENSE_ALG_DEFAULT;
  const cusparseIndexBase_t base = cusparseGetMatIndexBase(descr);
  int end = 0;  // The old routines were not told the number of entries: the last offset has it.
  if (m == 0 || n == 0) return CUSPARSE_STATUS_SUCCESS;
  ARCHFIX_SP_STEP(&call, cusparseCreateDnMat(&call.matrix_out, m, n, lda, a, call.type,
                                             CUSPARSE_ORDER_COL));
  archfix_sp_read(&call, &end, offsets + (format == CUSPARSE_FORMAT_CSR ? m : n), 1);
  archfix_sp_describe(&call, format, m, n, end - (base == CUSPARSE_INDEX_BASE_ONE), values, offsets,
                      indices, base);
  ARCHFIX_SP_STEP(&call, cusparseSparseToDense_bufferSize(call.handle, call.sparse_matrix,
                                                          call.matrix_out, algorithm, &call.bytes));
  archfix_sp_allocate(&call);
  ARCHFIX_SP_STEP(&call, cusparseSparseToDense(call.handle, call.sparse_matrix, call.matrix_out,
                                               algorithm, call.buffer));
  return archfix_sp_end(&call);
}

// C = alpha * A * B + beta * C, with B in CSC. Read row by row, the same arrays hold the
// transposes, with that of B in CSR; so this computes the transpose of C.
static inline cusparseStatus_t archfix_sp_gemmi(
    archfix_sp_call call, int m, int n, int k, int nnz, const void* alpha, const void* a, int lda,
    const void* values, const int* offsets, const int* indices, const void* beta, void* c,
    int ldc) {
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  archfix_sp_describe_csr(&call, n, k, nnz, values, offsets, indices, CUSPARSE_INDEX_BASE_ZERO);
  ARCHFIX_SP_STEP(&call, cusparseCreateDnMat(&call.matrix_in, k, m, lda, (void*)a, call.type,
                                             CUSPARSE_ORDER_ROW));
  ARCHFIX_SP_STEP(&call, cusparseCreateDnMat(&call.matrix_out, n, m, ldc, c, call.type,
                                             CUSPARSE_ORDER_ROW));
  archfix_sp_multiply(&call, plain, plain, alpha, beta);
  return archfix_sp_end(&call);
}

// The least length of a vector that has these indices.
static inline int archfix_sp_length(archfix_sp_call* call, int nnz, const int* indices,
                                    cusparseIndexBase_t base) {
  int greatest = 0;
  int* on_host = (int*)calloc((size_t)nnz, sizeof(int));
  ARCHFIX_SP_STEP(call, on_host ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_ALLOC_FAILED);
  archfix_sp_read(call, on_host, indices, (size_t)nnz);
  for (int i = 0; on_host && i < nnz; ++i)
    if (on_host[i] > greatest) greatest = on_host[i];
  free(on_host);
  return greatest + (base == CUSPARSE_INDEX_BASE_ZERO);
}

// cusparseAxpby scales the whole of y, here by one, so it needs a true length.
static inline cusparseStatus_t archfix_sp_axpyi(
    archfix_sp_call call, int nnz, const void* alpha, const void* x, const int* indices, void* y,
    cusparseIndexBase_t base, const void* one, size_t value_size) {
  cusparsePointerMode_t mode = CUSPARSE_POINTER_MODE_HOST;
  if (nnz <= 0) return nnz == 0 ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_INVALID_VALUE;
  archfix_sp_describe_vectors(&call, archfix_sp_length(&call, nnz, indices, base), nnz, x, indices,
                              y, base, 0);
  ARCHFIX_SP_STEP(&call, cusparseGetPointerMode(call.handle, &mode));
  if (mode == CUSPARSE_POINTER_MODE_DEVICE) {
    call.bytes = value_size;
    archfix_sp_allocate(&call);
    ARCHFIX_SP_CUDA_STEP(
        &call, cudaMemcpyAsync(call.buffer, one, value_size, cudaMemcpyHostToDevice, call.stream),
        EXECUTION_FAILED);
    one = call.buffer;
  }
  ARCHFIX_SP_STEP(&call,
                  cusparseAxpby(call.handle, alpha, call.sparse_vector, one, call.vector_out));
  return archfix_sp_end(&call);
}

// With `bytes_of_zeros`, the size of x, it then scatters zeros over what it gathered.
static inline cusparseStatus_t archfix_sp_gather(archfix_sp_call call, int nnz, const void* y,
                                                 void* x, const int* indices,
                                                 cusparseIndexBase_t base, size_t bytes_of_zeros) {
  if (nnz == 0) return CUSPARSE_STATUS_SUCCESS;
  archfix_sp_describe_vectors(&call, ARCHFIX_SP_ANY_LENGTH, nnz, x, indices, y, base, 1);
  ARCHFIX_SP_STEP(&call, cusparseGather(call.handle, call.vector_out, call.sparse_vector));
  if (bytes_of_zeros) {
    call.bytes = bytes_of_zeros;
    archfix_sp_allocate(&call);
    ARCHFIX_SP_CUDA_STEP(&call, cudaMemsetAsync(call.buffer, 0, call.bytes, call.stream),
                         EXECUTION_FAILED);
    ARCHFIX_SP_STEP(&call, cusparseSpVecSetValues(call.sparse_vector, call.buffer));
    ARCHFIX_SP_STEP(&call, cusparseScatter(call.handle, call.sparse_vector, call.vector_out));
  }
  return archfix_sp_end(&call);
}

static inline cusparseStatus_t archfix_sp_scatter(archfix_sp_call call, int nnz, const void* x,
                                                  const int* indices, void* y,
                                                  cusparseIndexBase_t base) {
  if (nnz == 0) return CUSPARSE_STATUS_SUCCESS;
  archfix_sp_describe_vectors(&call, ARCHFIX_SP_ANY_LENGTH, nnz, x, indices, y, base, 0);
  ARCHFIX_SP_STEP(&call, cusparseScatter(call.handle, call.sparse_vector, call.vector_out));
  return archfix_sp_end(&call);
}

// The CSR routines take the offsets before the indices, and the CSC routines after them.
#define ARCHFIX_SP_REMOVED_IN_12(P, T, TYPE, ONE)                                                  \
  static inline cusparseStatus_t cusparse##P##dense2csr(                                           \
      cusparseHandle_t handle, int m, int n, cusparseMatDescr_t descr, const T* a, int lda,        \
      const int* nnz_per_row, T* values, int* offsets, int* indices) {                             \
    (void)nnz_per_row;                                                                             \
    return archfix_sp_from_dense(archfix_sp_begin(handle, TYPE), CUSPARSE_FORMAT_CSR, m, n, descr, \
                                 a, lda, values, offsets, indices);                                \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##dense2csc(                                           \
      cusparseHandle_t handle, int m, int n, cusparseMatDescr_t descr, const T* a, int lda,        \
      const int* nnz_per_column, T* values, int* indices, int* offsets) {                          \
    (void)nnz_per_column;                                                                          \
    return archfix_sp_from_dense(archfix_sp_begin(handle, TYPE), CUSPARSE_FORMAT_CSC, m, n, descr, \
                                 a, lda, values, offsets, indices);                                \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##csr2dense(                                           \
      cusparseHandle_t handle, int m, int n, cusparseMatDescr_t descr, const T* values,            \
      const int* offsets, const int* indices, T* a, int lda) {                                     \
    return archfix_sp_to_dense(archfix_sp_begin(handle, TYPE), CUSPARSE_FORMAT_CSR, m, n, descr,   \
                               values, offsets, indices, a, lda);                                  \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##csc2dense(                                           \
      cusparseHandle_t handle, int m, int n, cusparseMatDescr_t descr, const T* values,            \
      const int* indices, const int* offsets, T* a, int lda) {                                     \
    return archfix_sp_to_dense(archfix_sp_begin(handle, TYPE), CUSPARSE_FORMAT_CSC, m, n, descr,   \
                               values, offsets, indices, a, lda);                                  \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##gemmi(                                               \
      cusparseHandle_t handle, int m, int n, int k, int nnz, const T* alpha, const T* a, int lda,  \
      const T* values, const int* offsets, const int* indices, const T* beta, T* c, int ldc) {     \
    return archfix_sp_gemmi(archfix_sp_begin(handle, TYPE), m, n, k, nnz, alpha, a, lda, values,   \
                            offsets, indices, beta, c, ldc);                                       \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##axpyi(cusparseHandle_t handle, int nnz,              \
                                                    const T* alpha, const T* x,                    \
                                                    const int* indices, T* y,                      \
                                                    cusparseIndexBase_t base) {                    \
    const T one = ONE;                                                                             \
    return archfix_sp_axpyi(archfix_sp_begin(handle, TYPE), nnz, alpha, x, indices, y, base, &one, \
                            sizeof one);                                                           \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##gthr(cusparseHandle_t handle, int nnz, const T* y,   \
                                                   T* x, const int* indices,                       \
                                                   cusparseIndexBase_t base) {                     \
    return archfix_sp_gather(archfix_sp_begin(handle, TYPE), nnz, y, x, indices, base, 0);         \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##gthrz(cusparseHandle_t handle, int nnz, T* y, T* x,  \
                                                    const int* indices,                            \
                                                    cusparseIndexBase_t base) {                    \
    return archfix_sp_gather(archfix_sp_begin(handle, TYPE), nnz, y, x, indices, base,             \
                             (size_t)nnz * sizeof(T));                                             \
  }                                                                                                \
  static inline cusparseStatus_t cusparse##P##sctr(cusparseHandle_t handle, int nnz, const T* x,   \
                                                   const int* indices, T* y,                       \
                                                   cusparseIndexBase_t base) {                     \
    return archfix_sp_scatter(archfix_sp_begin(handle, TYPE), nnz, x, indices, y, base);           \
  }

ARCHFIX_SP_REMOVED_IN_12(S, float, CUDA_R_32F, 1)
ARCHFIX_SP_REMOVED_IN_12(D, double, CUDA_R_64F, 1)
ARCHFIX_SP_REMOVED_IN_12(C, cuComplex, CUDA_C_32F, make_cuComplex(1, 0))
ARCHFIX_SP_REMOVED_IN_12(Z, cuDoubleComplex, CUDA_C_64F, make_cuDoubleComplex(1, 0))

#define ARCHFIX_SP_ROTI(NAME, T, TYPE)                                                            \
  static inline cusparseStatus_t NAME(cusparseHandle_t handle, int nnz, T* x, const int* indices, \
                                      T* y, const T* c, const T* s, cusparseIndexBase_t base) {   \
    archfix_sp_call call = archfix_sp_begin(handle, TYPE);                                        \
    if (nnz == 0) return CUSPARSE_STATUS_SUCCESS;                                                 \
    archfix_sp_describe_vectors(&call, ARCHFIX_SP_ANY_LENGTH, nnz, x, indices, y, base, 1);       \
    ARCHFIX_SP_STEP(&call, cusparseRot(handle, c, s, call.sparse_vector, call.vector_out));       \
    return archfix_sp_end(&call);                                                                 \
  }

ARCHFIX_SP_ROTI(cusparseSroti, float, CUDA_R_32F)
ARCHFIX_SP_ROTI(cusparseDroti, double, CUDA_R_64F)

#endif  // CUSPARSE_VER_MAJOR >= 12

#ifdef _MSC_VER
#pragma warning(pop)
#else
#pragma GCC diagnostic pop
#endif
#endif  // ARCHFIX_CUSPARSE_H
