//! The model platform: each lane is a thread of a model checker.
//!
//! - **loom** explores the orderings of tiny cases. It reports any access to plain or warp-local
//!   memory that is not ordered after a conflicting one.
//! - **shuttle** runs wide warps under random schedules, and treats all memory as sequentially
//!   consistent.
//!
//! Neither knows about scopes. Both run all their threads on one system thread, one at a time, so
//! the state here needs only cells.

mod lanes;
pub(crate) mod memory;
mod weaken;

use super::{Atom, Flags, Launch, Shape, Update, Warp, Word, sealed::Sealed};
use crate::Kernel;
use bytemuck::Pod;
use core::cell::Cell;
use core::sync::atomic::Ordering::{self, Relaxed};
use lanes::Lanes;
use std::boxed::Box;
use std::vec::Vec;
use std::{thread_local, vec};

/// The stack of each thread. The checkers' defaults are too small for unoptimized code.
const STACK_BYTES: usize = 1 << 18;
/// Under loom, an execution that has paused this often is finished without exploring further: loom
/// would never be done with two threads that spin freely.
const EXPLORED_PAUSES: u32 = 3;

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
    /// The warps that run at once. The rest start as these end.
    pub resident_warps: u32,
    /// If set, each launch runs out of time when it has looked at the host this many times.
    pub interrupt_after: Option<u32>,
}

thread_local! {
    /// The threads that loom still allows in this execution.
    static LOOM_THREADS_LEFT: Cell<u32> = const { Cell::new(0) };
}

/// Runs `body` under every schedule with up to `preemptions`, and returns how many executions that
/// was. An execution has four lanes in all; once it has used them, launches run a warp at a time.
pub fn check_with_loom(
    preemptions: usize,
    body: impl Fn() + Copy + Send + Sync + 'static,
) -> usize {
    thread_local! {
        static COMPLETED: Cell<usize> = const { Cell::new(0) };
    }
    COMPLETED.set(0);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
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
    warps: u32,
    next_warp: Cell<u32>,
    clock: Cell<u64>,
    looks: Cell<u32>,
    pauses: Cell<u32>,
}

/// Runs `warps` warps of `kernel`.
///
/// # Safety
/// `launch` and the kernel's views are in the host's memory.
pub unsafe fn run<K: Kernel>(model: Model, kernel: &K, launch: &Launch, warps: u32) {
    let lanes = model.shape.lanes;
    let mut resident = model.resident_warps.min(warps);
    if model.checker == Checker::Loom {
        resident = resident.min((LOOM_THREADS_LEFT.get() + 1) / lanes);
        assert!(resident > 0, "loom has no threads left for this launch");
        LOOM_THREADS_LEFT.set(LOOM_THREADS_LEFT.get() + 1 - resident * lanes);
    }
    let grid = Grid {
        model,
        launch,
        warps,
        next_warp: Cell::new(resident),
        clock: Cell::new(0),
        looks: Cell::new(0),
        pauses: Cell::new(0),
    };
    let local_words = K::local_bytes(model.shape).div_ceil(16) as usize;
    let places: Vec<_> = (0..resident)
        .map(|_| {
            (
                Lanes::new(model.checker, lanes),
                vec![Cell::new(0_u128); local_words],
            )
        })
        .collect();
    let run_lane = |thread: u32| {
        let (index, lane) = (thread / lanes, thread % lanes);
        let (lanes, local) = &places[index as usize];
        lanes.enrol();
        let mut warp = Lane {
            grid: &grid,
            lanes,
            local: local.as_ptr().cast_mut().cast(),
            index,
            lane,
        };
        while warp.index < warps {
            kernel.run(warp);
            lanes.barrier(lane);
            warp.index = warp.by_leader(|| grid.next_warp.replace(grid.next_warp.get() + 1));
        }
    };
    let _tracking = memory::track(model.checker);
    let joins: Vec<_> = (1..resident * lanes)
        .map(|thread| {
            let body: Box<dyn FnOnce()> = Box::new(move || run_lane(thread));
            // SAFETY: the thread shares this system thread, and is joined before its borrows end.
            spawn(model.checker, unsafe {
                core::mem::transmute::<Box<dyn FnOnce()>, Box<dyn FnOnce() + Send>>(body)
            })
        })
        .collect();
    run_lane(0);
    joins.into_iter().for_each(|join| join());
    memory::write_back();
}

#[derive(Clone, Copy)]
struct Lane<'a> {
    grid: &'a Grid<'a>,
    lanes: &'a Lanes,
    local: *mut u8,
    index: u32,
    lane: u32,
}

impl Sealed for Lane<'_> {}

impl Warp for Lane<'_> {
    const POLLS_PER_STOP_CHECK: u32 = 1;

    fn shape(self) -> Shape {
        self.grid.model.shape
    }

    fn lane(self) -> u32 {
        self.lane
    }

    fn index(self) -> u32 {
        self.index
    }

    fn count(self) -> u32 {
        self.grid.warps
    }

    fn launch(&self) -> &Launch {
        self.grid.launch
    }

    #[track_caller]
    fn ballot(self, vote: bool) -> u32 {
        let votes = self.lanes.exchange(self.lane, u32::from(vote) << self.lane);
        votes.iter().sum()
    }

    #[track_caller]
    fn shuffle(self, value: u32, from: u32) -> u32 {
        self.lanes.exchange(self.lane, value)[(from % self.lanes()) as usize]
    }

    #[track_caller]
    fn sync(self) {
        if !weaken::applies() {
            self.lanes.barrier(self.lane);
        }
    }

    unsafe fn read_local<T: Pod>(self, offset: u32) -> T {
        // SAFETY: the caller keeps within the warp's allocation.
        unsafe { memory::read(self.local.add(offset as usize).cast()) }
    }

    unsafe fn write_local<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: the caller keeps within the warp's allocation.
        unsafe { memory::write(self.local.add(offset as usize).cast(), value) }
    }

    /// Time flies, so that a busy warp looks up at every step.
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

    fn watch_host(self) {
        self.grid.looks.update(|looks| looks + 1);
        if self.grid.model.interrupt_after == Some(self.grid.looks.get()) {
            self.raise(Flags::TIME);
        }
    }

    #[track_caller]
    fn load<W: Word>(self, atom: &Atom<W>, order: Ordering) -> W {
        memory::load(atom, weaken::ordering(order))
    }

    #[track_caller]
    fn store<W: Word>(self, atom: &Atom<W>, value: W, order: Ordering) {
        memory::store(atom, value, weaken::ordering(order));
    }

    #[track_caller]
    fn update<W: Word>(self, atom: &Atom<W>, update: Update, value: W, order: Ordering) -> W {
        memory::update(atom, update, value, weaken::ordering(order))
    }

    #[track_caller]
    fn fence(self, order: Ordering) {
        if weaken::ordering(order) != Relaxed {
            memory::fence(order);
        }
    }
}
