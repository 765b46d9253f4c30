//! The memory that a task's or kernel's fields point to.

use crate::owned_queue::Contents;
use crate::{Device, Error, Result};
use warpq_core::param::{Borrowed, DeviceId, Param};
use warpq_core::queue::RawQueue;

/// What a launch has to know of that memory, all of which is on its device.
#[derive(Default)]
pub struct Borrows {
    queues: Vec<RawQueue>,
    /// Whether any of it is used and freed on another stream.
    has_other_stream: bool,
    /// Whether any of it is unified memory.
    has_unified: bool,
}

impl Borrows {
    /// Those of `fields`, unless any is of another device.
    pub fn of(device: &Device, fields: &impl Param) -> Result<Self> {
        let (mut borrows, mut result) = (Self::default(), Ok(()));
        fields.visit(&mut |borrowed| {
            let id = match borrowed {
                Borrowed::Buffer(id) => id,
                Borrowed::Queue(queue) => borrows.queues.push_mut(queue).device_id,
            };
            if result.is_ok() {
                result = borrows.add(device, id);
            }
        });
        result.map(|()| borrows)
    }

    /// Adds a view with this `id`, unless it is of another device.
    pub fn add(&mut self, device: &Device, id: DeviceId) -> Result<()> {
        self.has_other_stream |= id == id.of_other_stream();
        self.has_unified |= id == id.of_unified_memory();
        let [device_bits, own] =
            [id, device.id()].map(|id| id.of_other_stream().of_unified_memory());
        match device_bits == own {
            true => Ok(()),
            false => Err(Error::WrongDevice(device.to_string())),
        }
    }

    /// Fails if the host has to act between two launches.
    pub fn check_can_enqueue(&self) -> Result<()> {
        self.queues.is_empty().then_some(()).ok_or_else(|| {
            Error::Invalid("a kernel with a raw queue cannot be enqueued, as the host must repair the queue after a stop; launch it".into())
        })
    }

    /// Keeps the memory's owners from using or freeing it under a launch that has just been enqueued, even if the
    /// run is then forgotten. Other streams are made to wait. For unified memory the host has to.
    pub fn protect(&self, device: &Device) -> Result<()> {
        match device.backend().gpu() {
            Some(gpu) if self.has_unified => gpu.memory.wait(),
            Some(gpu) if self.has_other_stream => gpu.hold_lenders(),
            _ => Ok(()),
        }
    }

    /// Rebuilds the queues of a stopped launch, whose warps may have left tickets unused.
    ///
    /// # Safety
    /// The views are still alive, and this thread has the device's turn.
    pub unsafe fn repair_queues(&self, device: &Device) -> Result<()> {
        self.queues.iter().try_for_each(|queue| {
            // SAFETY: the caller's promise.
            let contents = unsafe { Contents::new(device, *queue) };
            let (len, items) = contents.read()?;
            contents.write(len, &items, 0)
        })
    }
}

// SAFETY: the queues' addresses are used only through their device.
unsafe impl Send for Borrows {}
// SAFETY: as for `Send`.
unsafe impl Sync for Borrows {}
