//! The CUDA platform.
//!
//! A block's shared memory is the platform's `header`, then the kernel's part for the block, then its part
//! for each warp.

pub(crate) mod atomic;
mod entry;
mod exact;
mod header;
pub(crate) mod intrinsics;
pub(crate) mod math;
mod role;
mod runtime;
mod shared;

use super::{Atom, Block, Flags, Launch, MemoryAccess, Shape, Warp, WarpInternals, Word, native};
use crate::grid::BarrierState;
use bytemuck::Pod;
use core::arch::asm;
use core::marker::PhantomData;
use core::sync::atomic::Ordering;
use intrinsics::*;
use role::{InTask, Role, Trusted};

pub use entry::enter;

const ALL_LANES: u32 = u32::MAX;

/// The calling lane of a kernel that is not warpq's, such as one in CUDA C++.
///
/// # Safety
/// The launch is one-dimensional, in whole warps, and `launch` points into this GPU's memory. The code
/// that is given the warp uses no shared or the warp's shared memory, and does not panic.
#[inline(always)]
pub unsafe fn foreign(launch: Launch) -> impl Warp {
    Cuda::<Trusted> {
        launch,
        lane: thread_index() % 32,
        block: block_with(thread_index() / 32),
        local: 0,
        shared: 0,
        role: PhantomData,
    }
}

#[inline(always)]
fn block_with(warp: u32) -> Block {
    Block {
        index: block_index(),
        count: grid_blocks(),
        warp,
        warps: block_threads() / 32,
    }
}

/// `value`, of which LLVM then knows nothing.
#[inline(always)]
pub(super) fn opaque(mut value: u32) -> u32 {
    // SAFETY: the move changes nothing.
    unsafe { asm!("mov.b32 {0}, {0};", inout(reg32) value, options(nomem, nostack)) };
    value
}

/// The instructions that wait for other lanes. Each waits only for others of its own kind.
#[derive(Clone, Copy)]
enum Collective {
    Ballot,
    Shuffle,
    ShuffleXor,
    ShuffleUp,
    WarpBarrier,
    BlockBarrier,
    BlockVote,
}

#[derive(Clone, Copy)]
struct Cuda<R> {
    launch: Launch,
    lane: u32,
    block: Block,
    /// The address of this warp's part of shared memory.
    local: u32,
    /// The address of its block's part.
    shared: u32,
    role: PhantomData<R>,
}

impl<R> Cuda<R> {
    #[inline(always)]
    fn with_role<Other>(self) -> Cuda<Other> {
        Cuda {
            launch: self.launch,
            lane: self.lane,
            block: self.block,
            local: self.local,
            shared: self.shared,
            role: PhantomData,
        }
    }
}

/// Evaluates `$body` with `$aligned` as a wrapper of `T` that has the alignment of an element in an
/// array aligned to 16, so that the access uses the widest instructions.
macro_rules! widest {
    (|$aligned:ident| $body:expr) => {
        match size_of::<T>() % 16 {
            0 => widest!(16, $aligned, $body),
            8 => widest!(8, $aligned, $body),
            4 | 12 => widest!(4, $aligned, $body),
            _ => widest!(1, $aligned, $body),
        }
    };
    ($align:literal, $aligned:ident, $body:expr) => {{
        #[repr(C, align($align))]
        struct $aligned<T>(T);
        $body
    }};
}

impl<R: Role> Warp for Cuda<R> {
    #[inline(always)]
    fn shape(self) -> Shape {
        Shape::CUDA
    }

    #[inline(always)]
    fn lane(self) -> u32 {
        // SAFETY: `enter` took it modulo 32.
        unsafe { core::hint::assert_unchecked(self.lane < 32) };
        self.lane
    }

    #[inline(always)]
    fn block(self) -> Block {
        self.block
    }

    #[inline(always)]
    fn ballot(self, vote: bool) -> u32 {
        self.require_converged(Collective::Ballot as u32);
        // SAFETY: the instruction waits for every lane that has not exited, and touches no memory.
        unsafe { ballot(ALL_LANES, vote) }
    }

    #[inline(always)]
    fn shuffle(self, value: u32, from: u32) -> u32 {
        self.require_converged(Collective::Shuffle as u32);
        // SAFETY: as for the ballot. The instruction uses the low five bits of `from`.
        unsafe { shuffle(ALL_LANES, value, from, 31) }
    }

    #[inline(always)]
    fn shuffle_xor(self, value: u32, mask: u32) -> u32 {
        self.require_converged(Collective::ShuffleXor as u32);
        // SAFETY: as for the ballot.
        unsafe { shuffle_xor(ALL_LANES, value, mask, 31) }
    }

    #[inline(always)]
    fn shuffle_up(self, value: u32, distance: u32) -> u32 {
        self.require_converged(Collective::ShuffleUp as u32);
        // SAFETY: as for the ballot.
        unsafe { shuffle_up(ALL_LANES, value, distance, 0) }
    }

    #[inline(always)]
    fn sync(self) {
        self.require_converged(Collective::WarpBarrier as u32);
        // SAFETY: as for the ballot.
        unsafe { warp_barrier(ALL_LANES) }
    }

    #[inline(always)]
    fn sync_block(self) {
        self.require_converged(Collective::BlockBarrier as u32);
        // SAFETY: each waits for the block's lanes that have not exited, and the role allows it.
        unsafe {
            match const { R::BLOCK_BARRIER.is_aligned() } {
                true => aligned_block_barrier(0),
                // A plain barrier that met another warp's vote would be undefined, so this is a vote too.
                false => _ = block_vote(0, false),
            }
        }
    }

