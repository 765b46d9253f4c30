//! The model platform: each lane is a thread of a model checker.
//!
//! - **loom** explores the orderings of tiny cases. It reports any access to plain or shared
//!   memory that is not ordered after a conflicting one.
//! - **shuttle** runs wide warps under random schedules, and treats all memory as sequentially
//!   consistent.
//!
//! Neither knows about scopes. Both run all their threads on one system thread, one at a time, so
//! the state here needs only cells.

mod lanes;
pub(crate) mod memory;
mod weaken;

use super::{Atom, Block, Flags, Launch, MemoryAccess, Shape, Update, Warp, WarpInternals, Word};
use crate::Kernel;
use crate::grid::BarrierState;
use bytemuck::Pod;
use core::cell::Cell;
use core::marker::PhantomData;
use core::sync::atomic::Ordering;
use lanes::Lanes;
use std::boxed::Box;
use std::vec::Vec;
use std::{thread_local, vec};

/// The stack of each thread. The checkers' defaults are too small for unoptimized code.
const STACK_BYTES: usize = 1 << 18;
/// Under loom, an execution that has paused this often is finished without exploring further: loom
/// would never be done with two threads that spin freely.
const EXPLORED_PAUSES: u32 = 4;

/// A model checker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checker {
    /// Launches happen inside [`check_with_loom`].
    Loom,
    /// Launches happen inside [`check_with_shuttle`].
    Shuttle,
}

/// A modelled device.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    /// What schedules the lanes.
    pub checker: Checker,
    /// The lanes and the page size.
    pub shape: Shape,
    /// The warps in a block.
    pub warps_per_block: u32,
    /// The blocks that run at once. The rest start as these end.
    pub resident_blocks: u32,
    /// If set, each launch runs out of time when it has polled the host this many times.
    pub interrupt_after: Option<u32>,
}

thread_local! {
    /// The threads that loom still allows in this execution.
    static LOOM_THREADS_LEFT: Cell<u32> = const { Cell::new(0) };
}

/// Runs `body` under every schedule with up to `preemptions`, or the first `most` of them, and returns
/// how many executions that was. An execution has four lanes in all; once it has used them, launches
/// run a block at a time.
pub fn check_with_loom(
    preemptions: usize,
    most: Option<usize>,
    body: impl Fn() + Copy + Send + Sync + 'static,
) -> usize {
    thread_local! {
        static COMPLETED: Cell<usize> = const { Cell::new(0) };
    }
    COMPLETED.set(0);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_permutations = most;
    builder.checkpoint_interval = 100;
    // An execution that gets this far hangs.
    builder.max_branches = 20_000;
    builder.check(move || {
        LOOM_THREADS_LEFT.set(loom::MAX_THREADS as u32 - 2);
        spawn(Checker::Loom, Box::new(body))();
        COMPLETED.set(COMPLETED.get() + 1);
    });
    COMPLETED.get()
}

/// Runs `body` under `executions` random schedules, the same ones for the same `seed`.
pub fn check_with_shuttle(seed: u64, executions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut config = shuttle::Config::new();
    config.stack_size = STACK_BYTES;
    config.failure_persistence = shuttle::FailurePersistence::None;
    // An execution that gets this far hangs.
    config.max_steps = shuttle::MaxSteps::FailAfter(20_000_000);
    let schedules = shuttle::scheduler::RandomScheduler::new_from_seed(seed, executions);
    shuttle::Runner::new(schedules, config).run(body);
}

/// Starts a thread, and returns what joins it.
fn spawn(checker: Checker, body: Box<dyn FnOnce() + Send>) -> Box<dyn FnOnce()> {
    match checker {
        Checker::Loom => {
            let builder = loom::thread::Builder::new().stack_size(STACK_BYTES / size_of::<usize>());
            let thread = builder.spawn(body).expect("loom starts its threads");
            Box::new(|| thread.join().expect("a failure ends the check"))
        }
        Checker::Shuttle => {
            let thread = shuttle::thread::spawn(body);
            Box::new(|| thread.join().expect("a failure ends the check"))
        }
    }
}

/// What all lanes of a launch share.
struct Grid<'a> {
    model: Model,
    launch: &'a Launch,
    blocks: u32,
    next_block: Cell<u32>,
    clock: Cell<u64>,
    host_polls: Cell<u32>,
    pauses: Cell<u32>,
}

