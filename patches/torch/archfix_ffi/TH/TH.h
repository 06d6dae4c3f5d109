/* The part of torch's old C library that extensions use: sizes, data, allocation and errors.
   A tensor here is a view of one that Python holds; what changes it is a request to runtime.py. */
#ifndef ARCHFIX_TH_H
#define ARCHFIX_TH_H

/* The original brought these along, and extensions rely on that. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* runtime.py has the same two structs. */
typedef struct {
  int64_t* size;
  int64_t* stride;
  int nDimension;
  int is_contiguous;
  int device;
  void* data;
} archfix_th_tensor;

typedef struct {
  const char* operation;
  const char* kind;
  const archfix_th_tensor *self, *first, *second;
  const void* value;
  int count;
  const int64_t* sizes;
  void* result;
} archfix_th_request;

void* archfix_th_ask(archfix_th_request* request);
#define ARCHFIX_TH_ASK(...) archfix_th_ask(&(archfix_th_request){.operation = __VA_ARGS__})
#define ARCHFIX_TH_SIZES(...) \
  .sizes = (int64_t[]){__VA_ARGS__}, .count = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

/* ---- Errors: each ends the call, and becomes a RuntimeError ---- */

__attribute__((noreturn)) void THError(const char* format, ...);
#define THArgCheck(condition, position, ...) ((condition) ? (void)0 : THError(__VA_ARGS__))
#define THAssert(condition) ((condition) ? (void)0 : THError("assertion failed: %s", #condition))

/* The body of a function that Python calls: it gives 1 if an error ended the statement. */
extern __thread jmp_buf* archfix_th_landing;
#define ARCHFIX_TH_CATCH(statement)          \
  jmp_buf here;                              \
  jmp_buf* const outer = archfix_th_landing; \
  volatile int failed = 1;                   \
  archfix_th_landing = &here;                \
  if (setjmp(here) == 0) {                   \
    statement;                               \
    failed = 0;                              \
  }                                          \
  archfix_th_landing = outer;                \
  return failed

/* ---- Tensors ---- */

static inline int archfix_th_dimension(const archfix_th_tensor* t, int dimension) {
  if (dimension < 0 || dimension >= t->nDimension)
    THError("dimension %d out of range of %dD tensor", dimension, t->nDimension);
  return dimension;
}

static inline ptrdiff_t archfix_th_elements(const archfix_th_tensor* t) {
  ptrdiff_t count = t->nDimension > 0;
  int i;
  for (i = 0; i < t->nDimension; ++i) count *= t->size[i];
  return count;
}

static inline int archfix_th_same_size(const archfix_th_tensor* a, const archfix_th_tensor* b) {
  return a->nDimension == b->nDimension &&
         memcmp(a->size, b->size, a->nDimension * sizeof(int64_t)) == 0;
}

static inline ptrdiff_t archfix_th_offset(const archfix_th_tensor* t, int count,
                                          const int64_t* indices) {
  ptrdiff_t offset = 0;
  int i;
  if (count != t->nDimension) THError("tensor must have %d dimensions", count);
  for (i = 0; i < count; ++i) {
    if (indices[i] < 0 || indices[i] >= t->size[i]) THError("index out of range");
    offset += indices[i] * t->stride[i];
  }
  return offset;
}

/* PREFIX is THFloat, THCudaInt or the like. FIRST() is what comes before a function's own
   parameters, and ONLY() is all that a function without any takes: on the GPU, the state. */
