//! The operations that kernels call.

use super::operation::{Bulk, Operation, Single};
use super::{Kind, QueueView, TryKind};
use crate::platform::{Interrupted, Warp};
use bytemuck::Pod;

/// A warp's access to a queue.
///
/// **Every method is a collective**: all lanes call it together, and a lane with nothing to push or
/// pop says so. All lanes get `Ok`, or all get `Err`. After an `Err` the launch is stopping: return
/// from the kernel, and the host finds the queue's items intact.
///
/// A waiting push needs some other running warp to pop, and may have pushed part of its items
/// meanwhile. Where all warps both push and pop on a queue that can fill, use the `try_` forms.
pub struct Port<'a, T, K, W> {
    pub(super) queue: QueueView<'a, T, K>,
    pub(super) warp: W,
    /// For each side, whether this warp's own ring fell short last time.
    pub(super) wary: [bool; 2],
}

/// The launch stopped during a single push or pop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped<T> {
    /// What this lane holds: the item that it could not push, or the one that it did pop.
    pub item: Option<T>,
}

impl<T> From<Stopped<T>> for Interrupted {
    #[inline(always)]
    fn from(_: Stopped<T>) -> Self {
        Self
    }
}

/// This lane's item, if the queue was too full to take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "a refused item is not in the queue"]
pub struct Refused<T>(pub Option<T>);

/// The operations, for checking that all lanes call the same. Pushes are even and pops odd, as sides are.
#[derive(Clone, Copy)]
enum Call {
    Push,
    Pop,
    TryPush,
    TryPop,
    PushBulk,
    PopBulk,
    TryPushBulk,
    TryPopBulk,
    TryPushWith,
}

/// Evaluates `$body` with `$port` as a copy of `$outer` whose collectives are not checked, after one check that
/// the whole warp is at this `$operation`. The body calls none of the user's code.
macro_rules! checked_once {
    ($outer:ident, $operation:expr, |$port:ident| $body:expr) => {{
        $outer.require_same($operation);
        let mut $port = Port {
            queue: $outer.queue,
            // SAFETY: the lanes agree on the queue, on the operation and on the port's state.
            warp: unsafe { $outer.warp.assume_converged() },
            wary: $outer.wary,
        };
        let result = $body;
        $outer.wary = $port.wary;
        result
    }};
}

#[inline(always)]
fn held<T, Reached>(
    outcome: Result<Reached, Interrupted>,
    item: Option<T>,
) -> Result<Option<T>, Stopped<T>> {
    match outcome {
        Ok(_) => Ok(item),
        Err(Interrupted) => Err(Stopped { item }),
    }
}

impl<'a, T: Pod, K: Kind, W: Warp> Port<'a, T, K, W> {
    #[inline(always)]
    pub(super) fn new(queue: QueueView<'a, T, K>, warp: W) -> Self {
        Self {
            queue,
            warp,
            wary: [false; 2],
        }
    }

    /// Collective. Fails the launch unless all lanes make this `call` on the same queue, in the same state.
    #[inline(always)]
    fn require_same(&self, call: Call) {
        let is_wary = self.wary[call as usize % 2];
        let token = self.queue.identity() << 3 | 1 << 6 | (call as u32) << 1 | u32::from(is_wary);
        self.warp.require_converged(token);
    }

    /// Collective. As [`Port::require_same`], and they must also pass the same `count`.
    #[inline(always)]
    fn require_same_bulk(&self, call: Call, count: u32) {
        self.require_same(call);
        self.warp.require_converged(count);
    }

    /// What this port has learnt, for code that cannot keep the port itself between operations.
    #[doc(hidden)]
    #[inline(always)]
    pub fn memory(&mut self) -> &mut [bool; 2] {
        &mut self.wary
    }

    /// Collective. Pushes each lane's item, if it has one, in lane order. Waits for room.
    #[inline(always)]
    pub fn push(&mut self, mut item: Option<T>) -> Result<(), Stopped<T>> {
        let has_one = item.is_some();
        let outcome = checked_once!(self, Call::Push, |port| {
            let supply = |_, none| item.take().unwrap_or(none);
            let (mut push, count) = Single::<_, true>::new(port.warp, has_one, supply);
            K::transfer(&mut port, &mut push, count)
        });
        held(outcome, item).map(drop)
    }

    /// Collective. Pops an item for each lane that wants one, in lane order. Waits for them all.
    #[inline(always)]
    pub fn pop(&mut self, want: bool) -> Result<Option<T>, Stopped<T>> {
        let mut item = None;
        let outcome = checked_once!(self, Call::Pop, |port| {
            let deliver = |_, value| *item.insert(value);
            let (mut pop, count) = Single::<_, false>::new(port.warp, want, deliver);
            K::transfer(&mut port, &mut pop, count)
        });
        held(outcome, item)
    }