/// A warp or a block that is running: its lanes and its memory.
struct Group {
    lanes: Lanes,
    memory: Vec<Cell<u128>>,
    barrier: Cell<BarrierState>,
}

impl Group {
    fn new(checker: Checker, lanes: u32, bytes: u32) -> Self {
        Self {
            lanes: Lanes::new(checker, lanes),
            memory: vec![Cell::new(0); bytes.div_ceil(16) as usize],
            barrier: Cell::default(),
        }
    }

    fn at<T>(&self, offset: u32) -> *mut T {
        assert!(
            offset as usize + size_of::<T>() <= size_of_val(self.memory.as_slice()),
            "past the end of shared memory"
        );
        self.memory
            .as_ptr()
            .cast_mut()
            .wrapping_byte_add(offset as usize)
            .cast()
    }
}

/// Runs `blocks` blocks of `kernel`.
///
/// # Safety
/// `launch` and the kernel's views are in the host's memory.
pub unsafe fn run<K: Kernel>(model: Model, kernel: &K, launch: &Launch, blocks: u32) {
    let Model {
        checker,
        shape,
        warps_per_block,
        ..
    } = model;
    if launch.is_skipped(true) {
        return;
    }
    let block_lanes = warps_per_block * shape.lanes;
    let mut resident = model.resident_blocks.min(blocks);
    if checker == Checker::Loom {
        resident = resident.min((LOOM_THREADS_LEFT.get() + 1) / block_lanes);
        assert!(
            resident >= if K::COOPERATIVE { blocks } else { 1 },
            "loom has no threads left for this launch"
        );
        LOOM_THREADS_LEFT.set(LOOM_THREADS_LEFT.get() + 1 - resident * block_lanes);
    }
    let grid = Grid {
        model,
        launch,
        blocks,
        next_block: Cell::new(resident),
        clock: Cell::new(0),
        host_polls: Cell::new(0),
        pauses: Cell::new(0),
    };
    let groups = |count: u32, lanes: u32, bytes: u32| {
        (0..count)
            .map(|_| Group::new(checker, lanes, bytes))
            .collect::<Vec<_>>()
    };
    let warps = groups(
        resident * warps_per_block,
        shape.lanes,
        K::warp_shared_bytes(shape),
    );
    let resident_blocks = groups(resident, block_lanes, K::block_shared_bytes(shape));
    let used_bytes = Cell::new(0);
    let run_lane = |number: u32| {
        let mut lane = Lane::<K> {
            grid: &grid,
            warp: &warps[(number / shape.lanes) as usize],
            block: &resident_blocks[(number / block_lanes) as usize],
            block_index: number / block_lanes,
            thread: number % block_lanes,
            kernel: PhantomData,
        };
        lane.warp.lanes.enrol();
        lane.block.lanes.enrol();
        while lane.block_index < blocks {
            kernel.run(lane);
            lane.sync_block();
            // Other kernels do not need this count, and would have more schedules for it.
            if K::COOPERATIVE || K::IS_SCHEDULER {
                let is_last = lane.thread == 0 && launch.signals().count_left_block::<K>(blocks);
                if lane.any_in_block(is_last) && lane.block().warp == 0 {
                    used_bytes.set(kernel.finish(lane));
                }
            }
            lane.block.barrier.take();
            let claim = || grid.next_block.replace(grid.next_block.get() + 1);
            let next = if lane.thread == 0 { claim() } else { 0 };
            lane.block_index = lane.block.lanes.exchange(lane.thread, next)[0];
        }
    };
    let tracking = memory::track(checker);
    let joins: Vec<_> = (1..resident * block_lanes)
        .map(|number| {
            let body: Box<dyn FnOnce()> = Box::new(move || run_lane(number));
            // SAFETY: the thread shares this system thread, and is joined before its borrows end.
            let body = unsafe {
                core::mem::transmute::<Box<dyn FnOnce()>, Box<dyn FnOnce() + Send>>(body)
            };
            spawn(checker, body)
        })
        .collect();
    run_lane(0);
    joins.into_iter().for_each(|join| join());
    memory::write_back();
    drop(tracking);
    let flags = bytemuck::cast(memory::load(&launch.signals().flags, Ordering::Relaxed));
    // SAFETY: every lane has been joined.
    unsafe { launch.end::<K>(flags, used_bytes.get(), 0, 1) };
}

