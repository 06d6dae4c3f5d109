#include "expect.h"

__global__ void calls() {
  int lane = threadIdx.x % 32;
  assert(__shfl(lane, 5) == 5);
  assert(__shfl(lane, 1, 8) == lane / 8 * 8 + 1);
  assert(__shfl_up(lane, 2) == (lane < 2 ? lane : lane - 2));
  assert(__shfl_down(0.5f * lane, 1) == 0.5f * min(lane + 1, 31));
  assert(__shfl_xor(__shfl_xor(lane, 1), 2) == (lane ^ 3));
  assert(__ballot(lane % 2) == 0xaaaaaaaa);
  assert(__any(lane == 31) && !__all(lane < 31));
  assert(any(0.5f * (lane == 31)) && !all(lane < 31) && ballot(lane % 2) == 0xaaaaaaaa);
  if (lane >= 4) return;
  unsigned active = __ballot(1);
  assert(active >> lane & 1);
}

// The other lanes wait at the barrier, so the vote must not wait for them.
__global__ void some_lanes() {
  __shared__ unsigned votes;
  int tid = threadIdx.x;
  if (tid < 4) votes = __ballot(tid != 1);
  __syncthreads();
  assert(votes == 0xd);
}

__global__ void instructions() {
  unsigned lane = threadIdx.x % 32, partner, odd;
  asm volatile("shfl.bfly.b32 %0, %1, 16, 31;" : "=r"(partner) : "r"(lane));
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.ballot.b32 %0, p; }"
               : "=r"(odd) : "r"(lane % 2));
  assert(partner == (lane ^ 16) && odd == 0xaaaaaaaa);
}

int main() {
  calls<<<2, 64>>>();
  some_lanes<<<2, 64>>>();
  instructions<<<2, 64>>>();
  finish();
}
