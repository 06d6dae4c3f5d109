#include "shared.cuh"
#include "support.h"

__global__ void add_other(float* out) { *out += tex1Dfetch(per_unit, 0); }

void add_in_other_unit(float* out, float* data) {
  MUST(cudaBindTexture(0, per_unit, data, sizeof(float)));
  add_other<<<1, 1>>>(out);
}