#[derive(Clone, Copy)]
struct Lane<'a, K> {
    grid: &'a Grid<'a>,
    warp: &'a Group,
    block: &'a Group,
    block_index: u32,
    thread: u32,
    kernel: PhantomData<K>,
}

impl<K: Kernel> Warp for Lane<'_, K> {
    fn shape(self) -> Shape {
        self.grid.model.shape
    }

    fn lane(self) -> u32 {
        self.thread % self.lanes()
    }

    fn block(self) -> Block {
        Block {
            index: self.block_index,
            count: self.grid.blocks,
            warp: self.thread / self.lanes(),
            warps: self.grid.model.warps_per_block,
        }
    }

    #[track_caller]
    fn ballot(self, vote: bool) -> u32 {
        let votes = self
            .warp
            .lanes
            .exchange(self.lane(), u32::from(vote) << self.lane());
        votes.iter().sum()
    }

    #[track_caller]
    fn shuffle(self, value: u32, from: u32) -> u32 {
        self.warp.lanes.exchange(self.lane(), value)[(from % self.lanes()) as usize]
    }

    #[track_caller]
    fn sync(self) {
        if !weaken::applies() {
            self.warp.lanes.barrier(self.lane());
        }
    }

    #[track_caller]
    fn sync_block(self) {
        if !weaken::applies() {
            self.block.lanes.barrier(self.thread);
        }
    }

    #[track_caller]
    fn any_in_block(self, vote: bool) -> bool {
        self.sync_block();
        self.block
            .lanes
            .exchange(self.thread, vote.into())
            .contains(&1)
    }

    /// Each reading is a millisecond later, so that a busy warp polls at every step.
    fn now(self) -> u64 {
        self.grid.clock.update(|now| now + 1_000_000);
        self.grid.clock.get()
    }

    fn pause(self, _: u32, _: u32) {
        match self.grid.model.checker {
            Checker::Loom => {
                self.grid
                    .pauses
                    .update(|pauses| pauses + u32::from(self.is_leader()));
                if self.grid.pauses.get() > EXPLORED_PAUSES {
                    loom::skip_branch();
                }
                loom::thread::yield_now();
            }
            Checker::Shuttle => shuttle::thread::yield_now(),
        }
    }
}

impl<K: Kernel> MemoryAccess for Lane<'_, K> {
    unsafe fn read_shared<T: Pod>(self, offset: u32) -> T {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::read(self.block.at(offset)) }
    }

    unsafe fn write_shared<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::write(self.block.at(offset), value) }
    }

    unsafe fn add_shared(self, offset: u32, value: u32) -> u32 {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::add(self.block.at(offset), value) }
    }

    unsafe fn read_warp_shared<T: Pod>(self, offset: u32) -> T {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::read(self.warp.at(offset)) }
    }

    unsafe fn write_warp_shared<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::write(self.warp.at(offset), value) }
    }

    #[track_caller]
    fn load<W: Word>(self, atom: &Atom<W>, order: Ordering) -> W {
        memory::load(atom, order)
    }

    #[track_caller]
    fn store<W: Word>(self, atom: &Atom<W>, value: W, order: Ordering) {
        memory::store(atom, value, order);
    }

    #[track_caller]
    fn update<W: Word>(self, atom: &Atom<W>, update: Update, value: W, order: Ordering) -> W {
        memory::update(atom, update, value, order)
    }

    #[track_caller]
    fn fence(self, order: Ordering) {
        memory::fence(order);
    }
}

impl<K: Kernel> WarpInternals for Lane<'_, K> {
    const POLLS_PER_STOP_CHECK: u32 = 1;

    const HAS_GRID_BARRIER: bool = K::COOPERATIVE && !K::IS_SCHEDULER;

    fn launch(&self) -> &Launch {
        self.grid.launch
    }

    unsafe fn barrier_state(self) -> BarrierState {
        self.block.barrier.get()
    }

    unsafe fn set_barrier_state(self, state: BarrierState) {
        self.block.barrier.set(state);
    }

    fn poll_host(self) {
        self.grid.host_polls.update(|polls| polls + 1);
        if self.grid.model.interrupt_after == Some(self.grid.host_polls.get()) {
            self.raise(Flags::TIME);
        }
    }

    #[inline(always)]
    fn for_task(self) -> impl Warp {
        self
    }
}
