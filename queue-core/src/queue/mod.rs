//! Bounded queues for any kernel, without the scheduler.
//!
//! The host owns a queue and hands kernels a [`QueueView`]. Each warp [attaches](QueueView::attach)
//! to it, and gets a [`Port`] whose operations are collectives. What a lane wrote before a push is
//! visible to the lane that pops that item.
//!
//! | Kind | Order | Forms | Mechanism |
//! | --- | --- | --- | --- |
//! | [`Locked`] | FIFO | all | A spinlock around a head and a tail |
//! | [`Fifo`] | FIFO | waiting | A ticket ring: one atomic for a warp's operation |
//! | [`TryFifo`] | FIFO | all | The ring behind a count that admits operations |
//! | [`Sharded`] | none | all | Many admitted rings |
//!
//! A ticket cannot be given back, and one taken without admission could be an admitted warp's.
//! That is why [`Fifo`] has no `try_` forms.

mod admitted;
mod layout;
mod locked;
mod operation;
mod per_chunk;
mod per_item;
mod port;
mod ticket;
mod worklist;

pub use admitted::{Sharded, TryFifo};
pub use layout::{Counters, Layout, QueueView, RawQueue};
pub use locked::Locked;
pub use per_chunk::PerChunk;
pub use per_item::PerItem;
pub use port::{Port, Refused, Stopped};
pub use ticket::Fifo;
pub use worklist::{Next, Worklist};

use crate::platform::{Interrupted, Warp};
use bytemuck::Pod;
use core::ops::Range;
use layout::Ring;
use operation::Operation;

/// The most items that one reservation covers. Longer operations take several.
const MAX_RESERVATION: u32 = 1024;
/// The longest pause of a warp that polls slots of its own.
const SLOT_PAUSE_NS: u32 = 128;

/// The longest pause of a warp that polls a word which all warps poll.
#[inline(always)]
fn contended_pause_ns(warp: impl Warp) -> u32 {
    warp.count().saturating_mul(2)
}

/// How a queue's slots are guarded, which decides its memory's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Guard {
    /// By the queue's lock.
    Lock,
    /// By a turn word for each item.
    Item,
    /// By a pair of turn words for each chunk.
    Chunk,
}

/// A kind of queue.
pub trait Kind: Copy + Send + Sync + 'static + sealed::Sealed {
    /// The kind's name.
    const NAME: &'static str;
    #[doc(hidden)]
    const GUARD: Guard;
    #[doc(hidden)]
    const SHARDED: bool = false;

    /// Collective. Moves the operation's items `0..count`, waiting as needed.
    #[doc(hidden)]
    fn transfer<T: Pod, W: Warp, O: Operation<T>>(
        port: &mut Port<'_, T, Self, W>,
        operation: &mut O,
        count: u32,
    ) -> Result<(), Interrupted>;
}

/// A kind of queue that has the `try_` forms.
pub trait TryKind: Kind {
    /// Collective. Moves as many as it can of the operation's `items`, from the first on, and
    /// returns where it got to.
    #[doc(hidden)]
    fn try_transfer<T: Pod, W: Warp, O: Operation<T>>(
        port: &mut Port<'_, T, Self, W>,
        operation: &mut O,
        items: Range<u32>,
    ) -> Result<u32, Interrupted>;
}

/// How finely a ring tracks its slots: [`PerItem`] or [`PerChunk`].
pub trait Grain: Copy + Send + Sync + 'static + sealed::Sealed {
    #[doc(hidden)]
    const GUARD: Guard;

    /// Collective. Moves the operation's `items` through the slots of the tickets from `ticket` on,
    /// which this warp holds.
    #[doc(hidden)]
    fn exchange<T: Pod, O: Operation<T>>(
        warp: impl Warp,
        ring: Ring<'_, T>,
        ticket: u32,
        operation: &mut O,
        items: Range<u32>,
    ) -> Result<(), Interrupted>;
}

/// A waiting operation as a repeated `try_`, so that it never commits to an empty ring.
#[inline(always)]
fn retry<T: Pod, K: TryKind, W: Warp, O: Operation<T>>(
    port: &mut Port<'_, T, K, W>,
    operation: &mut O,
    count: u32,
) -> Result<(), Interrupted> {
    let warp = port.warp;
    let mut reached = Ok(0);
    warp.wait(
        contended_pause_ns(warp),
        #[inline(always)]
        || {
            if let Ok(next) = reached {
                reached = K::try_transfer(port, operation, next..count);
            }
            let is_short = reached.is_ok_and(|next| next < count);
            if is_short && O::SINGLE {
                // Even the first polls of a crowd of short operations would keep the other side from the counters.
                warp.pause(u32::BITS, contended_pause_ns(warp));
            }
            !is_short
        },
    )?;
    reached.map(drop)
}

mod sealed {
    pub trait Sealed {}
}
