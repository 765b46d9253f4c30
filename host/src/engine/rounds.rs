//! The host's side of the scheduler that runs in rounds.
//!
//! A frontier needs slack for every block. So that memory follows the waiting items, a run starts on a small grid,
//! and its grid grows along with its frontiers.

use super::budget::Budget;
use super::job::Job;
use super::storage::{Demand, Storage};
use super::{Grid, TaskDescription};
use crate::memory::{Block, Region};
use crate::{Device, Error, Progress, PullCosts, Result};
use std::mem::offset_of;
use std::sync::Arc;
use warpq_core::platform::Flags;
use warpq_core::protocol::rounds::{Control, FRONTIERS, Geometry, Status, Workspace};
use warpq_core::protocol::{self, Summary, TaskLayout};

/// The warps with which a run of unknown size starts.
const FIRST_WARPS: u64 = 128;
/// A grid grows to this many lanes for each waiting index.
const LANES_PER_INDEX: u64 = 8;
/// A run with a size hint starts with a lane for this many items.
const ITEMS_PER_LANE: u64 = 8;
/// The default room in a frontier, beyond the slack, for each lane.
const ENTRIES_PER_LANE: usize = 32;
/// The least default room: of a run that starts small, and of any other.
const MIN_ENTRIES: [usize; 2] = [1 << 12, 1 << 16];
/// Positions are 32 bits, with room to count past the end.
const MAX_ENTRIES: usize = 1 << 31;

/// The items, the spans and the offsets of all frontiers.
struct Frontiers {
    arrays: [Block; 3],
    layout: TaskLayout,
    capacity: usize,
}

impl Frontiers {
    fn element_bytes(layout: TaskLayout) -> [usize; 3] {
        let span_bytes = layout.span_bytes() as usize;
        [layout.stored_bytes, span_bytes, span_bytes / 2]
    }

    /// The largest capacity that takes at most `bytes`.
    fn capacity_within(bytes: usize, layout: TaskLayout) -> usize {
        let entry_bytes = Self::element_bytes(layout).iter().sum::<usize>().max(1);
        (bytes / FRONTIERS / entry_bytes).min(MAX_ENTRIES) / 16 * 16
    }

    fn new(device: &Device, layout: TaskLayout, capacity: usize) -> Result<Self> {
        let capacity = capacity.min(MAX_ENTRIES).next_multiple_of(16);
        let [items, spans, offsets] = Self::element_bytes(layout)
            .map(|bytes| Block::new(device, FRONTIERS * capacity, bytes));
        Ok(Self {
            arrays: [items?, spans?, offsets?],
            layout,
            capacity,
        })
    }

    /// The first `entries` of the frontier with this `number`, in the array at `index`.
    fn part(&self, index: usize, number: u32, entries: u32) -> Region<'_> {
        let bytes = Self::element_bytes(self.layout)[index];
        self.arrays[index].region().part(
            number as usize * self.capacity * bytes,
            entries as usize * bytes,
        )
    }

    /// Larger frontiers with the entries that `status` describes.
    fn grown(&self, capacity: usize, status: Status) -> Result<Self> {
        let grown = Self::new(self.arrays[0].device(), self.layout, capacity)?;
        for (number, entries) in [
            (status.frontier, status.entries),
            (status.side, status.deferred.entries),
        ] {
            for index in 0..self.arrays.len() {
                let from = self.part(index, number, entries);
                grown
                    .part(index, number, entries)
                    .copy_from(0, from, 0, from.bytes())?;
            }
        }
        Ok(grown)
    }
}

#[derive(Clone)]
pub struct RoundsStorage {
    grid: Grid,
    max_grid: Grid,
    slack_per_block: usize,
    frontiers: Arc<Frontiers>,
    status: Status,
    seeds: u32,
    size_hint: u64,
    pull_costs: PullCosts,
}

impl RoundsStorage {
    pub fn full_grid(device: &Device, task: &TaskDescription) -> Result<Grid> {
        let warps_per_block = Geometry::new(task.layout, device.info().shape).warps_per_block;
        let full = device.full_grid(&task.kernel, Some(warps_per_block))?;
        assert!(
            full.warps_per_block <= warps_per_block,
            "a model's blocks are too large for rounds"
        );
        Ok(full)
    }

