//! The scheduler for breadth-first and priority order: bulk-synchronous rounds, under a cooperative launch.
//!
//! Waiting entries lie in a `frontier`. Each round reads one frontier and writes another, and ends at a grid
//! barrier; an empty frontier is the exact end. The `planner` picks the passes of each round:
//!
//! | Pass | For | What it does |
//! | --- | --- | --- |
//! | load | the start of a launch | Runs seeds, and counts what the last launch left |
//! | `wide` | many indices, and all of breadth first | Shares all of them out evenly |
//! | `select` | many, of different priorities | Picks the most urgent, for a wide pass |
//! | `deep` | few, for many rounds | Takes many steps in each block between two grid barriers |
//! | pull | a good part of all that is left | Drops the frontier, and lets the task work without items |
//!
//! A launch stops only between rounds, and the next goes on from its status. A pass whose output nearly fills
//! defers the rest of its input, so nothing is ever lost.

mod deep;
mod frontier;
mod histogram;
mod pass;
mod planner;
mod select;
mod shared_memory;
mod strategy;
mod wide;
mod writer;

pub use frontier::Counters;
pub use planner::PASS_NAMES;
pub use shared_memory::shared_bytes;

use super::executor::{EntryKind, Executor};
use crate::audit::Mode;
use crate::grid::GridBarrier;
use crate::platform::{Flags, Warp, WarpInternals};
use crate::protocol::Summary;
use crate::protocol::rounds::{Control, Workspace};
use crate::trace::Recorder;
use crate::{Context, Output, Pull, Task};
use pass::Pass;
use planner::{Plan, Planner, Setting, kind};
use shared_memory::PLANNER;

/// The tokens for the places at which lanes come from a task's own collectives to the scheduler's, which are
/// not checked.
const RETURNED: u32 = 16;
const CALLED_BACK: u32 = 17;

/// One warp's part in a launch.
#[inline(always)]
pub fn run<T: Task, M: Mode>(
    mut warp: impl Warp,
    executor: Executor<'_, T, M>,
    workspace: &Workspace,
) {
    let setting = |warp| Setting {
        warp,
        workspace,
        task: <(T, M)>::LAYOUT,
        seeds: executor.seeds.count,
    };
    let mut barrier = GridBarrier::of_scheduler(warp);
    let mut recorder = Recorder::new(warp, executor.instruments.events());
    let mut task_output = T::Output::empty();
    if warp.thread() == 0 {
        // SAFETY: only this lane writes it, and a barrier precedes the reads.
        unsafe { warp.write_shared(PLANNER, Planner::new(setting(warp))) };
    }
    histogram::prepare_block(warp);
    // Publishes thread 0's first plan, and the zeroed bins.
    warp.sync_block();
    loop {
        let plan;
        (warp, plan) = read_plan(warp);
        if warp.any(plan.kind == kind::EXIT) {
            return executor.results.add_output(warp, task_output);
        }
        recorder.begin(warp);
        let began = recorder.since;
        run_pass(warp, executor, workspace, plan, &mut task_output);
        // If a lane has panicked its warp leaves, and the barriers go on without it.
        if !warp.all(true) {
            return;
        }
        warp = warp.rematerialize();
        recorder.end_stretch(warp, 0);
        // An ordinary stop is only noted, since the round has to be finished.
        let is_stopping = barrier.sync().is_err();
        let is_planner = warp.thread() == 0;
        if is_planner {
            // SAFETY: the other lanes' reads of the plan are behind the grid barrier.
            let mut planner: Planner = unsafe { warp.read_shared(PLANNER) };
            if warp.block().index == 0 {
                recorder.end_pass(warp, planner.plan.kind, began, planner.status.entries);
            }
            planner.advance(setting(warp), is_stopping);
            if is_stopping && warp.flags().has(Flags::PANICKED) {
                planner.plan.kind = kind::EXIT;
            }
            // SAFETY: as above.
            unsafe { warp.write_shared(PLANNER, planner) };
            if planner.plan.kind == kind::EXIT && warp.block().index == 0 {
                report(warp, executor, workspace, &planner);
            }
        }
        // Publishes thread 0's plan. The vote fails if thread 0 has panicked.
        if !warp.any_in_block(is_planner) {
            return;
        }
    }
}

