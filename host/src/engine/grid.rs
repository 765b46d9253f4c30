//! The size of a launch.

use super::KernelDescription;
use crate::backend::Backend;
use crate::{Device, Error, Result};

/// One warp for each of a multiprocessor's schedulers.
pub const WARPS_PER_BLOCK: u32 = 4;
/// The most warps in a launch.
pub const MAX_WARPS: u32 = 1 << 20;

/// The size of a launch. On the CPU a block is one warp, and a warp one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The blocks.
    pub blocks: u32,
    /// The warps in each.
    pub warps_per_block: u32,
}

impl Grid {
    /// The warps in all.
    pub fn warps(self) -> u32 {
        self.blocks * self.warps_per_block
    }

    /// This full grid of `kernel` with `blocks`, if given and possible.
    pub(crate) fn resized(self, kernel: &KernelDescription, blocks: Option<u32>) -> Result<Self> {
        let (blocks, max) = (
            blocks.unwrap_or(self.blocks),
            MAX_WARPS / self.warps_per_block,
        );
        if !(1..=max).contains(&blocks) {
            Err(Error::Invalid(format!(
                "a launch has 1 to {max} blocks, not {blocks}"
            )))
        } else if kernel.is_cooperative && blocks > self.blocks {
            Err(Error::Invalid(format!(
                "this kernel's blocks must all run at once, and only {} of the {blocks} fit; ask for fewer",
                self.blocks
            )))
        } else {
            Ok(Self { blocks, ..self })
        }
    }

    /// The smallest part of this grid that has so many `lanes` on `device`, or all of it.
    pub(crate) fn with_lanes(self, device: &Device, lanes: u64) -> Self {
        let blocks = lanes.div_ceil((self.warps_per_block * device.info().shape.lanes).into());
        Self {
            blocks: blocks.clamp(1, self.blocks.into()) as u32,
            ..self
        }
    }
}

impl Device {
    /// The largest grid of `kernel` whose blocks all run at once. This loads the kernel.
    pub(crate) fn full_grid(
        &self,
        kernel: &KernelDescription,
        warps_per_block: Option<u32>,
    ) -> Result<Grid> {
        let processors = self.info().processors;
        let gpu = match self.backend() {
            Backend::Gpu(gpu) => gpu,
            Backend::Host(host) => {
                return Ok(Grid {
                    blocks: processors,
                    warps_per_block: host.warps_per_block(),
                });
            }
        };
        // Loading a module may wait for a running kernel.
        let _turn = self.turn();
        let function = gpu.function(kernel)?;
        let warps_per_block = warps_per_block.unwrap_or(WARPS_PER_BLOCK.min(function.max_warps));
        if !(1..=function.max_warps).contains(&warps_per_block) {
            let (entry, max) = (kernel.ptx.entry, function.max_warps);
            return Err(Error::Invalid(format!(
                "a block of `{entry}` has 1 to {max} warps, not {warps_per_block}"
            )));
        }
        Ok(Grid {
            blocks: processors * function.occupancy(warps_per_block),
            warps_per_block,
        })
    }
}
