/* Generated from the Rust by `cargo xtask headers`. Do not edit. */

#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/**
 * In a result: this lane's item was pushed, or it was given one.
 */
#define WARPQ_MOVED 1

/**
 * In a result, on all lanes: the work has ended or the queue was stopped. Return from the kernel.
 */
#define WARPQ_LEAVE 2

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Collective. Pushes the item of each lane that has one, if there is room.
 *
 * # Safety
 * `queue` is from `warpq_device_handle`. `memory` is a word of this lane that starts as 0 and is kept
 * between calls. `item` is aligned to 4. Blocks are one-dimensional and made of whole warps.
 */
__device__
uint32_t warpq_try_push(const void *queue,
                        uint32_t *memory,
                        const void *item,
                        uint32_t has_one);

/**
 * Collective. Pops an item for each lane that wants one, if there is one.
 *
 * # Safety
 * As for `warpq_try_push`.
 */
__device__
uint32_t warpq_try_pop(const void *queue,
                       uint32_t *memory,
                       void *item,
                       uint32_t wants_one);

/**
 * Collective. In a persistent loop, adds the item of each lane that has one. A full queue stops the
 * loop, and `warpq_finish` reports it.
 *
 * # Safety
 * As for `warpq_try_push`.
 */
__device__
uint32_t warpq_spawn(const void *queue,
                     uint32_t *memory,
                     const void *item,
                     uint32_t has_one);

/**
 * Collective. In a persistent loop, retires the item of each lane that has finished one, then waits
 * for more items or for the exact end of the work.
 *
 * # Safety
 * As for `warpq_try_push`.
 */
__device__ uint32_t warpq_next(const void *queue, uint32_t *memory, void *item, uint32_t finished);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