/// The summary of a launch that ran so many `items`, and the bytes of its state.
#[inline(always)]
pub fn summarize(warp: impl Warp, workspace: &Workspace, items: u64) -> (Summary, u32) {
    // SAFETY: the lane that wrote it has left.
    let status = unsafe { warp.read(&raw const (*workspace.control).status) };
    (
        Summary {
            items,
            peak: status.peak,
            rounds: status.rounds,
        },
        size_of::<Control>() as u32,
    )
}

/// Leaves the status for the host. One lane of the launch calls it.
#[inline(always)]
fn report<T: Task, M: Mode>(
    warp: impl Warp,
    executor: Executor<'_, T, M>,
    workspace: &Workspace,
    planner: &Planner,
) {
    let (status, earlier) = (planner.status, workspace.earlier);
    let seeds_run = status.next_seed - earlier.next_seed;
    executor
        .results
        .add_items(warp, status.done - earlier.done + u64::from(seeds_run));
    if !status.has_work(executor.seeds.count) {
        warp.raise(Flags::FINISHED);
    }
    // SAFETY: no other lane accesses it before all have left.
    unsafe { warp.write(&raw mut (*workspace.control).status, status) };
}

/// Collective. The next plan, and a handle from which nothing has been computed yet.
#[inline(always)]
fn read_plan<W: Warp>(warp: W) -> (W, Plan) {
    let warp = warp.rematerialize();
    // SAFETY: the planner starts with its plan, and barriers separate this from its writes.
    (warp, unsafe { warp.read_shared(PLANNER) })
}

/// Collective of the whole block.
#[inline(always)]
fn run_pass<T: Task, M: Mode, W: Warp>(
    warp: W,
    executor: Executor<'_, T, M>,
    workspace: &Workspace,
    plan: Plan,
    task_output: &mut T::Output,
) {
    // A pull step comes before all else, so that it has the registers to itself.
    let mut pulled = (0, 0);
    if warp.any(plan.kind == kind::PULL)
        && let Some(pull) = executor.task.pull()
    {
        pulled = pull.step(warp.for_task(), plan.min, plan.count);
        warp.for_task().require_converged(RETURNED);
    }
    // Read again even with no pull step. Otherwise the plan would be spilled around that branch in every pass.
    let (warp, plan) = read_plan(warp);
    let (histograms, set) = (&workspace.counters().histograms, plan.counters as usize % 3);
    let by_priority = !Pass::<T, M, W>::IS_BREADTH_FIRST;
    if by_priority && warp.any(warp.block().index == warp.block().count - 1) {
        // The last round has read it, and the next will add to it.
        histograms[(set + 1) % 3].clear(warp);
    }
    let mut pass = Pass::new(warp, executor, workspace, plan, task_output);
    let is = |kind: u32| warp.any(plan.kind == kind);
    if is(kind::WIDE) {
        pass.run_wide();
        if !by_priority {
            pass.side.finish();
        }
    } else if by_priority && is(kind::DEEP) {
        pass.run_deep();
    } else if by_priority && is(kind::SELECT) {
        pass.select(&histograms[(set + 2) % 3]);
        pass.side.finish();
    } else if is(kind::LOAD) {
        pass.load();
    } else if is(kind::PULL) {
        (pass.output.totals.entries, pass.output.totals.indices) =
            (pulled.0, pulled.1.max(pulled.0).into());
    } else if let Some(pull) = executor.task.pull() {
        if is(kind::BEGIN_PULL) {
            pass.discard_input();
            pull.begin(warp.for_task(), plan.min);
            return warp.for_task().require_converged(RETURNED);
        }
        pull.end(
            warp.for_task(),
            plan.min,
            plan.count,
            #[inline(always)]
            |parent, indices| {
                warp.for_task().require_converged(CALLED_BACK);
                let spawns = executor.with_context(warp, parent, pass.task_output, |cx| {
                    cx.spawn_range(parent, indices)
                });
                pass.drain(spawns, Pass::append);
            },
        );
        warp.for_task().require_converged(RETURNED);
    }
    pass.output.finish();
}
