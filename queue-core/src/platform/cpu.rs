//! The CPU platform: each thread is a warp of one lane.

use super::{Block, Flags, Launch, MemoryAccess, Shape, Update, Warp, WarpInternals, native};
use crate::Kernel;
use crate::grid::BarrierState;
use bytemuck::Pod;
use core::any::Any;
use core::cell::Cell;
use core::marker::PhantomData;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::boxed::Box;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread, vec};

/// The stack that a thread has beyond what was asked for: Rust's default.
const BASE_STACK_BYTES: usize = 2 << 20;

/// Runs `warps` warps of `kernel` on up to `threads` threads, and returns the payload of the first panic. As
/// on a GPU, a warp that has no thread starts only when another has ended.
///
/// This thread is one of them, unless they are to have a certain `stack`.
///
/// # Safety
/// `launch` and the kernel's views are in the host's memory.
pub unsafe fn run<K: Kernel>(
    kernel: &K,
    launch: &Launch,
    warps: u32,
    threads: u32,
    stack: Option<usize>,
) -> io::Result<Option<Box<dyn Any + Send>>> {
    if launch.is_skipped(true) {
        kernel.skip();
        return Ok(None);
    }
    let started = Instant::now();
    let next_warp = AtomicU32::new(0);
    let first_panic = Mutex::new(None);
    let flags = &launch.signals().flags;
    let stop_others = || native::update(flags, Update::Or, Flags::PANICKED.bits(), Relaxed);
    let run_warps = || {
        let [mut local, mut shared] = [K::warp_shared_bytes, K::block_shared_bytes]
            .map(|bytes| vec![0_u128; bytes(Shape::CPU).div_ceil(16) as usize]);
        loop {
            let index = next_warp.fetch_add(1, Relaxed);
            if index >= warps {
                break;
            }
            let warp = Cpu::<K> {
                launch,
                started: &started,
                barrier: &Cell::default(),
                local: local.as_mut_ptr().cast(),
                shared: shared.as_mut_ptr().cast(),
                index,
                count: warps,
                kernel: PhantomData,
            };
            kernel.run(warp);
            if launch.signals().count_left_block::<K>(warps) {
                let (flags, used_bytes) = (warp.flags(), kernel.finish(warp));
                // SAFETY: every other warp's accesses are behind that count.
                unsafe { launch.end::<K>(flags, used_bytes, 0, 1) };
            }
        }
    };
    let work = || {
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(run_warps)) {
            let mut first = first_panic.lock().unwrap_or_else(PoisonError::into_inner);
            first.get_or_insert(panic);
            stop_others();
        }
    };
    thread::scope(|scope| {
        for _ in u32::from(stack.is_none())..threads.min(warps) {
            let mut builder = thread::Builder::new();
            if let Some(bytes) = stack {
                builder = builder.stack_size(bytes.saturating_add(BASE_STACK_BYTES));
            }
            // Threads that did start may wait for one that does not, as for one that has panicked.
            (builder.spawn_scoped(scope, work)).inspect_err(|_| _ = stop_others())?;
        }
        if stack.is_none() {
            work();
        }
        io::Result::Ok(())
    })?;
    Ok(first_panic
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner))
}

#[derive(Clone, Copy)]
struct Cpu<'a, K> {
    launch: &'a Launch,
    started: &'a Instant,
    barrier: &'a Cell<BarrierState>,
    local: *mut u8,
    shared: *mut u8,
    index: u32,
    count: u32,
    kernel: PhantomData<K>,
}

impl<K: Kernel> Warp for Cpu<'_, K> {
    #[inline(always)]
    fn shape(self) -> Shape {
        Shape::CPU
    }

    #[inline(always)]
    fn lane(self) -> u32 {
        0
    }

    #[inline(always)]
    fn block(self) -> Block {
        Block {
            index: self.index,
            count: self.count,
            warp: 0,
            warps: 1,
        }
    }

    #[inline(always)]
    fn ballot(self, vote: bool) -> u32 {
        vote.into()
    }

    #[inline(always)]
    fn shuffle(self, value: u32, _: u32) -> u32 {
        value
    }

    #[inline(always)]
    fn shuffle_value<T: Pod>(self, value: T, _: u32) -> T {
        value
    }

    #[inline(always)]
    fn sync(self) {}

    #[inline(always)]
    fn sync_block(self) {}

    #[inline(always)]
    fn any_in_block(self, vote: bool) -> bool {
        vote
    }

    fn now(self) -> u64 {
        // Zero means "never" in `Signals`.
        self.started.elapsed().as_nanos() as u64 + 1
    }

    fn pause(self, polls: u32, _: u32) {
        match polls {
            0..8 => (0..1 << polls).for_each(|_| core::hint::spin_loop()),
            8..4096 => thread::yield_now(),
            _ => thread::sleep(Duration::from_micros(50)),
        }
    }
}

impl<K: Kernel> MemoryAccess for Cpu<'_, K> {
    #[inline(always)]
    unsafe fn read_shared<T: Pod>(self, offset: u32) -> T {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe {
            Self {
                local: self.shared,
                ..self
            }
            .read_warp_shared(offset)
        }
    }

    #[inline(always)]
    unsafe fn write_shared<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe {
            Self {
                local: self.shared,
                ..self
            }
            .write_warp_shared(offset, value)
        }
    }

    #[inline(always)]
    unsafe fn add_shared(self, offset: u32, value: u32) -> u32 {
        // SAFETY: the caller's promise, and the block is this one thread.
        unsafe {
            let old: u32 = self.read_shared(offset);
            self.write_shared(offset, old.wrapping_add(value));
            old
        }
    }

    #[inline(always)]
    unsafe fn read_warp_shared<T: Pod>(self, offset: u32) -> T {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe { self.local.add(offset as usize).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn write_warp_shared<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe {
            self.local
                .add(offset as usize)
                .cast::<T>()
                .write_unaligned(value)
        }
    }
}

impl<K: Kernel> WarpInternals for Cpu<'_, K> {
    const POLLS_PER_STOP_CHECK: u32 = 8;

    const HAS_GRID_BARRIER: bool = K::COOPERATIVE && !K::IS_SCHEDULER;

    #[inline(always)]
    fn launch(&self) -> &Launch {
        self.launch
    }

    unsafe fn barrier_state(self) -> BarrierState {
        self.barrier.get()
    }

    unsafe fn set_barrier_state(self, state: BarrierState) {
        self.barrier.set(state);
    }

    #[inline(always)]
    fn for_task(self) -> impl Warp {
        self
    }

    #[inline(always)]
    fn poll_host(self) {
        super::signals::poll_host(self);
    }
}
