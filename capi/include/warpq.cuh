// warpq for CUDA C++: typed wrappers around the functions that are generated from the Rust.
//
// Every __device__ method is a collective: all 32 lanes of a warp call it together. Blocks are
// one-dimensional and made of whole warps.
#pragma once

#include "warpq.h"
#include "warpq_device.h"

#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace warpq {

// What a kernel is given of a queue. Each lane keeps its own copy between operations.
template <class T> class View {
  static_assert(std::is_trivially_copyable<T>::value && alignof(T) >= 4, "an item is plain data, aligned to 4");
  static_assert(sizeof(T) == 4 || sizeof(T) == 8 || sizeof(T) == 16 || sizeof(T) == 32,
                "an item has 4, 8, 16 or 32 bytes");

public:
  explicit View(const void *handle) : handle_(handle) {}

  // Pushes the item of each lane that has one. Returns whether this lane's found room.
  __device__ bool try_push(const T &item, bool has_one = true) {
    return moved(warpq_try_push(handle_, &memory_, &item, has_one));
  }

  // Pops an item for each lane that wants one. Returns whether this lane got one.
  __device__ bool try_pop(T &item, bool wants_one = true) {
    return moved(warpq_try_pop(handle_, &memory_, &item, wants_one));
  }

  // Whether an operation met a stop. If so, return from the kernel.
  __device__ bool is_stopped() const { return is_stopped_; }

  // The persistent loop. Calls `task(item, children)` once for each queued item and for each item
  // that a task spawns, and returns when none is left anywhere. The task writes up to MaxChildren
  // children and returns how many. It runs on single lanes, so it must call no collective. The loop
  // counts only seeds and spawns, so a kernel that calls it must not call try_push or try_pop.
  template <int MaxChildren, class Task> __device__ void for_each(Task task) {
    T item;
    bool has_item = false;
    while (true) {
      has_item = moved(warpq_next(handle_, &memory_, &item, has_item));
      if (is_stopped_) return;
      T children[MaxChildren];
      const int count = has_item ? task(item, children) : 0;
      for (int i = 0; i < MaxChildren && __any_sync(0xffffffff, i < count); i++) {
        moved(warpq_spawn(handle_, &memory_, &children[i], i < count));
        if (is_stopped_) return;
      }
    }
  }

private:
  __device__ bool moved(uint32_t result) {
    is_stopped_ |= (result & WARPQ_LEAVE) != 0;
    return result & WARPQ_MOVED;
  }

  const void *handle_;
  uint32_t memory_ = 0;
  bool is_stopped_ = false;
};

// A FIFO queue of T on a GPU. Failures throw std::runtime_error.
template <class T> class Queue {
public:
  // See WarpqConfig for the arguments.
  explicit Queue(uint64_t capacity, uint64_t audit_items = 0, uint64_t timeout_ms = 0, uint32_t device = 0) {
    const WarpqConfig config{device, sizeof(T), capacity, audit_items, timeout_ms};
    WarpqQueue *queue = nullptr;
    check(warpq_create(&config, &queue));
    queue_.reset(queue);
  }

  View<T> view() const { return View<T>(warpq_device_handle(queue_.get())); }

  void add(const std::vector<T> &items) { check(warpq_add(queue_.get(), items.data(), items.size())); }

  // Call it after each kernel. Waits for it, throws if it was stopped, and returns the items left.
  uint64_t finish() {
    uint64_t queued = 0;
    check(warpq_finish(queue_.get(), &queued));
    return queued;
  }

  WarpqAudit audit() const {
    WarpqAudit audit{};
    check(warpq_audit(queue_.get(), &audit));
    return audit;
  }

private:
  static void check(const char *failure) {
    if (failure) throw std::runtime_error(failure);
  }

  std::unique_ptr<WarpqQueue, void (*)(WarpqQueue *)> queue_{nullptr, warpq_destroy};
};

} // namespace warpq
