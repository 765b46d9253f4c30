//! The ticket ring.

use super::operation::Operation;
use super::{Grain, Guard, Kind, PerItem, Port, sealed::Sealed};
use crate::platform::{Interrupted, Warp};
use bytemuck::Pod;
use core::marker::PhantomData;

/// The fastest FIFO queue. A warp takes its tickets with one fetch-add, and waits at their slots.
///
/// A wait ends only by success or when the launch stops; [`Warp::stop`] closes the queue in that
/// way. For `try_` forms use [`TryFifo`](super::TryFifo).
#[derive(Clone, Copy, Debug)]
pub struct Fifo<G = PerItem>(PhantomData<G>);

impl<G> Sealed for Fifo<G> {}

impl<G: Grain> Kind for Fifo<G> {
    const NAME: &'static str = "fifo";
    const GUARD: Guard = G::GUARD;

    #[inline(always)]
    fn transfer<T: Pod, W: Warp, O: Operation<T>>(
        port: &mut Port<'_, T, Self, W>,
        operation: &mut O,
        count: u32,
    ) -> Result<(), Interrupted> {
        let (warp, ring) = (port.warp, port.queue.ring(0));
        for piece in O::pieces(0..count, ring.longest_reservation(G::GUARD)) {
            let counter = ring.counters.of(O::SIDE);
            let ticket = warp.by_leader(|| warp.fetch_add(counter, piece.end - piece.start));
            G::exchange(warp, ring, ticket, operation, piece)?;
        }
        Ok(())
    }
}
