//! The depth-first scheduler: work sharing between warps.
//!
//! A warp's items lie in a `deque` in its shared memory, on top of a private `stack` of pages in device memory.
//! Each step runs the newest, so a search stays deep and most items never leave the multiprocessor.
//!
//! 1. **Claim.** A launch starts from the stacks that the last one parked, and from batches of seeds. Warps claim
//!    them by fetch-add, so none depends on a block that has not started.
//! 2. **Step.** Run up to one item a lane, and push what they spawn. A warp always takes one step
//!    before it obeys a stop or gives work away, so every launch makes progress.
//! 3. **Share.** While other warps wait, give them the oldest items, a page at a time, through the
//!    `handoff` ring.
//! 4. **Terminate.** `pending` counts unclaimed work, pages in the ring and busy warps. A giver raises it before
//!    it publishes a page, and a warp that runs out of items lowers it. It is therefore zero only when
//!    no item exists, and the warp that brings it there ends the launch.
//! 5. **Park.** On any stop a warp moves its deque to its stack, reports the stack and exits. The
//!    pool keeps a reserve for this, so parking cannot fail. The host lists the parked stacks, the
//!    unclaimed ones and the pages still in the ring, and launches again.
//!
//! All lanes of a warp hold the same state, yet branches on it go through `Warp::any`. The vote shows
//! the GPU's compiler that the warp stays together, which removes a check from every collective.

mod deque;
mod handoff;
mod polling;
mod stack;

use super::executor::Executor;
use crate::audit::Mode;
use crate::platform::{Flags, Interrupted, Warp};
use crate::protocol::Summary;
use crate::protocol::depth_first::Workspace;
use crate::trace::Recorder;
use crate::{Output, Task};
use core::sync::atomic::Ordering::Relaxed;
use deque::{Deque, Scan, Work};
use polling::Polling;
use stack::Pages;

/// One warp's part in a launch.
#[inline(always)]
pub fn run<T: Task, M: Mode>(warp: impl Warp, executor: Executor<'_, T, M>, workspace: &Workspace) {
    if warp.any(workspace.claim_count == 0) {
        return warp.raise(Flags::FINISHED);
    }
    let mut worker = Worker {
        warp,
        executor,
        workspace,
        deque: Deque::new(warp),
        pages: Pages::new(warp, workspace),
        recorder: Recorder::new(warp, executor.instruments.events()),
        output: T::Output::empty(),
        items: 0,
        is_alone: workspace.claim_count == 1,
    };
    let Err(exit) = worker.work();
    if exit == Exit::Park {
        worker.park();
    }
}

/// The summary of a launch that ran so many `items`, and the bytes of its state that it used if it finished.
#[inline(always)]
pub fn summarize(warp: impl Warp, workspace: &Workspace, items: u64) -> (Summary, u32) {
    let peak = warp.load(&workspace.control().allocated, Relaxed);
    // Each page that passed through the ring had an item run from it.
    let used_slots = items.min(workspace.slot_count.into()) as u32;
    (
        Summary {
            items,
            peak,
            rounds: 0,
        },
        Workspace::parked_offset(used_slots) as u32,
    )
}

/// Why a warp leaves.
#[derive(PartialEq, Eq)]
enum Exit {
    /// The launch is stopping.
    Park,
    /// One of its lanes panicked, so its state cannot be trusted.
    Abandon,
}

impl From<Interrupted> for Exit {
    #[inline(always)]
    fn from(_: Interrupted) -> Self {
        Self::Park
    }
}

/// One lane's state. Apart from `recorder` and `output`, all lanes of a warp hold the same.
struct Worker<'a, T: Task, M, W> {
    warp: W,
    executor: Executor<'a, T, M>,
    workspace: &'a Workspace,
    deque: Deque<(T, M), W>,
    pages: Pages<'a, (T, M), W>,
    recorder: Recorder<'a>,
    output: T::Output,
    items: u64,
    /// Whether it has, or may yet claim, all work of the launch.
    is_alone: bool,
}

