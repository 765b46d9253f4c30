// Every lane of a full grid alternates try_push and try_pop, as in the `fifo_try` benchmark, and then
// does so with other items, fewer lanes, other fills and the audit.

#include <warpq.cuh>

#include <algorithm>
#include <cstdio>

template <int Words> struct Item {
  uint32_t words[Words];
};

constexpr uint32_t CAPACITY = 1 << 20, ROUNDS = 256, RUNS = 6;

struct Setting {
  const char *name;
  // The lanes of a warp that take part.
  uint32_t lanes = 32;
  // The tries of each round.
  uint32_t pushes = 1, pops = 1;
  bool is_audited = false;
};

// The items popped, and the checksum of those pushed less those popped.
struct Totals {
  unsigned long long popped, checksum;
};

template <int Words> __global__ void alternate(warpq::View<Item<Words>> queue, Setting setting, Totals *totals) {
  uint32_t number = (blockIdx.x * blockDim.x + threadIdx.x) * ROUNDS;
  const bool takes_part = threadIdx.x % 32 < setting.lanes;
  const auto weight = [](const Item<Words> &item) { return 1ull * item.words[0] * item.words[Words - 1] + 1; };
  Totals own{};
  for (uint32_t round = 0; round < ROUNDS && !queue.is_stopped(); round++) {
    Item<Words> item;
    for (uint32_t push = 0; push < setting.pushes; push++, number++) {
      for (int i = 0; i < Words; i++) item.words[i] = number + i;
      if (queue.try_push(item, takes_part)) own.checksum += weight(item);
    }
    for (uint32_t pop = 0; pop < setting.pops; pop++) {
      if (queue.try_pop(item, takes_part)) own.checksum -= weight(item), own.popped++;
    }
  }
  atomicAdd(&totals->popped, own.popped);
  atomicAdd(&totals->checksum, own.checksum);
}

// Prints the median of five runs after a warm-up. Returns whether every run moved its items whole.
template <int Words> bool measure(const Setting &setting) {
  int processors, blocks_each;
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, alternate<Words>, 128, 0);
  const int blocks = processors * blocks_each;
  warpq::Queue<Item<Words>> queue(CAPACITY, setting.is_audited ? 128ull * blocks * ROUNDS * RUNS : 0);
  Totals *on_device, timed, drained;
  cudaMalloc(&on_device, sizeof(Totals));
  cudaEvent_t start, end;
  cudaEventCreate(&start), cudaEventCreate(&end);
  double rates[RUNS];
  for (double &rate : rates) {
    cudaEventRecord(start);
    cudaMemsetAsync(on_device, 0, sizeof(Totals));
    alternate<Words><<<blocks, 128>>>(queue.view(), setting, on_device);
    cudaEventRecord(end);
    cudaMemcpy(&timed, on_device, sizeof timed, cudaMemcpyDeviceToHost);
    while (queue.finish() > 0) alternate<Words><<<blocks, 128>>>(queue.view(), Setting{"drain", 32, 0, 1}, on_device);
    cudaMemcpy(&drained, on_device, sizeof drained, cudaMemcpyDeviceToHost);
    if (timed.popped == 0 || drained.checksum != 0) return false;
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, end);
    rate = timed.popped / milliseconds / 1e6;
  }
  cudaFree(on_device);
  if (setting.is_audited) {
    const WarpqAudit audit = queue.audit();
    if (audit.lost + audit.duplicated + audit.corrupted > 0) return false;
  }
  std::sort(rates + 1, rates + RUNS);
  printf("%s: %.3g G/s\n", setting.name, rates[RUNS / 2]);
  return true;
}

int main() {
  const bool all_whole = measure<1>({"4 bytes"}) && measure<2>({"8 bytes"}) && measure<4>({"16 bytes"}) &&
                         measure<8>({"32 bytes"}) && measure<1>({"7 lanes", 7}) && measure<1>({"1 lane", 1}) &&
                         measure<1>({"Two pushes for each pop, nearly full", 32, 2, 1}) &&
                         measure<1>({"Two pops for each push, nearly empty", 32, 1, 2}) &&
                         measure<1>({"Audited", 32, 1, 1, true});
  return all_whole ? 0 : 1;
}
