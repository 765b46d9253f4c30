//! The host's side of the persistent scheduler.

mod pool;
mod storage;

use super::Options;
use super::job::{Job, Slice};
use super::records::Records;
use crate::{Device, Grid, Result};
use storage::TaskStorage;
use warpq_core::Output;
use warpq_core::audit::{Audited, Tagged};
use warpq_core::kernel::CompiledTask;
use warpq_core::platform::Flags;
use warpq_core::scheduler::{Geometry, Scheduler};

/// More warps on a multiprocessor hide no more latency, and only spread the work thinner.
const MOST_WARPS_PER_PROCESSOR: u32 = 32;

impl<T: CompiledTask> Job for T {
    type Item = T::Item;
    type Output = T::Output;
    type Storage = TaskStorage;
    const COUNTS_RETRIES: bool = true;

    fn grid(device: &Device, options: &Options) -> Result<Grid> {
        let full = match options.is_instrumented() {
            true => device.full_grid::<Scheduler<Audited<'_, T>>>(T::audited(), None)?,
            false => device.full_grid::<Scheduler<T>>(T::plain(), None)?,
        };
        let most = device.info().processors * (MOST_WARPS_PER_PROCESSOR / full.warps_per_block);
        Grid {
            blocks: full.blocks.min(most),
            ..full
        }
        .resized(options.blocks)
    }

    fn store(&self, device: &Device, seeds: &[T::Item], options: &Options) -> Result<TaskStorage> {
        let (shape, grid) = (device.info().shape, Self::grid(device, options)?);
        let store =
            |geometry, bytes| TaskStorage::new(device, grid, geometry, bytes, seeds.len(), options);
        if options.is_instrumented() {
            let tagged: Vec<_> = (0..)
                .zip(seeds)
                .map(|(id, seed)| Tagged::new(id, *seed))
                .collect();
            store(
                Geometry::of::<Audited<'_, T>>(shape),
                bytemuck::cast_slice(&tagged),
            )
        } else {
            store(Geometry::of::<T>(shape), bytemuck::cast_slice(seeds))
        }
    }

    fn launch(self, storage: &mut TaskStorage, slice: Slice<'_, T::Output>) -> Result<Flags> {
        let (workspace, grid, limits) = (
            storage.set_out(slice.state),
            storage.grid,
            (slice.patience, Some(slice.length)),
        );
        let state = slice.state;
        // SAFETY: the workspace is laid out for this task and grid, and the run has checked the views.
        let receipt = unsafe {
            match storage.records.as_mut().map(Records::lend) {
                Some(instruments) => state.launch(
                    &[Scheduler::new(
                        workspace,
                        Audited {
                            instruments,
                            task: self,
                        },
                    )],
                    T::audited(),
                    grid,
                    limits,
                )?,
                None => {
                    state.launch(&[Scheduler::new(workspace, self)], T::plain(), grid, limits)?
                }
            }
        };
        storage.regather(state, &receipt, slice.progress, |bytes| {
            *slice.output = slice.output.merge(bytemuck::pod_read_unaligned(
                &bytes[..size_of::<T::Output>()],
            ));
        })?;
        Ok(receipt.flags)
    }
}