impl<T: Task, M: Mode, W: Warp> Worker<'_, T, M, W> {
    #[inline(always)]
    fn work(&mut self) -> Result<core::convert::Infallible, Exit> {
        handoff::delay_standby_blocks(self.warp, self.workspace)?;
        let mut polling = Polling::new();
        let mut can_claim = true;
        loop {
            can_claim = can_claim && self.claim();
            if !can_claim {
                self.is_alone = false;
                handoff::take(self.warp, self.workspace, &mut self.pages)?;
            }
            self.run_until_empty(&mut polling)?;
            if self.was_last_busy() {
                if self.warp.is_leader() {
                    self.warp.raise(Flags::FINISHED);
                }
                return Err(Exit::Park);
            }
        }
    }

    /// Takes a stack or a batch of seeds, and says whether any was left.
    #[inline(always)]
    fn claim(&mut self) -> bool {
        let (warp, workspace, executor) = (self.warp, self.workspace, self.executor);
        let index = warp.by_leader(|| warp.fetch_add(&workspace.control().claims, 1));
        if warp.any(index >= workspace.claim_count) {
            return false;
        }
        if warp.any(index < workspace.stack_count) {
            // SAFETY: the fetch-add gave the index to this warp alone.
            unsafe { self.pages.adopt(index) };
            return true;
        }
        let mut next = workspace.next_seed + (index - workspace.stack_count) * workspace.seed_batch;
        let end = next + workspace.seed_batch.min(executor.seeds.count - next);
        while warp.any(next < end) {
            let count = (end - next).min(warp.shape().page);
            // SAFETY: the number is below `end`.
            self.deque
                .insert_oldest(count, |place| unsafe { executor.seed(next + place) });
            next += count;
        }
        true
    }

    /// Steps until this warp has no item left.
    #[inline(always)]
    fn run_until_empty(&mut self, polling: &mut Polling) -> Result<(), Exit> {
        let warp = self.warp;
        polling.restart(warp);
        self.recorder.begin(warp);
        loop {
            if warp.any(self.deque.len() < warp.lanes() && !self.pages.is_empty()) {
                self.pages.refill(&mut self.deque);
            }
            let poll = polling.poll(warp, self.workspace);
            let backlog = self.run_steps(polling)?;
            let stacked = self.pages.stack().pages.saturating_mul(warp.shape().page);
            self.recorder
                .end_stretch(warp, stacked.saturating_add(self.deque.len()));
            while warp.any(self.deque.len() > self.deque.max_len()) {
                self.pages.spill(&mut self.deque, warp.shape().page);
                self.pages.within_budget()?;
            }
            let backlog = self.with_pages(backlog);
            if warp.any(poll.is_taken) {
                polling.apply(warp, self.workspace, poll, backlog)?;
            }
            if warp.any(backlog > polling.max_backlog) {
                self.share_while_needed(polling)?;
            } else if warp.any(backlog == 0 && self.pages.is_empty()) {
                return Ok(());
            }
        }
    }

    /// The backlog of the deque and the stack. A page counts as a large one, unless it is all that this
    /// warp has.
    #[inline(always)]
    fn with_pages(&self, backlog: u32) -> u32 {
        if self.pages.stack().pages > u32::from(backlog == 0) {
            u32::MAX
        } else {
            backlog
        }
    }

    /// The hot loop. Takes at least one step, and goes on until it is time to poll, to refill, to
    /// spill, to share or to stop. Returns the deque's [`Scan::backlog`].
    #[inline(always)]
    fn run_steps(&mut self, polling: &mut Polling) -> Result<u32, Exit> {
        let warp = self.warp;
        let least = if self.pages.is_empty() {
            1
        } else {
            warp.lanes()
        };
        let leeway = self.deque.max_len() - least;
        let mut scan = self.deque.scan();
        let mut items = 0;
        let must_stop = loop {
            let (count, must_stop) = self.step(scan);
            items += count;
            polling.steps_left -= 1;
            let fits = self.deque.len().wrapping_sub(least) <= leeway;
            scan = self.deque.scan();
            // A lane that panicked has exited and does not vote, which ends the loop too.
            if !warp.all(
                (polling.steps_left > 0) & fits & (scan.seen <= polling.max_backlog) & !must_stop,
            ) {
                break must_stop;
            }
        };
        self.items += u64::from(items);
        if warp.all(!must_stop) {
            return Ok(scan.backlog);
        }
        Err(if warp.all(true) {
            Exit::Park
        } else {
            Exit::Abandon
        })
    }

    /// Runs up to one item a lane. Returns how many, and whether this lane's must stop the launch.
    #[inline(always)]
    fn step(&mut self, scan: Scan) -> (u32, bool) {
        let (warp, (count, Work { item, index })) = (self.warp, self.deque.pop(scan));
        let spawns =
            (self.executor).run_index(warp, warp.lane() < count, item, index, &mut self.output);
        self.deque.push(&spawns);
        (count, spawns.must_stop())
    }

    /// Shares once; or, where steps are slow, for as long as warps wait.
    #[inline(always)]
    fn share_while_needed(&mut self, polling: &mut Polling) -> Result<(), Interrupted> {
        let warp = self.warp;
        loop {
            polling.note_waiters(warp, self.share()?);
            if !warp.any(polling.is_slow())
                || !warp.all(self.with_pages(self.deque.scan().backlog) > polling.max_backlog)
            {
                return Ok(());
            }
        }
    }

    /// Gives the oldest items, which tend to have the most work below them, to a waiting warp. Says
    /// whether more warps wait.
    #[inline(always)]
    fn share(&mut self) -> Result<bool, Interrupted> {
        if self.warp.any(self.pages.is_empty()) {
            let count = self.deque.choose_to_share();
            self.pages.spill(&mut self.deque, count);
        }
        self.is_alone = false;
        let others_wait = handoff::give(self.warp, self.workspace, &mut self.pages)?;
        self.pages.within_budget().map(|()| others_wait)
    }

    /// Lowers `pending`, and says whether that brought it to zero. A warp that is alone needs no count.
    #[inline(always)]
    fn was_last_busy(&self) -> bool {
        let (warp, workspace) = (self.warp, self.workspace);
        let before = || warp.fetch_add(&workspace.control().pending, u32::MAX);
        warp.any(
            self.is_alone || warp.is_leader() && before().wrapping_add(workspace.claim_count) == 1,
        )
    }

    #[inline(always)]
    fn park(mut self) {
        let warp = self.warp;
        if warp.any(self.items == 0) {
            return;
        }
        while warp.any(self.deque.len() > 0) {
            let count = self.deque.len().min(warp.shape().page);
            self.pages.spill(&mut self.deque, count);
        }
        self.pages.park();
        self.executor.results.add_output(warp, self.output);
        if warp.is_leader() {
            self.executor.results.add_items(warp, self.items);
        }
    }
}
