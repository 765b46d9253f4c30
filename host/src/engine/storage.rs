//! What the engine needs of a scheduler, and which scheduler each order takes.

use super::budget::Budget;
use super::depth_first::DepthFirstStorage;
use super::job::Job;
use super::rounds::RoundsStorage;
use super::{Grid, TaskDescription};
use crate::memory::Region;
use crate::run::FixedOptions;
use crate::{Device, Progress, Result};
use warpq_core::Order;
use warpq_core::platform::Flags;
use warpq_core::protocol::{Summary, Workspace};

/// The host's side of a scheduler: its queue in device memory, and what is left in it between launches.
pub trait Storage: Send + Sync {
    /// The next launch's grid.
    fn grid(&self) -> Grid;
    /// The size of the scheduler's part of a launch's state.
    fn state_bytes(&self) -> usize;
    /// The device memory that it takes, with that state.
    fn bytes(&self) -> usize;
    /// Forgets all items, so that the next launch starts `job`. This does nothing on the device.
    fn start(&mut self, job: &Job);
    /// Whether any item or seed is left.
    fn has_work(&self) -> bool;
    /// Frees or allocates what the next launch needs. At the limit it fails and keeps every item.
    fn make_room(&mut self, budget: Budget, progress: &mut Progress) -> Result<()>;
    /// Describes the next launch, which uses this `state`. The host follows it at once if it `can_grow`.
    fn workspace(&self, state: Region<'_>, can_grow: bool) -> Workspace;
    /// Finds what that launch left. Unless it has finished, its `state` is as it left it.
    fn collect(
        &mut self,
        state: Region<'_>,
        flags: Flags,
        summary: Summary,
        progress: &mut Progress,
    ) -> Result<()>;
    /// Some adjacent waiting items, as they are stored.
    fn waiting_items(&self) -> Result<Region<'_>>;
    /// A copy that shares the present device memory, and keeps it alive if this one grows.
    fn share(&self) -> Box<dyn Storage>;
}

/// What a storage is made for.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub device: &'a Device,
    pub task: &'a TaskDescription,
    pub options: &'a FixedOptions,
    pub job: &'a Job<'a>,
    /// The result of [`max_grid`].
    pub max_grid: Grid,
    /// Whether the host will be there to grow it. If not, it starts large.
    pub can_grow: bool,
    pub budget: Budget,
}

/// The largest grid that a run of `task` takes. This loads the task.
pub fn max_grid(device: &Device, task: &TaskDescription, blocks: Option<u32>) -> Result<Grid> {
    let full = match task.layout.order {
        Order::DepthFirst => DepthFirstStorage::full_grid(device, task)?,
        Order::BreadthFirst | Order::Priority => RoundsStorage::full_grid(device, task)?,
    };
    full.resized(&task.kernel, blocks)
}

/// Allocates the storage of the task's order.
pub fn allocate(demand: Demand<'_>) -> Result<Box<dyn Storage>> {
    Ok(match demand.task.layout.order {
        Order::DepthFirst => Box::new(DepthFirstStorage::new(demand)?),
        Order::BreadthFirst | Order::Priority => Box::new(RoundsStorage::new(demand)?),
    })
}
