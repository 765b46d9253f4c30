//! How a launch starts, stops and reports its end.
//!
//! All signals are relaxed. They carry no data to other lanes, and the end of the launch orders
//! everything before the host's reads.

use super::{Atom, Warp};
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::Relaxed;

/// The reasons for which a launch stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Flags(u32);

impl Flags {
    /// A task or kernel asked.
    pub const REQUESTED: Self = Self(1);
    /// The scheduler has no item left.
    pub const FINISHED: Self = Self(1 << 1);
    /// The scheduler needs more memory.
    pub const GROW: Self = Self(1 << 2);
    /// The launch's time is up.
    pub const TIME: Self = Self(1 << 3);
    /// The host cancelled it.
    pub const CANCELLED: Self = Self(1 << 4);
    /// Another host thread wants the device.
    pub const YIELD: Self = Self(1 << 5);
    /// A lane panicked.
    pub const PANICKED: Self = Self(1 << 6);
    /// The audit needs more memory.
    pub const GROW_LEDGER: Self = Self(1 << 7);
    /// A lane's recursion passed its stack. It ended as if it had panicked.
    pub const STACK_OVERFLOW: Self = Self(1 << 8);
    /// Only part of a warp reached a collective. Those lanes ended as if they had panicked.
    pub const DIVERGED: Self = Self(1 << 9);
    /// Part of the kernel skipped the grid barrier, or skipped or repeated the count of finished blocks.
    pub const BROKEN_BARRIER: Self = Self(1 << 10);

    /// Whether a launch that ended with these flags did all its work. A scheduler says so, and any other
    /// kernel does unless something but itself stopped it.
    #[inline(always)]
    pub const fn is_complete(self, is_scheduler: bool) -> bool {
        match is_scheduler {
            true => self.has(Self::FINISHED),
            false => self.0 & !Self::REQUESTED.0 == 0,
        }
    }

    /// The flags of both.
    #[inline(always)]
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The flags as stored.
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether no flag is set.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether any flag of `other` is set.
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// Where the first lane to panic was. It stays zeros if a lane ended for another reason before that.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Fault {
    /// The device address of the source file's name.
    pub file: u64,
    /// The length of that name.
    pub file_len: u32,
    /// The line in the file.
    pub line: u32,
}

/// The words that the warps of one launch share. They are the start of its *state*, which is all zeros when it
/// begins.
///
/// A complete launch zeroes its state again, so the next needs no reset. Any other leaves its state for the host
/// to read, and later launches on that state do nothing until the host has zeroed it.
#[repr(C, align(16))]
pub struct Signals {
    /// [`Flags`]. Bits are only ever set.
    pub flags: Atom<u32>,
    /// 0, unless a launch has left its state to the host. Then 1 more than the launches that were skipped since.
    pub halted: Atom<u32>,
    /// When the host was first polled, which stands for the start of the launch.
    first_poll: Atom<u64>,
    /// When the host is next to be polled.
    next_poll: Atom<u64>,
    /// The blocks that have passed [`is_last_block`](crate::grid::is_last_block).
    pub(crate) finished_blocks: Atom<u32>,
    /// The blocks whose lanes have all returned from the kernel.
    pub(crate) left_blocks: Atom<u32>,
    /// The arrivals at the even and the odd rounds of the [`GridBarrier`](crate::grid::GridBarrier).
    pub(crate) arrivals: [Atom<u64>; 2],
    /// Written by the lane that sets [`Flags::PANICKED`], and read only by the host.
    pub fault: core::cell::UnsafeCell<Fault>,
}

impl Signals {
    /// Counts a block of `K` whose lanes have all returned, and says whether it was the last of `blocks`. The
    /// last also fails a launch in which only some blocks were counted as finished.
    #[inline(always)]
    #[cfg(any(feature = "std", target_os = "cuda"))]
    pub(super) fn count_left_block<K: crate::Kernel>(&self, blocks: u32) -> bool {
        use super::{Update, native};

        let is_last = crate::view::arrive(&self.left_blocks, blocks);
        if !K::IS_SCHEDULER
            && is_last
            && native::load(&self.finished_blocks, Relaxed) != 0
            && native::load(&self.flags, Relaxed) == 0
        {
            native::update(&self.flags, Update::Or, Flags::BROKEN_BARRIER.0, Relaxed);
        }
        is_last
    }
}

/// The words in the host's memory through which it steers a launch and learns of its end. Each has one writer.
#[repr(C, align(16))]
pub struct HostWords {
    /// [`Flags`] that the host wants raised.
    pub request: Atom<u32>,
    /// Of the last launch that ended without a panic: its [`LaunchSettings::serial`] in the high half, and its
    /// [`Flags`] in the low.
    pub end: Atom<u64>,
}

/// The host's choices for one launch.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct LaunchSettings {
    /// The launch stops after this long.
    pub time_limit_ns: u64,
    /// The stack that recursion may take in each of a GPU's threads.
    pub stack_bytes: u32,
    /// Tells this launch from the others that are enqueued on the same state.
    pub serial: u32,
    /// Whether even a complete launch leaves its state to the host.
    pub always_halts: bool,
    /// Whether an earlier launch may have halted the state without the host knowing.
    pub may_be_halted: bool,
}

