//! The device's side of a timeline.
//!
//! A launch's time is cut into *ticks*. A warp logs a stretch of work only if a tick falls in it, so the
//! log grows with the ticks and not with the items, and the host counts the stretches at each tick. Ticks
//! are 2 µs apart at first, and then about a hundredth of the time so far.

use crate::platform::launch_start;
use crate::{Appender, Warp};
use bytemuck::{Pod, Zeroable};

/// Added to a time, to space the first ticks.
const OFFSET_NS: u64 = 1 << 17;
/// The low bits of an `f32` that do not choose its tick.
const FINE_BITS: u32 = 17;

/// The last tick at or before so many nanoseconds into a launch. The first is 0.
#[inline(always)]
pub fn tick_at(nanoseconds: u64) -> u32 {
    let bits = |nanoseconds: u64| (nanoseconds as f32).to_bits();
    (bits(nanoseconds + OFFSET_NS) - bits(OFFSET_NS)) >> FINE_BITS
}

/// The nanoseconds into a launch at which `tick` falls.
pub fn time_of(tick: u32) -> u64 {
    f32::from_bits((OFFSET_NS as f32).to_bits() + (tick << FINE_BITS)) as u64 - OFFSET_NS
}

/// A stretch of one warp's work, or a pass of a run in rounds.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Event {
    /// Nanoseconds into the launch.
    pub start: u64,
    /// As `start`.
    pub end: u64,
    /// The entries that the warp held at the end, or that waited for the pass.
    pub queued: u32,
    /// The kind of pass, as an index of [`PASS_NAMES`](crate::scheduler::PASS_NAMES); or [`Event::WORK`].
    pub kind: u32,
}

impl Event {
    /// The kind of a warp's work.
    pub const WORK: u32 = u32::MAX;
}

/// One lane's part in a timeline. With no log, all of it is compiled away.
pub(crate) struct Recorder<'a> {
    log: Option<Appender<'a, Event>>,
    launch_start: u64,
    /// When the current stretch began.
    pub since: u64,
}

impl<'a> Recorder<'a> {
    #[inline(always)]
    pub fn new(warp: impl Warp, log: Option<Appender<'a, Event>>) -> Self {
        let mut recorder = Self {
            log,
            launch_start: 0,
            since: 0,
        };
        if recorder.is_on(warp) {
            recorder.launch_start = launch_start(warp);
        }
        recorder
    }

    /// Begins a stretch of work.
    #[inline(always)]
    pub fn begin(&mut self, warp: impl Warp) {
        if self.is_on(warp) {
            self.since = self.elapsed(warp);
        }
    }

    /// Ends a stretch of work, after which the warp holds so many entries, and begins the next.
    #[inline(always)]
    pub fn end_stretch(&mut self, warp: impl Warp, queued: u32) {
        let start = self.since;
        self.begin(warp);
        if tick_at(start) != tick_at(self.since) {
            self.log(Event {
                start,
                end: self.since,
                queued,
                kind: Event::WORK,
            });
        }
    }

    /// Notes that a pass which began at `start` has ended. The launch's first lane calls it.
    #[inline(always)]
    pub fn end_pass(&self, warp: impl Warp, kind: u32, start: u64, queued: u32) {
        if self.is_on(warp) {
            self.log(Event {
                start,
                end: self.elapsed(warp),
                queued,
                kind,
            });
        }
    }

    /// Whether this lane keeps the time for its warp.
    #[inline(always)]
    fn is_on(&self, warp: impl Warp) -> bool {
        self.log.is_some_and(|log| log.capacity() > 0) && warp.is_leader()
    }

    #[inline(always)]
    fn elapsed(&self, warp: impl Warp) -> u64 {
        warp.now().saturating_sub(self.launch_start)
    }

    #[inline(always)]
    fn log(&self, event: Event) {
        if let Some(log) = self.log {
            log.push(event);
        }
    }
}