    #[inline(always)]
    fn any_in_block(self, vote: bool) -> bool {
        self.require_converged(Collective::BlockVote as u32);
        // SAFETY: as for the block barrier.
        let result = unsafe {
            match const { R::BLOCK_BARRIER.is_aligned() } {
                true => aligned_block_vote(0, vote),
                false => block_vote(0, vote),
            }
        };
        // Shows the compiler that all lanes have the same.
        self.any(result)
    }

    #[inline(always)]
    unsafe fn assume_converged(self) -> impl Warp {
        self.with_role::<Trusted>()
    }

    #[inline(always)]
    fn now(self) -> u64 {
        let nanoseconds;
        // SAFETY: reads a special register.
        unsafe {
            asm!("mov.u64 {}, %globaltimer;", out(reg64) nanoseconds, options(nomem, nostack))
        };
        nanoseconds
    }

    #[inline(always)]
    fn pause(self, polls: u32, longest_ns: u32) {
        let nanoseconds = (16 << polls.min(16)).min(longest_ns);
        // SAFETY: only sleeps.
        unsafe { asm!("nanosleep.u32 {};", in(reg32) nanoseconds, options(nomem, nostack)) };
    }
}

impl<R: Role> MemoryAccess for Cuda<R> {
    #[inline(always)]
    unsafe fn read_shared<T: Pod>(self, offset: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { shared::read(self.shared + offset) }
    }

    #[inline(always)]
    unsafe fn write_shared<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: the caller's promise.
        unsafe { shared::write(self.shared + offset, value) }
    }

    #[inline(always)]
    unsafe fn add_shared(self, offset: u32, value: u32) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { shared::add(self.shared + offset, value) }
    }

    #[inline(always)]
    fn fence_block(self) {
        // SAFETY: a fence touches no memory.
        unsafe { asm!("fence.acq_rel.cta;") }
    }

    #[inline(always)]
    fn fence_system(self, _: Ordering) {
        // SAFETY: a fence touches no memory.
        unsafe { asm!("fence.acq_rel.sys;") }
    }

    #[inline(always)]
    unsafe fn read_warp_shared<T: Pod>(self, offset: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { shared::read(self.local + offset) }
    }

    #[inline(always)]
    unsafe fn write_warp_shared<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: the caller's promise.
        unsafe { shared::write(self.local + offset, value) }
    }

    #[inline(always)]
    unsafe fn read<T: Pod>(self, from: *const T) -> T {
        // SAFETY: the caller's promise gives the wrapper's alignment.
        widest!(|Aligned| unsafe { from.cast::<Aligned<T>>().read().0 })
    }

    #[inline(always)]
    unsafe fn write<T: Pod>(self, to: *mut T, value: T) {
        // SAFETY: the caller's promise gives the wrapper's alignment.
        widest!(|Aligned| unsafe { to.cast::<Aligned<T>>().write(Aligned(value)) });
    }

    #[inline(always)]
    fn load_volatile<W: Word>(self, atom: &Atom<W>) -> W {
        native::load_volatile(atom)
    }

    #[inline(always)]
    fn store_volatile<W: Word>(self, atom: &Atom<W>, value: W) {
        native::store_volatile(atom, value);
    }
}

impl<R: Role> WarpInternals for Cuda<R> {
    const POLLS_PER_STOP_CHECK: u32 = 16;

    const HAS_GRID_BARRIER: bool = R::HAS_GRID_BARRIER;

    #[inline(always)]
    fn launch(&self) -> &Launch {
        &self.launch
    }

    #[inline(always)]
    fn for_task(self) -> impl Warp {
        self.with_role::<InTask>()
    }

    /// Lanes at different kinds of collective would wait for each other for ever, and lanes that have
    /// returned would leave shuffles undefined. So all first meet at a `match`, wherever they are.
    #[inline(always)]
    fn require_converged(self, token: u32) {
        if !R::CHECKS_DIVERGENCE {
            return;
        }
        let agreeing: u32;
        // SAFETY: the instruction waits for every lane that has not exited, and touches no memory.
        unsafe {
            asm!(
                "match.all.sync.b32 {}, {}, 0xffffffff;",
                out(reg32) agreeing, in(reg32) token, options(nomem, nostack),
            );
        }
        if agreeing != ALL_LANES {
            runtime::abort(Flags::DIVERGED, None);
        }
    }

    #[inline(always)]
    unsafe fn barrier_state(self) -> BarrierState {
        // SAFETY: the caller's promise, and `enter` wrote the header.
        unsafe { header::barrier() }
    }

    #[inline(always)]
    unsafe fn set_barrier_state(self, state: BarrierState) {
        // SAFETY: the caller's promise.
        unsafe { header::set_barrier(state) }
    }

    #[inline(always)]
    fn rematerialize(self) -> Self {
        Self {
            lane: self.shuffle(self.lane, self.lane),
            block: Block {
                index: opaque(block_index()),
                count: opaque(grid_blocks()),
                warp: self.shuffle(self.block.warp, 0),
                warps: opaque(block_threads()) / 32,
            },
            local: self.shuffle(self.local, 0),
            shared: self.shuffle(self.shared, 0),
            ..self
        }
    }

    #[inline(always)]
    fn keep_order(self) {
        self.sync();
    }

    #[inline(always)]
    fn poll_host(self) {
        super::signals::poll_host(self);
    }
}
