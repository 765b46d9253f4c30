//! The kernel that runs a [`Task`].
//!
//! [`TaskKernel`] picks the scheduler for the task's order. A scheduler decides only which lane runs which item,
//! and when. The `executor` makes, runs and audits items for both, and `results` adds up their outputs.

mod depth_first;
mod executor;
mod results;
pub(crate) mod rounds;

pub use rounds::PASS_NAMES;

use crate::audit::Mode;
use crate::param::{Borrowed, Param, layout_hash};
use crate::platform::{Flags, Shape, Warp};
use crate::protocol::{self, Counts, RunArguments, TaskLayout};
use crate::{Kernel, Order, Task};
use executor::Executor;

/// The kernel that runs `T`. Only the host's engine makes one, from its bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TaskKernel<T, M> {
    run: RunArguments<'static, M>,
    task: T,
}

impl<T: Task, M: Mode> TaskKernel<T, M> {
    /// Where the task's fields start, after the [`RunArguments`].
    pub const TASK_OFFSET: usize = core::mem::offset_of!(Self, task);
    const IS_IN_ROUNDS: bool = match T::ORDER {
        Order::DepthFirst => false,
        Order::BreadthFirst | Order::Priority => true,
    };
}

// SAFETY: `repr(C)`; the engine answers for the run's arguments, and the task for its views.
unsafe impl<T: Task, M: Mode> Param for TaskKernel<T, M> {
    const LAYOUT: u64 = layout_hash(
        "TaskKernel",
        &[
            size_of::<Self>() as u64,
            T::LAYOUT,
            T::Item::LAYOUT,
            T::Output::LAYOUT,
            T::ORDER as u64,
            T::MAX_SPAWNS as u64,
            T::RANGES as u64,
            T::SINGLES as u64,
            M::IS_INSTRUMENTED as u64,
        ],
    );

    fn visit(&self, found: &mut dyn FnMut(Borrowed)) {
        self.task.visit(found);
    }
}

impl<T: Task, M: Mode> Kernel for TaskKernel<T, M> {
    const COOPERATIVE: bool = Self::IS_IN_ROUNDS;
    const IS_SCHEDULER: bool = true;
    /// With 64, four blocks of rounds fit a multiprocessor, if items are small. The host allows more where that
    /// would spill much.
    const MAX_REGISTERS: u32 = if Self::IS_IN_ROUNDS && size_of::<T::Item>() <= 32 {
        64
    } else {
        255
    };

    #[inline(always)]
    fn block_shared_bytes(shape: Shape) -> u32 {
        match Self::IS_IN_ROUNDS {
            true => rounds::shared_bytes(TaskLayout::of::<T, M>(), shape),
            false => 0,
        }
    }

    #[inline(always)]
    fn warp_shared_bytes(shape: Shape) -> u32 {
        match Self::IS_IN_ROUNDS {
            true => 0,
            false => {
                protocol::depth_first::Geometry::new(TaskLayout::of::<T, M>(), shape)
                    .warp_shared_bytes
            }
        }
    }

    #[inline(always)]
    fn run(&self, warp: impl Warp) {
        let (executor, run) = (Executor::new(&self.task, &self.run), &self.run);
        if warp.index() == 0 && warp.is_leader() {
            run.results.outcome::<T::Output>().set_finished(false);
        }
        // SAFETY: the engine has filled in the workspace of the task's order.
        unsafe {
            match const { Self::IS_IN_ROUNDS } {
                true => rounds::run(warp, executor, &run.workspace.rounds),
                false => depth_first::run(warp, executor, &run.workspace.depth_first),
            }
        }
    }

    #[inline(always)]
    fn skip(&self) {
        self.run.results.outcome::<T::Output>().set_finished(false);
    }

    #[inline(always)]
    fn finish(&self, warp: impl Warp) -> u32 {
        let (run, items) = (&self.run, self.run.results.items(warp));
        // SAFETY: as in `run`.
        let (summary, used_bytes) = unsafe {
            match const { Self::IS_IN_ROUNDS } {
                true => rounds::summarize(warp, &run.workspace.rounds, items),
                false => depth_first::summarize(warp, &run.workspace.depth_first, items),
            }
        };
        run.results
            .publish::<T::Output>(warp, summary, warp.flags().has(Flags::FINISHED));
        size_of::<Counts>() as u32 + used_bytes
    }
}
