//! A run's device memory: setting it up for a launch, regathering after one, and growing it.

use super::{Options, Progress, pool::Pool};
use crate::launch::WARPS_PER_BLOCK;
use crate::memory::Block;
use crate::{AuditLog, Device, Error, Grid, Result};
use warpq_core::platform::Flags;
use warpq_core::scheduler::{Control, Geometry, Slot, Stack, Summary, Tallies, Workspace};

/// The default capacity for each warp: enough for the stacks of a typical tree search.
const PAGES_PER_WARP: usize = 8;
/// The ids that each of the audit's series has room for at first.
const FIRST_IDS: u64 = 1 << 16;

pub struct Storage {
    pub grid: Grid,
    geometry: Geometry,
    /// The [`Control`], the ring's slots, the [`Tallies`] and the reports.
    launch_state: Block,
    pool: Pool,
    pub audit: Option<AuditLog>,
    /// What the last launch ran short of.
    shortage: Flags,
}

/// A launch's [`Workspace`], and the lists that it points to.
pub struct Prepared {
    pub workspace: Workspace,
    _lists: Block,
}

impl Storage {
    /// Allocates for `grid`, and stores `len` seeds, which are `seeds` as bytes.
    pub fn new(
        device: &Device,
        grid: Grid,
        geometry: Geometry,
        seeds: &[u8],
        len: usize,
        options: &Options,
    ) -> Result<Self> {
        let (warps, page_len) = (grid.warps() as usize, device.info().shape.page as usize);
        let audit = options
            .audit
            .then(|| AuditLog::with_room(device, len as u64, FIRST_IDS))
            .transpose()?;
        let launch_state = Block::new(
            device,
            reports_offset(grid) + warps * geometry.report_bytes,
            1,
        )?;
        let reserve = warps * geometry.reserve_pages as usize;
        let seed_pages = len.div_ceil(page_len);
        let mut capacity = match options.capacity {
            Some(items) => items.div_ceil(page_len).max(seed_pages),
            None => usual_capacity(device, grid) + 2 * seed_pages,
        };
        if let Some(limit) = options.memory_limit {
            let others = launch_state.bytes() + audit.as_ref().map_or(0, AuditLog::bytes);
            let most =
                Pool::capacity_within(limit.saturating_sub(others), geometry.page_bytes, reserve);
            if most < seed_pages {
                return Err(Error::MemoryLimit {
                    limit,
                    progress: Progress {
                        queued: len as u64,
                        ..Progress::default()
                    },
                });
            }
            capacity = capacity.min(most);
        }
        let mut pool = Pool::new(device, geometry.page_bytes, capacity, reserve)?;
        pool.seed(seeds, len, page_len, warps)?;
        Ok(Self {
            grid,
            geometry,
            launch_state,
            pool,
            audit,
            shortage: Flags::default(),
        })
    }

    /// Whether any item is left.
    pub fn has_items(&self) -> bool {
        !self.pool.stacks.is_empty()
    }

    fn device(&self) -> &Device {
        self.launch_state.device()
    }

    fn bytes(&self) -> usize {
        self.launch_state.bytes()
            + self.pool.bytes()
            + self.audit.as_ref().map_or(0, AuditLog::bytes)
    }

    fn entries(&self, pages: usize) -> u64 {
        pages as u64 * u64::from(self.device().info().shape.page)
    }

    /// Frees or allocates what the next launch needs. At the limit it fails and keeps every item.
    pub fn make_room(&mut self, limit: Option<usize>, progress: &mut Progress) -> Result<()> {
        if self.shortage.has(Flags::GROW_LEDGER) {
            let (limit, spare) = self.limit_and_spare(limit)?;
            if !self
                .audit
                .as_mut()
                .map_or(Ok(true), |audit| audit.grow(spare))?
            {
                return Err(Error::MemoryLimit {
                    limit,
                    progress: *progress,
                });
            }
        }
        let (capacity, live) = (self.pool.capacity(), self.pool.live());
        // A sweep reads every link, so it waits until it frees more than it keeps.
        if self.pool.used() > capacity / 2 && self.pool.used() > 2 * live {
            self.pool.sweep()?;
        }
        let is_small = capacity < usual_capacity(self.device(), self.grid);
        if self.pool.used() > capacity
            || self.shortage.has(Flags::GROW) && (is_small || self.pool.used() > capacity / 2)
        {
            self.grow_pool(limit, progress)?;
        }
        self.shortage = Flags::default();
        Ok(())
    }

