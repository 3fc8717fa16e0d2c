// Kernels whose results depend on how a block's threads run together.

constexpr unsigned long long everyone = ~0ULL;
using Mask = decltype(__activemask());

int rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
int size() { return blockDim.x * blockDim.y * blockDim.z; }

__global__ void positions(int* out) {
  const int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  out[block * size() + rank()] = block * size() + rank() + 1;
}

template <class T>
T* dynamic_as() {
  extern __shared__ double words[];
  return reinterpret_cast<T*>(words);
}

/// Passes values round the block, through static and dynamic shared memory by turns.
__global__ void rotate(int* data, int rounds) {
  __shared__ int fixed[1024];
  extern __shared__ int dynamic[];
  int& value = data[blockIdx.x * size() + rank()];
  for (int round = 0; round < rounds; ++round) {
    int* tile = round % 2 == 0 ? fixed : round == 1 ? dynamic : dynamic_as<int>();
    tile[rank()] = value;
    __syncthreads();
    value = tile[(rank() + 1) % size()];
  }
}

__global__ void leave_early(int* out, int stayers) {
  __shared__ int last;
  if (rank() >= stayers) return;
  if (rank() == stayers - 1) last = stayers;
  __syncthreads();
  out[rank()] = last;
}

__global__ void vote(int* out) {
  const int count = __syncthreads_count(rank() % 3 == 0);
  const int any = __syncthreads_or(rank() == 5) != 0;
  const int every = __syncthreads_and(rank() != 5) != 0;
  out[rank()] = 100 * count + 10 * any + every;
}

/// Each thread writes eight results.
__global__ void warp_functions(unsigned long long* out) {
  const int lane = rank() % warpSize;
  out += 8 * rank();
  out[0] = __shfl_sync(Mask(everyone), rank(), 3);
  out[1] = __shfl_up_sync(Mask(everyone), rank(), 2, 8);
  out[2] = __shfl_down_sync(Mask(everyone), 1LL * rank() << 40, 5) >> 40;
  out[3] = __shfl_xor_sync(Mask(everyone), double(rank()), warpSize / 2);
  out[4] = __ballot_sync(Mask(everyone), lane % 3 == 0);
  out[5] = __match_any_sync(Mask(everyone), lane / 5);
  const Mask odd = __ballot_sync(Mask(everyone), lane % 2);
  if (lane % 2 == 1) {
    out[6] = __shfl_xor_sync(odd, rank(), 2);
  } else {
    out[6] = __all_sync(Mask(~odd), lane % 2 == 0) != 0;
  }
  __syncwarp(Mask(everyone));
  out[7] = warpSize;
}

__global__ void count(int* totals, float* sum) {
  __shared__ int local;
  const int id = blockIdx.x * size() + rank();
  if (rank() == 0) local = 0;
  __syncthreads();
  atomicAdd(&local, 1);
  atomicMax(&totals[1], id);
  for (int old = 0, seen; (seen = atomicCAS(&totals[2], old, old + 2)) != old;) old = seen;
  atomicAdd(sum, 0.5f);
  __syncthreads();
  if (rank() == 0) atomicAdd(&totals[0], local);
}

/// The first warp spins until the last one has written.
__global__ void wait_for_later_warp(int* flag) {
  if (rank() == size() - 1) atomicExch(flag, 1);
  if (rank() != 0) return;
  while (atomicAdd(flag, 0) == 0) continue;
  flag[1] = 7;
}
