#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cub/iterator/counting_input_iterator.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
#include <thrust/device_vector.h>
#include <thrust/transform_scan.h>

#include "expect.h"

struct Half {
  __host__ __device__ float operator()(int x) const { return x / 2.0f; }
};

__global__ void lanes() {
  assert(cub::LaneId() == threadIdx.x % 32);
  assert(CUB_MAX(1, 1.5) == 1.5 && CUB_MIN(-1, 2) == -1 && cub::Difference()(5, 3) == 2);
}

int main() {
  lanes<<<1, 64>>>();

  size_t bytes = 1 << 20;
  char* scratch = zeroed<char>(bytes);
  float* result = zeroed<float>(1);
  using Numbers = cub::CountingInputIterator<int, ptrdiff_t>;
  cub::TransformInputIterator<float, Half, Numbers, ptrdiff_t> halves(Numbers(0), Half());
  cub::DeviceReduce::Reduce(scratch, bytes, halves, result, 1000, cub::Sum(), 0.0f);
  assert(fetched(result) == 249750);
  cub::DeviceReduce::Reduce(scratch, bytes, halves, result, 1000, cub::Max(), 0.0f);
  assert(fetched(result) == 499.5f);

  int* runs = zeroed<int>(1);
  cub::TransformInputIterator<int, Half, Numbers> pairs(Numbers(0), Half());
  cub::DeviceSelect::Unique(scratch, bytes, pairs, cub::DiscardOutputIterator<int>(), runs, 1000);
  assert(fetched(runs) == 500);

  thrust::device_vector<char> flags(1000, 1);
  thrust::device_vector<int> sums(1000);
  thrust::transform_inclusive_scan(flags.begin(), flags.end(), sums.begin(),
                                   thrust::identity<int>(), thrust::plus<int>());
  assert(sums.back() == 1000);
}