    fn grow_pool(&mut self, limit: Option<usize>, progress: &mut Progress) -> Result<()> {
        let (limit, spare) = self.limit_and_spare(limit)?;
        let reserve = self.grid.warps() as usize * self.geometry.reserve_pages as usize;
        let most = Pool::capacity_within(spare, self.geometry.page_bytes, reserve);
        let factor = if self.pool.bytes() < 1 << 28 { 4 } else { 2 };
        let capacity = (factor * self.pool.used().max(self.pool.capacity())).min(most);
        if capacity > self.pool.capacity() {
            self.pool.grow(capacity)?;
            progress.growths += 1;
            progress.memory = self.bytes();
        }
        // With less than an eighth to spare, launches would only stop again.
        let workable = self.pool.capacity() - self.pool.capacity() / 8;
        if self.pool.used() > workable && self.pool.live() <= workable {
            self.pool.sweep()?;
        }
        match self.pool.used() <= workable {
            true => Ok(()),
            false => Err(Error::MemoryLimit {
                limit,
                progress: *progress,
            }),
        }
    }

    /// The memory limit, and how much of it is not taken.
    fn limit_and_spare(&self, limit: Option<usize>) -> Result<(usize, usize)> {
        let quarters = if self.device().info().gpu.is_some() {
            3
        } else {
            2
        };
        let limit = match limit {
            Some(limit) => limit,
            None => (self.device().free_memory()? + self.bytes()) / 4 * quarters,
        };
        Ok((limit, limit.saturating_sub(self.bytes())))
    }

    /// Sets the memory up for a launch.
    pub fn prepare(&self) -> Result<Prepared> {
        let (pool, state) = (&self.pool, &self.launch_state);
        state.region().fill(0, reports_offset(self.grid))?;
        let mut lists: Vec<u32> = bytemuck::cast_slice(&pool.stacks).to_vec();
        lists.resize(lists.len().next_multiple_of(4), 0);
        let recycled_offset = size_of_val(lists.as_slice());
        lists.extend(&pool.recycled);
        let lists = Block::from_slice(self.device(), &lists)?;
        let workspace = Workspace {
            control: state.address(0),
            slots: state.address(size_of::<Control>()),
            tallies: state.address(tallies_offset(self.grid)),
            links: pool.links.address(0),
            pages: pool.pages.address(0),
            stacks: lists.address(0),
            recycled: lists.address(recycled_offset),
            slot_count: slot_count(self.grid) as u32,
            stack_count: pool.stacks.len() as u32,
            recycled_count: pool.recycled.len() as u32,
            fresh: pool.fresh as u32,
            budget: (pool.capacity() - pool.used()) as u32,
            eager_warps: self.device().info().processors * WARPS_PER_BLOCK,
        };
        Ok(Prepared {
            workspace,
            _lists: lists,
        })
    }

    /// Finds the items that a launch left, whatever stopped it. Passes each output to `merge`.
    pub fn regather(
        &mut self,
        flags: Flags,
        progress: &mut Progress,
        mut merge: impl FnMut(&[u8]),
    ) -> Result<()> {
        let state = self.launch_state.region();
        let tallies: Tallies<u32> = state.read_one(tallies_offset(self.grid))?;
        let reports: Vec<u8> = state.read(
            reports_offset(self.grid),
            tallies.reported as usize * self.geometry.report_bytes,
        )?;
        // A full slot counts as pending, so a finished launch has none.
        let slots = if flags.has(Flags::FINISHED) {
            0
        } else {
            slot_count(self.grid)
        };
        let ring: Vec<u8> = state.read(size_of::<Control>(), slots * size_of::<Slot>())?;

        progress.peak_queue = progress
            .peak_queue
            .max(self.entries(self.pool.live() + tallies.allocated as usize));
        self.pool.take(tallies.allocated as usize);
        let stacks = &mut self.pool.stacks;
        let unclaimed = stacks.split_off(stacks.len().min(tallies.adopted as usize));
        stacks.clear();
        for report in reports.chunks(self.geometry.report_bytes) {
            let (summary, output) = report.split_at(size_of::<Summary>());
            let summary: Summary = bytemuck::pod_read_unaligned(summary);
            progress.items += summary.items;
            stacks.extend((summary.stack.pages > 0).then_some(summary.stack));
            merge(output);
        }
        stacks.extend(
            ring.chunks(size_of::<Slot>())
                .filter_map(Slot::full_page)
                .map(Stack::of_page),
        );
        stacks.extend(unclaimed);

        self.shortage = flags;
        progress.launches += 1;
        progress.queued = self.entries(self.pool.live());
        progress.memory = self.bytes();
        Ok(())
    }
}

/// Room for the warps that can run at once, however many are launched.
fn usual_capacity(device: &Device, grid: Grid) -> usize {
    PAGES_PER_WARP * grid.warps().min(64 * device.info().processors) as usize
}

fn slot_count(grid: Grid) -> usize {
    grid.warps().next_power_of_two().max(2) as usize
}

fn tallies_offset(grid: Grid) -> usize {
    size_of::<Control>() + slot_count(grid) * size_of::<Slot>()
}

fn reports_offset(grid: Grid) -> usize {
    tallies_offset(grid) + size_of::<Tallies<u32>>()
}
