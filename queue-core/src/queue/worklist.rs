//! Exact termination for a kernel's own persistent loop on a raw queue.

use super::{Port, Refused, TryKind, contended_pause_ns};
use crate::platform::{Atom, Interrupted, Warp};
use bytemuck::Pod;
use core::sync::atomic::Ordering::Relaxed;

/// A queue and a count of the items that are queued or being worked on.
///
/// Call [`Worklist::next`] until it says that the work has ended, and spawn in between. Items are counted
/// before they are pushed, and uncounted only after their children are, so the count is zero only when
/// no item exists. The push's release orders the rise before the matching fall.
///
/// Unlike the scheduler's, this queue does not grow. Its methods are collectives.
pub struct Worklist<'a, T, K, W> {
    port: Port<'a, T, K, W>,
    pending: &'a Atom<u32>,
}

/// What [`Worklist::next`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next<T> {
    /// Some lanes have an item. This is this lane's.
    Work(Option<T>),
    /// No item is queued or being worked on anywhere.
    End,
}

impl<'a, T: Pod, K: TryKind, W: Warp> Worklist<'a, T, K, W> {
    /// `pending` starts as the number of items in the queue.
    #[inline(always)]
    pub fn new(port: Port<'a, T, K, W>, pending: &'a Atom<u32>) -> Self {
        Self { port, pending }
    }

    /// Gives the port back.
    #[inline(always)]
    pub fn into_port(self) -> Port<'a, T, K, W> {
        self.port
    }

    /// Collective. Retires the item of each lane that has `finished` one, then waits for more items or
    /// for the end.
    #[inline(always)]
    pub fn next(&mut self, finished: bool) -> Result<Next<T>, Interrupted> {
        let warp = self.port.warp;
        self.count(finished, -1);
        let mut next = Ok(Next::End);
        warp.wait(contended_pause_ns(warp), || match self.port.try_pop(true) {
            Ok(item) if warp.any(item.is_some()) => {
                next = Ok(Next::Work(item));
                true
            }
            Ok(_) => warp.any(warp.is_leader() && warp.load(self.pending, Relaxed) == 0),
            Err(stopped) => {
                // What was popped is still handed out; the next call meets the stop again.
                next = warp
                    .any(stopped.item.is_some())
                    .then_some(Next::Work(stopped.item))
                    .ok_or(Interrupted);
                true
            }
        })?;
        next
    }

    /// Collective. Pushes an item for each lane that `has_one`, which `make` makes once it has a place.
    /// An item that finds the queue full is refused, and not counted.
    #[inline(always)]
    pub fn spawn(
        &mut self,
        has_one: bool,
        make: impl FnMut() -> T,
    ) -> Result<Refused<()>, Interrupted> {
        self.count(has_one, 1);
        let refused = self.port.try_push_with(has_one, make)?;
        self.count(refused.0.is_some(), -1);
        Ok(refused)
    }

    /// Each lane counts its own, so that its push orders that. A GPU combines a warp's additions.
    #[inline(always)]
    fn count(&self, takes_part: bool, change: i32) {
        if takes_part {
            self.port
                .warp
                .fetch_add(self.pending, change.cast_unsigned());
        }
    }
}

impl<T, K: super::Kind, W> core::fmt::Debug for Worklist<'_, T, K, W> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Worklist")
            .field("kind", &K::NAME)
            .finish_non_exhaustive()
    }
}
