//! A spinlock's cost, and the order of an event log.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use warpq::platform::Update;
use warpq::{Appender, Atomics, Cells, Kernel, Warp};

/// Each warp's leader increments a plain counter under a lock. An increment that is missing at the end
/// is a violation.
#[warpq::kernel]
pub struct Lock<'a> {
    /// The lock: one zeroed word.
    pub lock: Atomics<'a, u32>,
    /// The counter: one zeroed word.
    pub counter: Cells<'a, u32>,
    /// The increments of each warp.
    pub rounds: u32,
    /// `FENCES`, `ATOMICS` or `UNORDERED`.
    pub ordering: u32,
}

impl Lock<'_> {
    /// `__threadfence` after locking and before unlocking.
    pub const FENCES: u32 = 0;
    /// An acquire to lock and a release to unlock.
    pub const ATOMICS: u32 = 1;
    /// Relaxed atomics alone.
    pub const UNORDERED: u32 = 2;
}

impl Kernel for Lock<'_> {
    fn run(&self, warp: impl Warp) {
        let lock = self.lock.atom(0);
        let try_lock = || match self.ordering {
            Self::ATOMICS => warp.update(lock, Update::Swap, 1, Acquire) == 0,
            _ => warp.update(lock, Update::Swap, 1, Relaxed) == 0,
        };
        let fence = || (self.ordering == Self::FENCES).then(|| warp.fence(SeqCst));
        for _ in 0..self.rounds {
            if warp
                .wait(256, || warp.any(warp.is_leader() && try_lock()))
                .is_err()
            {
                return;
            }
            if warp.is_leader() {
                fence();
                // SAFETY: under the lock; see the module for the weakened form.
                unsafe { self.counter.write(0, self.counter.read(0) + 1) };
                fence();
                match self.ordering {
                    Self::ATOMICS => warp.store(lock, 0, Release),
                    _ => warp.store(lock, 0, Relaxed),
                }
            }
        }
    }
}

/// What [`Logging`] records.
#[warpq::item]
pub struct Event {
    /// This event's number, from 1.
    pub id: u32,
    /// An event that its lane knew to have been logged, or 0.
    pub after: u32,
}

/// Every lane logs events, and tells the others of each once it is logged.
#[warpq::kernel]
pub struct Logging<'a> {
    /// The log.
    pub log: Appender<'a, Event>,
    /// Two zeroed words: the event that was last told of, and a cursor that is loaded and stored back.
    pub words: Atomics<'a, u32>,
    /// The events of each lane.
    pub rounds: u32,
}

impl Kernel for Logging<'_> {
    fn run(&self, warp: impl Warp) {
        let (latest, first) = (
            self.words.atom(0),
            (warp.index() * warp.lanes() + warp.lane()) * self.rounds,
        );
        for id in first + 1..=first + self.rounds {
            // Pairs with the release below in the lane that logged that event.
            let after = warp.load(latest, Acquire);
            self.log.push(Event { id, after });
            warp.store(latest, id, Release);
            self.words.store(1, self.words.load(1) + 1);
        }
    }
}
