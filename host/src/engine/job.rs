//! What differs between two uses of a run: the task's fields and the seeds.

use super::TaskDescription;
use super::budget::Budget;
use crate::borrows::Borrows;
use crate::cancel::Deadline;
use crate::memory::Block;
use crate::{Device, Error, Progress, PullCosts, Result};
use std::mem::MaybeUninit;
use warpq_core::Atomics;
use warpq_core::param::DeviceId;
use warpq_core::protocol::{SeedForm, Seeds};

/// The bytes of seeds that are uploaded between two checks of the deadline: about a millisecond's worth.
const UPLOAD_BYTES: usize = 8 << 20;

/// A task's fields, and what the host has asked of them.
pub struct TaskFields<'a> {
    pub bytes: &'a [MaybeUninit<u8>],
    pub borrows: Borrows,
    pub size_hint: Option<u64>,
    pub pull_costs: PullCosts,
}

/// Seeds, as the caller has them.
#[derive(Clone, Copy, Debug)]
pub struct SeedSource<'a> {
    pub form: SeedForm,
    pub first_index: u32,
    pub count: u64,
    /// Whether the field that counts up would pass its range.
    pub overflows: bool,
    /// The items on the host.
    pub host_items: &'a [u8],
    /// Or else their address on a device.
    pub device_items: Option<(*const u8, DeviceId)>,
}

impl SeedSource<'_> {
    /// Fails unless a run on `device` can take them. Adds their memory to the `borrows`.
    pub(crate) fn check(&self, device: &Device, borrows: &mut Borrows) -> Result<()> {
        if self.count > u32::MAX.into() {
            return Err(Error::Invalid(format!(
                "a run has at most {} seeds, not {}; spawn ranges for more",
                u32::MAX,
                self.count
            )));
        }
        if self.overflows {
            return Err(Error::Invalid(
                "the first field of these numbered seeds would pass `u32::MAX`".into(),
            ));
        }
        self.device_items
            .map_or(Ok(()), |(_, id)| borrows.add(device, id))
    }
}

/// One set of fields and seeds. It is kept for as long as a launch of it may have to be resumed.
#[derive(Default)]
pub struct Job<'a> {
    /// Later jobs of a run have higher numbers.
    pub serial: u32,
    /// The kernel's arguments. The task's fields are filled in.
    pub arguments: Vec<MaybeUninit<u8>>,
    pub borrows: Borrows,
    pub size_hint: Option<u64>,
    pub pull_costs: PullCosts,
    pub seeds: Seeds,
    /// The device's copy of the host's seeds, unless they are inline.
    seed_block: Option<Block>,
    /// How many of the last bytes of those seeds are not on the device yet.
    bytes_to_upload: usize,
    /// Whether a CUDA Graph may launch it at any time.
    pub is_captured: bool,
    /// The words of the outcome with which it was last enqueued. Its resumed launches write there too.
    pub outcome: Option<Atomics<'a, u32>>,
    /// Whether the time limit with which it was last enqueued is the user's timeout, and not a watchdog's slice.
    pub has_timeout: bool,
}

// SAFETY: the seeds' address is used only through their device.
unsafe impl Send for Job<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job<'_> {}

impl Job<'_> {
    /// Gives it other fields and checked seeds, and keeps its memory for them. [`Job::upload_seeds`] must follow.
    pub fn assign(
        &mut self,
        serial: u32,
        task: &TaskDescription,
        fields: TaskFields<'_>,
        source: SeedSource<'_>,
    ) {
        let count = source.count as u32;
        let mut seeds = Seeds {
            form: source.form,
            first_index: source.first_index,
            count,
            ..Seeds::default()
        };
        let host_bytes = source.host_items.len();
        let is_inline = host_bytes <= Seeds::inline_capacity(task.item_bytes) * task.item_bytes;
        if let Some((address, _)) = source.device_items {
            seeds.items = address;
        } else if is_inline {
            let item_bytes = task.item_bytes.max(1);
            let places = bytemuck::bytes_of_mut(&mut seeds.inline)
                .chunks_mut(item_bytes.next_multiple_of(4));
            for (place, item) in places.zip(source.host_items.chunks(item_bytes)) {
                place[..item_bytes].copy_from_slice(item);
            }
        }
        self.arguments
            .resize(task.kernel.argument_bytes, MaybeUninit::zeroed());
        self.arguments[task.fields_offset..][..fields.bytes.len()].copy_from_slice(fields.bytes);
        (self.borrows, self.size_hint, self.pull_costs) =
            (fields.borrows, fields.size_hint, fields.pull_costs);
        (self.seeds, self.bytes_to_upload) = (seeds, if is_inline { 0 } else { host_bytes });
        (self.serial, self.outcome) = (serial, None);
    }

    pub fn has_seeds_to_upload(&self) -> bool {
        self.bytes_to_upload > 0
    }

    /// Uploads what is left of the `host_items`, or a part of that if the `deadline` passes.
    pub fn upload_seeds(
        &mut self,
        device: &Device,
        host_items: &[u8],
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<()> {
        if !self.has_seeds_to_upload() {
            return Ok(());
        }
        let block = match self
            .seed_block
            .take()
            .filter(|block| block.bytes() >= host_items.len())
        {
            Some(block) => block,
            None if budget.is_tight() => {
                let allowance = budget.allowance(device, 0)?;
                allowance.require(
                    host_items.len() <= allowance.spare,
                    self.progress_at_start(),
                )?;
                Block::new(device, host_items.len(), 1)?
            }
            None => Block::new(device, host_items.len(), 1)?,
        };
        self.seeds.items = block.address(0);
        let region = self.seed_block.insert(block).region();
        loop {
            let (start, bytes) = (
                host_items.len() - self.bytes_to_upload,
                self.bytes_to_upload.min(UPLOAD_BYTES),
            );
            region.write(start, &host_items[start..][..bytes])?;
            self.bytes_to_upload -= bytes;
            if self.bytes_to_upload == 0 || deadline.check().is_err() {
                return Ok(());
            }
        }
    }

    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.seed_block.as_ref().map_or(0, Block::bytes)
    }

    pub fn progress_at_start(&self) -> Progress {
        Progress {
            queued: self.seeds.count.into(),
            ..Progress::default()
        }
    }
}
