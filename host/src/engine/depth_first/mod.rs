//! The host's side of the depth-first scheduler.

mod pool;

use super::budget::Budget;
use super::grid::WARPS_PER_BLOCK;
use super::job::Job;
use super::storage::{Demand, Storage};
use super::{Grid, TaskDescription};
use crate::memory::{Block, Region};
use crate::{Device, Progress, Result};
use pool::Pool;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;
use warpq_core::platform::Flags;
use warpq_core::protocol::depth_first::{Control, Geometry, Link, Slot, Stack, Workspace};
use warpq_core::protocol::{self, Summary};

/// More warps on a multiprocessor hide no more latency, and only spread the work thinner.
const MAX_WARPS_PER_PROCESSOR: u32 = 32;
/// The default capacity for each warp: enough for the stacks of a typical tree search.
const PAGES_PER_WARP: usize = 8;
/// With enough seeds, each warp gets about this many batches of them or more.
const BATCHES_PER_WARP: u32 = 4;

#[derive(Clone)]
pub struct DepthFirstStorage {
    grid: Grid,
    geometry: Geometry,
    stored_bytes: usize,
    pool: Pool,
    /// The numbers of the seeds that no warp has claimed.
    seeds: Range<u32>,
    /// The next launch's stacks, then its recycled pages.
    lists: Option<Arc<Block>>,
    /// Whether the last launch ran out of pages.
    was_full: bool,
}

impl DepthFirstStorage {
    pub fn full_grid(device: &Device, task: &TaskDescription) -> Result<Grid> {
        let full = device.full_grid(&task.kernel, None)?;
        let max = device.info().processors * (MAX_WARPS_PER_PROCESSOR / full.warps_per_block);
        Ok(Grid {
            blocks: full.blocks.min(max),
            ..full
        })
    }

    pub fn new(
        Demand {
            device,
            task,
            options,
            job,
            max_grid,
            budget,
            ..
        }: Demand<'_>,
    ) -> Result<Self> {
        let shape = device.info().shape;
        let grid = match (options.blocks, job.size_hint) {
            (None, Some(items)) => max_grid.with_lanes(device, items.max(job.seeds.count.into())),
            _ => max_grid,
        };
        let geometry = Geometry::new(task.layout, shape);
        let reserve = grid.warps() as usize * geometry.reserve_pages as usize;
        let mut capacity = match options.capacity {
            Some(items) => items.div_ceil(shape.page as usize).max(1),
            None => usual_capacity(device, grid),
        };
        if budget.is_tight() {
            let allowance = budget.allowance(device, state_bytes(grid))?;
            capacity = capacity.min(Pool::capacity_within(
                allowance.spare,
                geometry.page_bytes,
                reserve,
            ));
            allowance.require(capacity > 0, job.progress_at_start())?;
        }
        Ok(Self {
            grid,
            geometry,
            stored_bytes: task.layout.stored_bytes,
            pool: Pool::new(device, geometry.page_bytes, capacity, reserve)?,
            seeds: 0..0,
            lists: None,
            was_full: false,
        })
    }

    fn device(&self) -> &Device {
        self.pool.pages.device()
    }

    fn entries(&self, pages: usize) -> u64 {
        pages as u64 * u64::from(self.device().info().shape.page)
    }

    /// The seeds that a warp claims at once: whole pages, which fit its deque.
    fn seed_batch(&self) -> u32 {
        let page = self.device().info().shape.page;
        let share = self.seeds.len() as u32 / (BATCHES_PER_WARP * self.grid.warps());
        share.clamp(page, self.geometry.max_len) / page * page
    }

    fn grow_pool(&mut self, budget: Budget, progress: &mut Progress) -> Result<()> {
        let allowance = budget.allowance(self.device(), self.bytes())?;
        let reserve = self.grid.warps() as usize * self.geometry.reserve_pages as usize;
        let max = Pool::capacity_within(allowance.spare, self.geometry.page_bytes, reserve);
        let factor = if self.pool.bytes() < 1 << 28 { 4 } else { 2 };
        let capacity = (factor * self.pool.used().max(self.pool.capacity())).min(max);
        if capacity > self.pool.capacity() {
            self.pool.grow(capacity)?;
            progress.growths += 1;
            progress.memory = budget.taken + self.bytes();
        }
        // With less than an eighth to spare, launches would only stop again.
        let workable = self.pool.capacity() - self.pool.capacity() / 8;
        if self.pool.used() > workable && self.pool.live() <= workable {
            self.pool.sweep()?;
        }
        allowance.require(self.pool.used() <= workable, *progress)
    }

    fn recycled_offset(&self) -> usize {
        size_of_val(self.pool.stacks.as_slice()).next_multiple_of(16)
    }