    /// Collective. Pushes `make(0)` to `make(count - 1)`, and waits for room.
    ///
    /// All lanes pass the same `count`. `make` is called exactly for the items that enter the
    /// queue, each on some lane. It must not call a collective or wait.
    #[inline(always)]
    pub fn push_bulk(&mut self, count: u32, make: impl FnMut(u32) -> T) -> Result<(), Interrupted> {
        self.require_same_bulk(Call::PushBulk, count);
        K::transfer(self, &mut making(self.warp.lane(), make), count)
    }

    /// Collective. Pops `count` items, and waits for them all.
    ///
    /// All lanes pass the same `count`. `take` is called once, on some lane, with each item and its
    /// number below `count`. It must not call a collective or wait.
    #[inline(always)]
    pub fn pop_bulk(&mut self, count: u32, take: impl FnMut(u32, T)) -> Result<(), Interrupted> {
        self.require_same_bulk(Call::PopBulk, count);
        K::transfer(self, &mut taking(self.warp.lane(), take), count)
    }
}

/// These forms wait only for operations that other warps have already begun. Under contention they
/// may find the queue full or empty when it is not, so never end a run on that. At rest they are
/// exact.
impl<T: Pod, K: TryKind, W: Warp> Port<'_, T, K, W> {
    /// Collective. As [`Port::push`], but hands back the items that find no room.
    #[inline(always)]
    pub fn try_push(&mut self, mut item: Option<T>) -> Result<Refused<T>, Stopped<T>> {
        let outcome = checked_once!(self, Call::TryPush, |port| {
            port.try_push_with(item.is_some(), || item.take().unwrap_or(T::zeroed()))
        });
        held(outcome, item).map(Refused)
    }

    /// Collective. As [`Port::try_push`], but calls `make` for a lane's item only once it has a place.
    #[inline(always)]
    pub fn try_push_with(
        &mut self,
        has_one: bool,
        mut make: impl FnMut() -> T,
    ) -> Result<Refused<()>, Interrupted> {
        self.require_same(Call::TryPushWith);
        let mut unsent = has_one;
        let (mut push, count) = Single::<_, true>::new(self.warp, has_one, |_, _: T| {
            unsent = false;
            make()
        });
        K::try_transfer(self, &mut push, 0..count)?;
        Ok(Refused(unsent.then_some(())))
    }

    /// Collective. As [`Port::pop`], but gives `None` to the lanes that find no item.
    #[inline(always)]
    pub fn try_pop(&mut self, want: bool) -> Result<Option<T>, Stopped<T>> {
        let mut item = None;
        let outcome = checked_once!(self, Call::TryPop, |port| {
            let deliver = |_, value| *item.insert(value);
            let (mut pop, count) = Single::<_, false>::new(port.warp, want, deliver);
            K::try_transfer(&mut port, &mut pop, 0..count)
        });
        held(outcome, item)
    }

    /// Collective. As [`Port::push_bulk`], but only the first items, as many as fit. Returns how
    /// many.
    #[inline(always)]
    pub fn try_push_bulk(
        &mut self,
        count: u32,
        make: impl FnMut(u32) -> T,
    ) -> Result<u32, Interrupted> {
        self.require_same_bulk(Call::TryPushBulk, count);
        K::try_transfer(self, &mut making(self.warp.lane(), make), 0..count)
    }

    /// Collective. As [`Port::pop_bulk`], but only the items that are there. Returns how many.
    #[inline(always)]
    pub fn try_pop_bulk(
        &mut self,
        count: u32,
        take: impl FnMut(u32, T),
    ) -> Result<u32, Interrupted> {
        self.require_same_bulk(Call::TryPopBulk, count);
        K::try_transfer(self, &mut taking(self.warp.lane(), take), 0..count)
    }
}

#[inline(always)]
fn making<T: Pod>(lane: u32, mut make: impl FnMut(u32) -> T) -> impl Operation<T> {
    Bulk::<_, true> {
        lane,
        handle: move |item, _: T| make(item),
    }
}

#[inline(always)]
fn taking<T: Pod>(lane: u32, mut take: impl FnMut(u32, T)) -> impl Operation<T> {
    let handle = move |item, value| {
        take(item, value);
        value
    };
    Bulk::<_, false> { lane, handle }
}

impl<T, K: Kind, W> core::fmt::Debug for Port<'_, T, K, W> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Port")
            .field("kind", &K::NAME)
            .finish_non_exhaustive()
    }
}
