/* A ranking in place of cuDNN's own, without its header: every descriptor is a number.
   Fastest first: 5 cannot run; 4 runs only with another math type; 3 needs a great workspace,
   though the list says none; 2 needs exactly the program's limit; and 1 needs nothing. */
#include <assert.h>
#include <stddef.h>

enum { X = 1, Y, W, CONV, NOT_SUPPORTED = 3000 };
typedef struct { int algo, status; float time; size_t memory; int other[5]; } Ranked;
static size_t made;

#define CREATE(name) int cudnnCreate##name(size_t* descriptor) { return *descriptor = made++, 0; }
CREATE() CREATE(TensorDescriptor) CREATE(FilterDescriptor) CREATE(ConvolutionDescriptor)
#define SET(name) int cudnnSet##name##Descriptor(void) { return 0; }
SET(Tensor4d) SET(Filter4d) SET(Convolution2d)

#define PASS(name, first, second, result)                                                        \
  int cudnnGetConvolution##name##Algorithm_v7(size_t h, size_t a, size_t b, size_t c, size_t d,  \
                                              int room, int* found, Ranked* list) {              \
    assert(!h && a == first && b == second && c == CONV && d == result && room >= 5);            \
    for (*found = 0; *found < 5; ++*found)                                                       \
      list[*found] = (Ranked){.algo = 5 - *found, .status = *found ? 0 : NOT_SUPPORTED};         \
    return 0;                                                                                    \
  }                                                                                              \
  int cudnnGetConvolution##name##WorkspaceSize(size_t h, size_t a, size_t b, size_t c, size_t d, \
                                               int algo, size_t* bytes) {                        \
    assert(!h && a == first && b == second && c == CONV && d == result);                         \
    *bytes = algo == 3 ? 1 << 20 : algo == 2 ? 4096 : 0;                                         \
    return algo == 4 ? NOT_SUPPORTED : 0;                                                        \
  }
PASS(Forward, X, W, Y) PASS(BackwardData, W, Y, X) PASS(BackwardFilter, X, Y, W)