/// What the host tells every warp of a launch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Launch {
    signals: *mut Signals,
    host: *const HostWords,
    pub(super) settings: LaunchSettings,
}

// SAFETY: the pointers are to atomics, and to a fault record that has one writer.
unsafe impl Send for Launch {}
// SAFETY: as for `Send`.
unsafe impl Sync for Launch {}

impl Launch {
    /// Describes a launch.
    ///
    /// # Safety
    /// Both pointers are valid on the launch's device until it ends. The state that starts at `signals` is zeroed,
    /// or as an earlier launch of the same kernel left it.
    pub unsafe fn new(
        signals: *mut Signals,
        host: *const HostWords,
        settings: LaunchSettings,
    ) -> Self {
        Self {
            signals,
            host,
            settings,
        }
    }

    #[inline(always)]
    pub(crate) fn signals(&self) -> &Signals {
        // SAFETY: promised to `new`.
        unsafe { &*self.signals }
    }

    /// This launch, with the same signals by another pointer.
    #[cfg(target_os = "cuda")]
    #[inline(always)]
    pub(super) fn with_signals(&self, signals: &Signals) -> Self {
        Self {
            signals: core::ptr::from_ref(signals).cast_mut(),
            ..*self
        }
    }

    #[inline(always)]
    fn host(&self) -> &HostWords {
        // SAFETY: promised to `new`.
        unsafe { &*self.host }
    }
}

#[cfg(any(feature = "std", target_os = "cuda"))]
impl Launch {
    /// Whether this launch must do nothing, as an earlier one has left its state to the host. One lane of the
    /// launch `counts` it as skipped.
    #[inline(always)]
    pub(super) fn is_skipped(&self, counts: bool) -> bool {
        use super::native::{load, store};

        if !self.settings.may_be_halted {
            return false;
        }
        let Signals { flags, halted, .. } = self.signals();
        let (flags, launches) = (Flags(load(flags, Relaxed)), load(halted, Relaxed));
        if counts && launches != 0 {
            store(halted, launches.saturating_add(1), Relaxed);
        }
        // After a panic no lane was the last, so `halted` was not set.
        (launches != 0) | flags.has(Flags::PANICKED)
    }

    /// Tells the host that the launch ended with these `flags`. Then halts its state, or zeroes the signals and
    /// the `used_bytes` after them.
    ///
    /// # Safety
    /// Each `lane` below `lanes` calls it, with the same values, after all other accesses of the launch. The
    /// state has those bytes, up to a multiple of 16.
    #[inline(always)]
    pub(super) unsafe fn end<K: crate::Kernel>(
        &self,
        flags: Flags,
        used_bytes: u32,
        lane: u32,
        lanes: u32,
    ) {
        use super::native::store;

        let halts = self.settings.always_halts || !flags.is_complete(K::IS_SCHEDULER);
        if lane == 0 {
            store(
                &self.host().end,
                u64::from(self.settings.serial) << 32 | u64::from(flags.0),
                Relaxed,
            );
            if halts {
                store(&self.signals().halted, 1, Relaxed);
            }
        }
        let mut index = lane;
        while !halts && index < (size_of::<Signals>() as u32 + used_bytes).div_ceil(16) {
            // SAFETY: the caller's promise.
            unsafe { self.signals.cast::<u128>().add(index as usize).write(0) };
            index += lanes;
        }
    }
}

/// The time between polls of the host's request, which a GPU reads over its bus.
pub(crate) const HOST_POLL_NS: u64 = (1 << 17) - 1;

/// Polls the host and the time limit, if that is due and no other warp does it first.
#[inline(always)]
pub(super) fn poll_host(warp: impl Warp) {
    let launch = warp.launch();
    let signals = launch.signals();
    let due = warp.load(&signals.next_poll, Relaxed);
    let now = warp.now();
    if now < due || warp.compare_exchange(&signals.next_poll, due, now + HOST_POLL_NS) != due {
        return;
    }
    let started = warp.compare_exchange(&signals.first_poll, 0, now);
    if started == 0 {
        // The shortest launches end without waiting for the bus.
        return;
    }
    let mut reasons = warp.load_volatile(&launch.host().request);
    if now.saturating_sub(started) >= launch.settings.time_limit_ns {
        reasons |= Flags::TIME.0;
    }
    if reasons != 0 {
        warp.raise(Flags(reasons));
    }
}

/// The time that stands for the start of the launch.
#[inline(always)]
pub(crate) fn launch_start(warp: impl Warp) -> u64 {
    let (first_poll, now) = (&warp.launch().signals().first_poll, warp.now());
    let mut start = warp.load(first_poll, Relaxed);
    if start == 0 {
        start = warp.compare_exchange(first_poll, 0, now);
    }
    if start == 0 { now } else { start }
}
