// Every lane of a full grid alternates try_push and try_pop, as in the `fifo_try` benchmark.

#include <warpq.cuh>

#include <algorithm>
#include <cstdio>

template <int Words> struct Item {
  uint32_t words[Words];
};

constexpr uint32_t ROUNDS = 256;

// Adds the items popped to totals[0], and the checksum of those pushed less those popped to totals[1].
template <int Words> __global__ void alternate(warpq::View<Item<Words>> queue, unsigned long long *totals) {
  const uint32_t first = (blockIdx.x * blockDim.x + threadIdx.x) * ROUNDS;
  const auto weight = [](const Item<Words> &item) { return 1ull * item.words[0] * item.words[Words - 1]; };
  unsigned long long popped = 0, checksum = 0;
  for (uint32_t round = 0; round < ROUNDS && !queue.is_stopped(); round++) {
    Item<Words> item;
    for (int i = 0; i < Words; i++) item.words[i] = first + round + i;
    if (queue.try_push(item)) checksum += weight(item);
    if (queue.try_pop(item)) checksum -= weight(item), popped++;
  }
  atomicAdd(&totals[0], popped);
  atomicAdd(&totals[1], checksum);
}

// Prints the median of seven runs after a warm-up. Returns whether every run moved its items whole.
template <int Words> bool measure() {
  int processors, blocks_each;
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, alternate<Words>, 128, 0);
  warpq::Queue<Item<Words>> queue(1 << 20);
  unsigned long long *on_device, totals[2];
  cudaMalloc(&on_device, sizeof totals);
  cudaEvent_t start, end;
  cudaEventCreate(&start), cudaEventCreate(&end);
  double rates[8];
  for (double &rate : rates) {
    cudaEventRecord(start);
    cudaMemsetAsync(on_device, 0, sizeof totals);
    alternate<Words><<<processors * blocks_each, 128>>>(queue.view(), on_device);
    cudaEventRecord(end);
    cudaMemcpy(totals, on_device, sizeof totals, cudaMemcpyDeviceToHost);
    if (queue.finish() != 0 || totals[0] == 0 || totals[1] != 0) return false;
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, end);
    rate = totals[0] / milliseconds / 1e6;
  }
  cudaFree(on_device);
  std::sort(rates + 1, rates + 8);
  printf("items of %2d bytes: %.1f G/s\n", 4 * Words, rates[4]);
  return true;
}

int main() { return measure<1>() && measure<2>() && measure<4>() && measure<8>() ? 0 : 1; }
