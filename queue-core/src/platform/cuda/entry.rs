//! The start and the end of every kernel.
//!
//! Lanes count themselves out in their block, and the last of each block counts it out in the launch. The very
//! last reports the launch's end. A lane that panicked is never counted, so then there is no report.

use super::intrinsics::{
    aligned_block_vote, block_index, block_threads, grid_blocks, thread_index,
};
use super::role::Trusted;
use super::{Cuda, block_with, header, opaque, runtime, shared};
use crate::Kernel;
use crate::platform::{Launch, SHARED_HEADER_BYTES, Shape, Warp, WarpInternals};
use crate::protocol::fingerprint;
use core::arch::asm;
use core::marker::PhantomData;

/// The body of every entry point.
///
/// # Safety
/// The launch is one-dimensional, in whole warps, with the shared memory that `K` asks for, and both arguments
/// point into this GPU's memory.
#[inline(always)]
pub unsafe fn enter<K: Kernel>(launch: &Launch, kernel: &K) {
    let is_first = thread_index() == 0;
    // SAFETY: the comment is no instruction, the header is reserved, and all threads are here.
    unsafe {
        asm!("// warpq layout {}", const fingerprint::<K>(), options(nomem, nostack));
        if is_first {
            let stack_floor = runtime::stack_pointer().saturating_sub(launch.settings.stack_bytes);
            header::write(launch.signals(), stack_floor);
        }
        let is_skipped = aligned_block_vote(0, is_first && launch.is_skipped(block_index() == 0));
        // The warp's vote shows the compiler that its lanes stay together.
        if plain_warp(launch).any(is_skipped) {
            if is_first && block_index() == 0 {
                kernel.skip();
            }
            return;
        }
    }
    kernel.run(this_warp::<K>(launch));
    // SAFETY: the header has been written, and the lane ends here.
    unsafe { leave(launch, kernel) };
}

/// A handle that is good only for collectives, and for the launch's signals.
#[inline(always)]
fn plain_warp(launch: &Launch) -> Cuda<Trusted> {
    Cuda {
        launch: *launch,
        lane: 0,
        block: block_with(0),
        local: 0,
        shared: shared::start() + SHARED_HEADER_BYTES,
        role: PhantomData,
    }
}

#[inline(always)]
fn this_warp<K: Kernel>(launch: &Launch) -> Cuda<K> {
    let block_bytes = K::block_shared_bytes(Shape::CUDA).next_multiple_of(16);
    let warp_bytes = K::warp_shared_bytes(Shape::CUDA).next_multiple_of(16);
    let warp = plain_warp(launch);
    // A shuffled value stays in a register. Otherwise hot loops read the thread's index anew, slowly.
    let in_block = warp.shuffle(thread_index() / 32, 0);
    Cuda {
        lane: warp.shuffle(thread_index() % 32, thread_index()),
        local: warp.shuffle(warp.shared + block_bytes + in_block * warp_bytes, 0),
        block: block_with(in_block),
        ..warp.with_role::<K>()
    }
}

/// Counts this lane out. A scheduler's lanes all arrive together, so its last warp can finish the launch.
///
/// # Safety
/// The header has been written, and this is the lane's last act.
#[inline(always)]
unsafe fn leave<K: Kernel>(launch: &Launch, kernel: &K) {
    // SAFETY: the caller's promise. The last lane to be counted has every other access behind it.
    unsafe {
        // Anything that this shared with `enter` would hold a register throughout the kernel.
        let launch = &launch.with_signals(header::signals());
        let warp = Cuda::<Trusted> {
            lane: opaque(thread_index()) % 32,
            ..plain_warp(launch)
        };
        let is_last = |lanes: u32| {
            header::count_left_lanes(lanes) + lanes == block_threads()
                && launch.signals().count_left_block::<K>(grid_blocks())
        };
        if !K::IS_SCHEDULER {
            if is_last(1) {
                launch.end::<K>(warp.flags(), 0, 0, 1);
            }
            return;
        }
        // Brings the lanes' accesses before the leader's release.
        warp.sync();
        if !warp.all(true) || !warp.any(warp.is_leader() && is_last(32)) {
            return;
        }
        // Passes the leader's acquire on to the other lanes.
        warp.sync();
        let (flags, used_bytes) = (warp.flags(), kernel.finish(warp));
        // Brings the reads of the state before its zeroing.
        warp.sync();
        if warp.all(true) {
            launch.end::<K>(flags, used_bytes, warp.lane(), 32);
        }
    }
}
