//! The host's side of a raw queue.

mod contents;

pub(crate) use contents::Contents;

use crate::memory::Block;
use crate::{Device, Error, Result};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use warpq_core::queue::{Kind, Layout, QueueView, RawQueue};

/// A bounded queue of `T` in a device's memory, of one of the [kinds](crate::queue).
///
/// ```
/// use warpq::{Device, Queue, queue::Fifo};
///
/// let mut queue = Queue::<u32, Fifo>::new(&Device::cpu(), 4)?;
/// queue.fill(&[1, 2, 3])?;
/// assert_eq!(queue.drain()?, [1, 2, 3]);
/// # Ok::<(), warpq::Error>(())
/// ```
pub struct Queue<T, K> {
    layout: Layout,
    /// The counters, then the turn words: what is zero in an empty queue.
    state: Block,
    items: Block,
    types: PhantomData<(T, K)>,
}

impl<T, K: Kind> fmt::Debug for Queue<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("kind", &K::NAME)
            .field("capacity", &self.layout.capacity())
            .finish()
    }
}

impl<T: Pod, K: Kind> Queue<T, K> {
    /// Makes an empty queue for at least `capacity` items, up to 2<sup>30</sup>.
    pub fn new(device: &Device, capacity: usize) -> Result<Self> {
        let info = device.info();
        let layout =
            Layout::new::<T, K>(capacity, info.shape, info.processors).ok_or_else(|| {
                Error::Invalid(format!(
                    "a queue holds at most {} items, not {capacity}",
                    Layout::MAX_CAPACITY
                ))
            })?;
        let [counters, turns, items] = contents::array_bytes(layout);
        Ok(Self {
            layout,
            state: Block::zeroed(device, counters + turns, 1)?,
            items: Block::new(device, items, 1)?,
            types: PhantomData,
        })
    }

    /// The items that it holds when full: a power of two.
    pub fn capacity(&self) -> usize {
        self.layout.capacity()
    }

    /// Lends it to kernels.
    pub fn view(&mut self) -> QueueView<'_, T, K> {
        // SAFETY: the layout is for these types, launches leave it at rest, and it is borrowed.
        unsafe { QueueView::from_raw(self.raw()) }
    }

    /// Empties it.
    pub fn clear(&mut self) -> Result<()> {
        self.state.region().fill(0, self.state.bytes())
    }

    /// Replaces its contents with `items`, the first at the front. If they do not fit it is unchanged.
    pub fn fill(&mut self, items: &[T]) -> Result<()> {
        self.fill_from_ticket(items, 0)
    }

    /// As [`Queue::fill`], with its counters starting at `ticket`. This is for testing their wrap.
    #[doc(hidden)]
    pub fn fill_from_ticket(&mut self, items: &[T], ticket: u32) -> Result<()> {
        if items.len() > self.capacity() {
            return Err(Error::Invalid(format!(
                "{} items do not fit a queue of {}",
                items.len(),
                self.capacity()
            )));
        }
        self.contents()
            .write(items.len(), bytemuck::cast_slice(items), ticket)
    }

    /// The number of items in it.
    pub fn count(&mut self) -> Result<usize> {
        self.contents().count()
    }

    /// Removes all its items, and returns them: front first, if its kind has an order.
    pub fn drain(&mut self) -> Result<Vec<T>> {
        let (len, bytes) = self.contents().read()?;
        let mut items = bytemuck::zeroed_vec(len);
        bytemuck::cast_slice_mut(&mut items).copy_from_slice(&bytes);
        self.clear()?;
        Ok(items)
    }

    fn raw(&self) -> RawQueue {
        let [counter_bytes, ..] = contents::array_bytes(self.layout);
        RawQueue {
            counters: self.state.address(0),
            turns: self.state.address(counter_bytes),
            items: self.items.address(0),
            layout: self.layout,
            device_id: self.state.device().id(),
        }
    }

    fn contents(&mut self) -> Contents<'_> {
        // SAFETY: the exclusive borrow keeps it alive and rules out a launch.
        unsafe { Contents::new(self.state.device(), self.raw()) }
    }
}