    /// Finds the stacks and seeds of a launch that stopped: those that it parked, left in the ring or never claimed.
    fn gather(&mut self, state: Region<'_>) -> Result<()> {
        let counters: Vec<u32> = state.read(0, offset_of!(Control, parked) / 4 + 1)?;
        let [claims, parked] = [offset_of!(Control, claims), offset_of!(Control, parked)]
            .map(|offset| counters[offset / 4] as usize);
        let slots = slot_count(self.grid);
        let mut stacks: Vec<Stack> = state.read(Workspace::parked_offset(slots), parked)?;
        let ring = state.read(size_of::<Control>(), slots as usize)?;
        stacks.extend(
            ring.into_iter()
                .filter_map(Slot::full_page)
                .map(Stack::of_page),
        );
        stacks.extend(self.pool.stacks.iter().skip(claims));
        let claimed_seeds =
            claims.saturating_sub(self.pool.stacks.len()) * self.seed_batch() as usize;
        self.seeds.start += claimed_seeds.min(self.seeds.len()) as u32;
        self.pool.stacks = stacks;
        Ok(())
    }
}

impl Storage for DepthFirstStorage {
    fn grid(&self) -> Grid {
        self.grid
    }

    fn state_bytes(&self) -> usize {
        state_bytes(self.grid)
    }

    fn bytes(&self) -> usize {
        self.state_bytes() + self.pool.bytes()
    }

    fn start(&mut self, job: &Job) {
        self.pool.clear();
        (self.seeds, self.was_full) = (0..job.seeds.count, false);
    }

    fn has_work(&self) -> bool {
        !self.pool.stacks.is_empty() || !self.seeds.is_empty()
    }

    fn make_room(&mut self, budget: Budget, progress: &mut Progress) -> Result<()> {
        let (capacity, live) = (self.pool.capacity(), self.pool.live());
        // A sweep reads every link, so it waits until it frees more than it keeps.
        if self.pool.used() > capacity / 2 && self.pool.used() > 2 * live {
            self.pool.sweep()?;
        }
        let is_small =
            capacity < usual_capacity(self.device(), self.grid) || self.pool.used() > capacity / 2;
        if self.pool.used() > capacity || self.was_full && is_small {
            self.grow_pool(budget, progress)?;
        }
        self.was_full = false;
        let mut lists: Vec<u32> = bytemuck::cast_slice(&self.pool.stacks).to_vec();
        lists.resize(self.recycled_offset() / size_of::<u32>(), 0);
        lists.extend(&self.pool.recycled);
        if !lists.is_empty() {
            self.lists = Some(Block::from_slice(self.device(), &lists)?.into());
        }
        Ok(())
    }

    fn workspace(&self, state: Region<'_>, _: bool) -> protocol::Workspace {
        let (pool, seed_batch) = (&self.pool, self.seed_batch());
        let lists: *const u8 = self
            .lists
            .as_ref()
            .map_or(std::ptr::null(), |lists| lists.address(0));
        let depth_first = Workspace {
            control: state.address(),
            links: pool.links.address(0),
            pages: pool.pages.address(0),
            stacks: lists.cast(),
            recycled: lists.wrapping_add(self.recycled_offset()).cast(),
            slot_count: slot_count(self.grid),
            stack_count: pool.stacks.len() as u32,
            claim_count: pool.stacks.len() as u32 + (self.seeds.len() as u32).div_ceil(seed_batch),
            next_seed: self.seeds.start,
            seed_batch,
            recycled_count: pool.recycled.len() as u32,
            fresh: pool.fresh as u32,
            budget: (pool.capacity() - pool.used()) as u32,
            primary_warps: self.device().info().processors * WARPS_PER_BLOCK,
        };
        protocol::Workspace { depth_first }
    }

    fn collect(
        &mut self,
        state: Region<'_>,
        flags: Flags,
        summary: Summary,
        progress: &mut Progress,
    ) -> Result<()> {
        let allocated = summary.peak as usize;
        progress.peak_queue = progress
            .peak_queue
            .max(self.entries(self.pool.live() + allocated));
        if flags.has(Flags::FINISHED) {
            self.pool.clear();
            self.seeds = 0..0;
        } else {
            self.gather(state)?;
            self.pool.take(allocated);
        }
        self.was_full = flags.has(Flags::GROW);
        progress.queued = self.entries(self.pool.live()) + self.seeds.len() as u64;
        Ok(())
    }

    fn waiting_items(&self) -> Result<Region<'_>> {
        let Some(page) = self.pool.stacks.first().map(|stack| stack.top as usize) else {
            return Ok(self.pool.pages.region().part(0, 0));
        };
        let link: Link = self.pool.links.region().read(page * size_of::<Link>(), 1)?[0];
        Ok(self.pool.pages.region().part(
            page * self.geometry.page_bytes,
            link.len as usize * self.stored_bytes,
        ))
    }

    fn share(&self) -> Box<dyn Storage> {
        Box::new(self.clone())
    }
}

/// Room for the warps that can run at once, however many are launched.
fn usual_capacity(device: &Device, grid: Grid) -> usize {
    PAGES_PER_WARP * grid.warps().min(64 * device.info().processors) as usize
}

fn slot_count(grid: Grid) -> u32 {
    grid.warps().next_power_of_two().max(2)
}

fn state_bytes(grid: Grid) -> usize {
    Workspace::parked_offset(slot_count(grid)) + grid.warps() as usize * size_of::<Stack>()
}