#define ARCHFIX_TH_TENSOR(PREFIX, real, FIRST, ONLY) \
  typedef archfix_th_tensor PREFIX##Tensor;          \
  typedef archfix_th_tensor PREFIX##Storage;         \
  ARCHFIX_TH_FUNCTIONS(PREFIX##Tensor, PREFIX##Storage, real, FIRST, ONLY)

#define ARCHFIX_TH_FUNCTIONS(T, S, real, FIRST, ONLY)                                         \
  static inline real* T##_data(FIRST() const T* t) { return (real*)t->data; }                 \
  static inline int T##_nDimension(FIRST() const T* t) { return t->nDimension; }              \
  static inline ptrdiff_t T##_nElement(FIRST() const T* t) { return archfix_th_elements(t); } \
  static inline int T##_isContiguous(FIRST() const T* t) { return t->is_contiguous; }         \
  static inline int64_t T##_size(FIRST() const T* t, int i) {                                 \
    return t->size[archfix_th_dimension(t, i)];                                               \
  }                                                                                           \
  static inline int64_t T##_stride(FIRST() const T* t, int i) {                               \
    return t->stride[archfix_th_dimension(t, i)];                                             \
  }                                                                                           \
  static inline int T##_isSameSizeAs(FIRST() const T* t, const T* other) {                    \
    return archfix_th_same_size(t, other);                                                    \
  }                                                                                           \
  static inline T* T##_new(ONLY()) { return ARCHFIX_TH_ASK("new", .kind = #T); }              \
  static inline T* T##_newClone(FIRST() T* t) { return ARCHFIX_TH_ASK("clone", .self = t); }  \
  static inline T* T##_newContiguous(FIRST() T* t) {                                          \
    return ARCHFIX_TH_ASK("contiguous", .self = t);                                           \
  }                                                                                           \
  static inline void T##_retain(FIRST() T* t) { ARCHFIX_TH_ASK("retain", .self = t); }        \
  static inline void T##_free(FIRST() T* t) { ARCHFIX_TH_ASK("free", .self = t); }            \
  static inline void T##_resizeAs(FIRST() T* t, T* other) {                                   \
    ARCHFIX_TH_ASK("resize_as", .self = t, .first = other);                                   \
  }                                                                                           \
  static inline void T##_copy(FIRST() T* t, T* from) {                                        \
    ARCHFIX_TH_ASK("copy", .self = t, .first = from);                                         \
  }                                                                                           \
  static inline void T##_fill(FIRST() T* t, real value) {                                     \
    ARCHFIX_TH_ASK("fill", .self = t, .value = &value);                                       \
  }                                                                                           \
  static inline void T##_zero(FIRST() T* t) {                                                 \
    ARCHFIX_TH_ASK("fill", .self = t, .value = &(real){0});                                   \
  }                                                                                           \
  static inline void T##_cadd(FIRST() T* t, T* a, real factor, T* b) {                        \
    ARCHFIX_TH_ASK("add", .self = t, .first = a, .second = b, .value = &factor);              \
  }                                                                                           \
  static inline void T##_mul(FIRST() T* t, T* a, real factor) {                               \
    ARCHFIX_TH_ASK("multiply", .self = t, .first = a, .value = &factor);                      \
  }                                                                                           \
  static inline S* T##_storage(FIRST() T* t) { return t; }                                    \
  static inline void S##_fill(FIRST() S* s, real value) {                                     \
    ARCHFIX_TH_ASK("fill_storage", .self = s, .value = &value);                               \
  }                                                                                           \
  ARCHFIX_TH_EACH_RANK(ARCHFIX_TH_SIZED, T, FIRST)

/* DEFINE gets a rank, its parameters in parentheses, and their names. */
#define ARCHFIX_TH_EACH_RANK(DEFINE, T, EXTRA)                                   \
  DEFINE(T, EXTRA, 1d, (int64_t a), a)                                           \
  DEFINE(T, EXTRA, 2d, (int64_t a, int64_t b), a, b)                             \
  DEFINE(T, EXTRA, 3d, (int64_t a, int64_t b, int64_t c), a, b, c)               \
  DEFINE(T, EXTRA, 4d, (int64_t a, int64_t b, int64_t c, int64_t d), a, b, c, d) \
  DEFINE(T, EXTRA, 5d, (int64_t a, int64_t b, int64_t c, int64_t d, int64_t e), a, b, c, d, e)
#define ARCHFIX_TH_LIST(...) __VA_ARGS__

#define ARCHFIX_TH_SIZED(T, FIRST, RANK, PARAMETERS, ...)                         \
  static inline T* T##_newWithSize##RANK(FIRST() ARCHFIX_TH_LIST PARAMETERS) {    \
    return ARCHFIX_TH_ASK("new", .kind = #T, ARCHFIX_TH_SIZES(__VA_ARGS__));      \
  }                                                                               \
  static inline void T##_resize##RANK(FIRST() T* t, ARCHFIX_TH_LIST PARAMETERS) { \
    ARCHFIX_TH_ASK("resize", .self = t, ARCHFIX_TH_SIZES(__VA_ARGS__));           \
  }

#define ARCHFIX_TH_ELEMENT(T, real, RANK, PARAMETERS, ...)                         \
  static inline real T##_get##RANK(const T* t, ARCHFIX_TH_LIST PARAMETERS) {       \
    const int64_t at[] = {__VA_ARGS__};                                            \
    return T##_data(t)[archfix_th_offset(t, sizeof at / sizeof *at, at)];          \
  }                                                                                \
  static inline void T##_set##RANK(T* t, ARCHFIX_TH_LIST PARAMETERS, real value) { \
    const int64_t at[] = {__VA_ARGS__};                                            \
    T##_data(t)[archfix_th_offset(t, sizeof at / sizeof *at, at)] = value;         \
  }

#define ARCHFIX_TH_NOTHING()
#define ARCHFIX_TH_VOID() void
#define ARCHFIX_TH_ON_CPU(PREFIX, real)                                \
  ARCHFIX_TH_TENSOR(PREFIX, real, ARCHFIX_TH_NOTHING, ARCHFIX_TH_VOID) \
  ARCHFIX_TH_EACH_RANK(ARCHFIX_TH_ELEMENT, PREFIX##Tensor, real)

ARCHFIX_TH_ON_CPU(THByte, uint8_t)
ARCHFIX_TH_ON_CPU(THChar, int8_t)
ARCHFIX_TH_ON_CPU(THShort, int16_t)
ARCHFIX_TH_ON_CPU(THInt, int32_t)
ARCHFIX_TH_ON_CPU(THLong, int64_t)
ARCHFIX_TH_ON_CPU(THFloat, float)
ARCHFIX_TH_ON_CPU(THDouble, double)

#endif