    pub fn new(
        Demand {
            device,
            task,
            options,
            job,
            max_grid,
            can_grow,
            budget,
        }: Demand<'_>,
    ) -> Result<Self> {
        let (shape, starts_small) = (device.info().shape, can_grow && job.size_hint.is_none());
        let mut grid = match (options.blocks, job.size_hint) {
            (None, Some(items)) => max_grid.with_lanes(device, items / ITEMS_PER_LANE),
            (None, None) if starts_small => max_grid.with_lanes(
                device,
                (FIRST_WARPS * u64::from(shape.lanes)).max(job.seeds.count.into()),
            ),
            _ => max_grid,
        };
        let slack_per_block = Geometry::new(task.layout, shape).slack_per_block as usize;
        let usual = MIN_ENTRIES[usize::from(!starts_small)]
            .max(ENTRIES_PER_LANE * (grid.warps() * shape.lanes) as usize);
        let room = options.capacity.unwrap_or(usual).max(16);
        let mut capacity = room.saturating_add(grid.blocks as usize * slack_per_block);
        if budget.is_tight() {
            let allowance = budget.allowance(device, size_of::<Control>())?;
            capacity = capacity.min(Frontiers::capacity_within(allowance.spare, task.layout));
            if options.blocks.is_none() {
                grid.blocks =
                    (capacity / 2 / slack_per_block).clamp(1, grid.blocks as usize) as u32;
            }
            allowance.require(
                capacity >= grid.blocks as usize * slack_per_block + 16,
                job.progress_at_start(),
            )?;
        }
        Ok(Self {
            grid,
            max_grid,
            slack_per_block,
            frontiers: Frontiers::new(device, task.layout, capacity)?.into(),
            status: Status::at_start(),
            seeds: 0,
            size_hint: 0,
            pull_costs: PullCosts::default(),
        })
    }

    fn device(&self) -> &Device {
        self.frontiers.arrays[0].device()
    }

    /// The most waiting indices for which the grid is large enough.
    fn max_waiting(&self) -> u64 {
        let lanes = self.grid.warps() * self.device().info().shape.lanes;
        if self.grid == self.max_grid {
            u64::MAX
        } else {
            self.size_hint.max(lanes.into())
        }
    }
}

impl Storage for RoundsStorage {
    fn grid(&self) -> Grid {
        self.grid
    }

    fn state_bytes(&self) -> usize {
        size_of::<Control>()
    }

    fn bytes(&self) -> usize {
        self.state_bytes()
            + self
                .frontiers
                .arrays
                .iter()
                .map(Block::bytes)
                .sum::<usize>()
    }

    fn start(&mut self, job: &Job) {
        (self.status, self.seeds) = (Status::at_start(), job.seeds.count);
        (self.size_hint, self.pull_costs) = (job.size_hint.unwrap_or(0), job.pull_costs);
    }

    fn has_work(&self) -> bool {
        self.status.has_work(self.seeds)
    }

    fn make_room(&mut self, budget: Budget, progress: &mut Progress) -> Result<()> {
        let (device, status, capacity) = (self.device(), self.status, self.frontiers.capacity);
        let mut grid = match status.waiting > self.max_waiting() {
            true => self
                .max_grid
                .with_lanes(device, status.waiting.saturating_mul(LANES_PER_INDEX)),
            false => self.grid,
        };
        let slack_per_block = self.slack_per_block;
        let with_room = |grid: Grid, factor: usize| {
            grid.blocks as usize * slack_per_block + factor * status.room_needed() as usize
        };
        if capacity <= with_room(grid, 1) {
            let allowance = budget.allowance(device, self.bytes())?;
            let max = Frontiers::capacity_within(allowance.spare, self.frontiers.layout);
            if max <= with_room(grid, 1) {
                // The run goes on, more slowly, on the grid that it has.
                (grid, self.max_grid) = (self.grid, self.grid);
            }
            if capacity <= with_room(grid, 1) {
                allowance.require(max > with_room(grid, 1), *progress)?;
                self.frontiers = self
                    .frontiers
                    .grown((with_room(grid, 4) + 16).min(max), status)?
                    .into();
                progress.growths += 1;
            }
        }
        self.grid = grid;
        Ok(())
    }

    fn workspace(&self, state: Region<'_>, can_grow: bool) -> protocol::Workspace {
        let [items, spans, offsets] = &self.frontiers.arrays;
        let rounds = Workspace {
            control: state.address(),
            items: items.address(0),
            spans: spans.address(0),
            offsets: offsets.address(0),
            earlier: self.status,
            pull_costs: self.pull_costs,
            max_waiting: if can_grow {
                self.max_waiting()
            } else {
                u64::MAX
            },
            capacity: self.frontiers.capacity as u32,
        };
        protocol::Workspace { rounds }
    }

    fn collect(
        &mut self,
        state: Region<'_>,
        flags: Flags,
        summary: Summary,
        progress: &mut Progress,
    ) -> Result<()> {
        (self.status, self.seeds) = match flags.has(Flags::FINISHED) {
            true => (Status::at_start(), 0),
            false => (state.read(offset_of!(Control, status), 1)?[0], self.seeds),
        };
        let Status {
            entries,
            deferred,
            next_seed,
            ..
        } = self.status;
        if entries as usize > self.frontiers.capacity {
            return Err(Error::Invalid(
                "`Pull::end` spawned more ranges than `Pull::step` had counted".into(),
            ));
        }
        progress.queued = [entries, deferred.entries, self.seeds - next_seed]
            .map(u64::from)
            .iter()
            .sum();
        (progress.peak_queue, progress.rounds) = (summary.peak.into(), summary.rounds);
        Ok(())
    }

    fn waiting_items(&self) -> Result<Region<'_>> {
        Ok(self
            .frontiers
            .part(0, self.status.frontier, self.status.entries))
    }

    fn share(&self) -> Box<dyn Storage> {
        Box::new(self.clone())
    }
}
