// Walks the call tree of the naive Fibonacci function in a persistent loop, and audits the walk.

#include <warpq.cuh>

#include <cstdio>

__global__ void walk(warpq::View<uint32_t> queue, unsigned long long *sum) {
  unsigned long long ones = 0;
  queue.for_each<2>([&](uint32_t n, uint32_t *children) {
    if (n < 2) {
      ones += n;
      return 0;
    }
    children[0] = n - 1;
    children[1] = n - 2;
    return 2;
  });
  atomicAdd(sum, ones);
}

// Walks the tree of fib(n), and returns its value. Throws if the queue was too small.
unsigned long long fibonacci(warpq::Queue<uint32_t> &queue, uint32_t n) {
  unsigned long long *sum, result = 0;
  cudaMalloc(&sum, sizeof result);
  cudaMemset(sum, 0, sizeof result);
  queue.add({n});
  walk<<<256, 128>>>(queue.view(), sum);
  cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(sum);
  queue.finish();
  return result;
}

int main() {
  warpq::Queue<uint32_t> queue(1 << 23, /*audit_items=*/100000000);
  const unsigned long long value = fibonacci(queue, 34);
  const WarpqAudit audit = queue.audit();
  printf("fib(34) = %llu; %llu items pushed, %llu consumed\n", value, (unsigned long long)audit.pushed,
         (unsigned long long)audit.consumed);
  const bool is_clean = audit.lost + audit.duplicated + audit.corrupted == 0;
  if (value != 5702887 || audit.consumed != 18454929 || !is_clean) return 1;

  // A queue that is too small is an error, and never a wrong answer or a hang.
  try {
    warpq::Queue<uint32_t> small(64);
    fibonacci(small, 34);
    return 1;
  } catch (const std::runtime_error &error) {
    printf("with room for 64: %s\n", error.what());
  }
}
