/* Generated from the Rust by `cargo xtask headers`. Do not edit. */

#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/**
 * A queue on a GPU.
 */
typedef struct WarpqQueue WarpqQueue;

/**
 * What queue to make.
 */
typedef struct WarpqConfig {
  /**
   * The GPU's ordinal. The queue is in its primary context, which the CUDA runtime uses.
   */
  uint32_t device;
  /**
   * The size of an item: 4, 8, 16 or 32.
   */
  uint32_t item_bytes;
  /**
   * The least number of items that it holds, up to 2^30.
   */
  uint64_t capacity;
  /**
   * The most items to audit over its life, at a bit each; or 0 for no audit.
   */
  uint64_t audit_items;
  /**
   * The time after which a kernel's waits end; or 0 for no limit.
   */
  uint64_t timeout_ms;
} WarpqConfig;

/**
 * What an audit found. An item that is still queued counts as lost.
 */
typedef struct WarpqAudit {
  /**
   * The items that entered the queue.
   */
  uint64_t pushed;
  /**
   * The items that left it, repeats included.
   */
  uint64_t consumed;
  /**
   * Items that never left it.
   */
  uint64_t lost;
  /**
   * Times that an item left it again.
   */
  uint64_t duplicated;
  /**
   * Items that left it changed.
   */
  uint64_t corrupted;
} WarpqAudit;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Makes an empty FIFO queue.
 *
 * # Safety
 * Both pointers are valid.
 */
const char *warpq_create(const struct WarpqConfig *config, struct WarpqQueue **queue);

/**
 * Frees a queue, once the GPU's kernels have ended. Null is ignored.
 *
 * # Safety
 * `queue` is from `warpq_create`, and is not used again.
 */
void warpq_destroy(struct WarpqQueue *queue);

/**
 * What kernels pass to the device functions.
 *
 * # Safety
 * `queue` is from `warpq_create`.
 */
const void *warpq_device_handle(const struct WarpqQueue *queue);

/**
 * Appends `count` items from the host, such as the seeds of a persistent loop. If they do not fit,
 * none is added.
 *
 * # Safety
 * `queue` is from `warpq_create`, and `items` points to that many.
 */
const char *warpq_add(struct WarpqQueue *queue, const void *items, size_t count);

/**
 * Call it after each kernel. It fails if the kernel was stopped, so that its result is partial, and
 * either way makes the queue ready for the next. `queued` is set to the number of items left.
 *
 * # Safety
 * `queue` is from `warpq_create`, and `queued` is valid.
 */
const char *warpq_finish(struct WarpqQueue *queue, uint64_t *queued);

/**
 * Reads the audit.
 *
 * # Safety
 * `queue` is from `warpq_create`, and `audit` is valid.
 */
const char *warpq_audit(const struct WarpqQueue *queue, struct WarpqAudit *audit);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
