//! Experiments on a device's memory model.

use std::time::Duration;
use warpq::{Buffer, Device, EventLog, LaunchOptions, Result};
use warpq::{Compiled, Kernel};
use warpq_kernels::litmus::{
    Event, LastBlock, Lock, Logging, Message, Neighbours, RacingStores, Score, SharedWrite, barrier,
};

/// What is known about a form before it is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// NVIDIA's memory model rules violations out.
    Guaranteed,
    /// NVIDIA does not say, and warpq relies on it.
    Assumed,
    /// Violations are allowed. Such a form races, so it runs only on a GPU.
    None,
}

/// The result of one form of an experiment.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The experiment and its form.
    pub name: &'static str,
    /// Whether violations are allowed.
    pub promise: Promise,
    /// The chances that it had to go wrong.
    pub trials: u64,
    /// How often it did.
    pub violations: u64,
    /// The device's time.
    pub time: Duration,
}

impl Finding {
    /// Whether something that must hold did not.
    pub fn is_failure(&self) -> bool {
        self.promise != Promise::None && self.violations > 0
    }
}

/// Trials and violations.
type Counts = Result<[u64; 2]>;
type Form = (&'static str, Promise, fn(&Lab<'_>) -> Counts);

#[rustfmt::skip]
const FORMS: &[Form] = {
    use {Promise::{Assumed, Guaranteed, None}, barrier::{BLOCK, GRID, NONE, WARP}};
    const EACH: u32 = Message::EACH_LANE;
    const PLAIN: u32 = Message::PLAIN;
    const ORDERED: u32 = Message::ORDERED;
    const FENCED: u32 = Message::FENCED;
    &[
        ("message/release_acquire", Guaranteed, |lab| lab.message(ORDERED, ORDERED, false, EACH)),
        ("message/threadfence", Guaranteed, |lab| lab.message(FENCED, FENCED, false, EACH)),
        ("message/no_release", None, |lab| lab.message(PLAIN, ORDERED, false, EACH)),
        ("message/no_acquire", None, |lab| lab.message(ORDERED, PLAIN, false, EACH)),
        ("message/no_acquire_volatile_data", None, |lab| lab.message(ORDERED, PLAIN, true, EACH)),
        ("message/volatile_only", None, |lab| lab.message(PLAIN, PLAIN, true, EACH)),
        ("lock/threadfence", Guaranteed, |lab| lab.lock(Lock::FENCES)),
        ("lock/release_acquire", Guaranteed, |lab| lab.lock(Lock::ATOMICS)),
        ("lock/unordered", None, |lab| lab.lock(Lock::UNORDERED)),
        ("one_lane_fences/block_barrier", Guaranteed, |lab| lab.message(FENCED, ORDERED, false, BLOCK)),
        ("one_lane_fences/warp_barrier", Assumed, |lab| lab.message(FENCED, ORDERED, false, WARP)),
        ("one_lane_fences/no_barrier", None, |lab| lab.message(FENCED, ORDERED, false, NONE)),
        ("last_block/ordered", Guaranteed, |lab| lab.last_block(true)),
        ("last_block/unordered", None, |lab| lab.last_block(false)),
        ("shared_write/warp_barrier_for_warp", Guaranteed, |lab| lab.shared_write(WARP, false)),
        ("shared_write/block_barrier_for_block", Guaranteed, |lab| lab.shared_write(BLOCK, true)),
        ("shared_write/fence_for_warp", None, |lab| lab.shared_write(NONE, false)),
        ("shared_write/fence_for_block", None, |lab| lab.shared_write(NONE, true)),
        ("shared_write/warp_barrier_for_block", None, |lab| lab.shared_write(WARP, true)),
        ("other_blocks/grid_barrier", Guaranteed, |lab| lab.neighbours(GRID)),
        ("other_blocks/block_barrier", None, |lab| lab.neighbours(BLOCK)),
        ("event_log/atomic_cursor", Guaranteed, |lab| lab.logging(true)),
        ("event_log/load_and_store_cursor", None, |lab| lab.logging(false)),
        ("racing_stores/1_byte", Guaranteed, |lab| lab.racing_stores(1)),
        ("racing_stores/2_bytes", Guaranteed, |lab| lab.racing_stores(2)),
        ("racing_stores/4_bytes", Guaranteed, |lab| lab.racing_stores(4)),
        ("racing_stores/8_bytes", Guaranteed, |lab| lab.racing_stores(8)),
        ("racing_stores/16_bytes", None, |lab| lab.racing_stores(16)),
    ]
};

/// Runs each form `rounds` times in every lane of a block on each processor. The weakened forms are
/// left out on the CPU, or without `weakened`. Of `options`, the timeout and cancellation apply.
pub fn run(
    device: &Device,
    rounds: u32,
    weakened: bool,
    options: &LaunchOptions,
) -> Result<Vec<Finding>> {
    let options = LaunchOptions {
        blocks: Some(device.info().processors),
        warps_per_block: None,
        ..options.clone()
    };
    let runs_weakened = weakened && device.info().gpu.is_some();
    let forms = FORMS
        .iter()
        .filter(|(_, promise, _)| runs_weakened || *promise != Promise::None);
    let run_form = |&(name, promise, form): &Form| {
        let lab = Lab {
            device,
            options: &options,
            rounds,
            time: Duration::ZERO.into(),
        };
        let [trials, violations] = form(&lab)?;
        Ok(Finding {
            name,
            promise,
            trials,
            violations,
            time: lab.time.get(),
        })
    };
    forms.map(run_form).collect()
}

struct Lab<'a> {
    device: &'a Device,
    options: &'a LaunchOptions,
    rounds: u32,
    /// The time of the launches so far.
    time: std::cell::Cell<Duration>,
}

impl Lab<'_> {
    fn warps<K: Kernel + Compiled>(&self) -> Result<usize> {
        Ok(self.device.grid::<K>(self.options)?.warps() as usize)
    }

    fn lanes<K: Kernel + Compiled>(&self) -> Result<usize> {
        Ok(self.warps::<K>()? * self.device.info().shape.lanes as usize)
    }

    fn launch<K: Kernel + Compiled>(&self, kernel: K) -> Result<()> {
        self.warps::<K>()?;
        let ((), time) = self
            .device
            .timed(|| self.device.launch_with(kernel, self.options))?;
        self.time.update(|total| total + time);
        Ok(())
    }

    fn scored(&self, experiment: impl FnOnce(Score<'_>) -> Result<()>) -> Counts {
        let mut score: Buffer<u64> = self.device.zeros(2)?;
        experiment(Score(score.atomics()))?;
        let score = score.to_vec()?;
        Ok([score[0], score[1]])
    }

    fn message(&self, send: u32, receive: u32, volatile_data: bool, leader_after: u32) -> Counts {
        let (lanes, rounds) = (self.lanes::<Message<'_>>()?, self.rounds);
        let (mut data, mut flags) = (
            self.device.zeros(lanes * rounds as usize)?,
            self.device.zeros(lanes)?,
        );
        let (data, flags, volatile_data) = (data.cells(), flags.atomics(), volatile_data.into());
        self.scored(|score| {
            self.launch(Message {
                data,
                flags,
                score,
                rounds,
                send,
                receive,
                volatile_data,
                leader_after,
            })
        })
    }

    fn lock(&self, ordering: u32) -> Counts {
        let (mut lock, mut counter) = (self.device.zeros(1)?, self.device.zeros(1)?);
        let rounds = self.rounds.div_ceil(16);
        self.launch(Lock {
            lock: lock.atomics(),
            counter: counter.cells(),
            rounds,
            ordering,
        })?;
        let trials = self.warps::<Lock<'_>>()? as u64 * u64::from(rounds);
        Ok([trials, trials.abs_diff(counter.to_vec()?[0].into())])
    }

    fn last_block(&self, is_ordered: bool) -> Counts {
        self.scored(|score| {
            (0..self.rounds).try_for_each(|_| {
                let (mut scratch, mut ticket) = (
                    self.device.zeros(self.warps::<LastBlock<'_>>()?)?,
                    self.device.zeros(1)?,
                );
                self.launch(LastBlock {
                    scratch: scratch.atomics(),
                    ticket: ticket.atomics(),
                    score,
                    is_ordered: is_ordered.into(),
                })
            })
        })
    }

    fn shared_write(&self, barrier: u32, block_reads: bool) -> Counts {
        self.scored(|score| {
            self.launch(SharedWrite {
                score,
                rounds: self.rounds,
                barrier,
                block_reads: block_reads.into(),
            })
        })
    }

    fn neighbours(&self, barrier: u32) -> Counts {
        let mut words = self.device.zeros(self.lanes::<Neighbours<'_>>()?)?;
        let words = words.cells();
        self.scored(|score| {
            self.launch(Neighbours {
                words,
                score,
                rounds: self.rounds,
                barrier,
            })
        })
    }

    /// With the log's own cursor, a violation is an event that is missing, repeated or before its cause.
    /// With a cursor that is loaded and stored back, it is an event that got no place of its own.
    fn logging(&self, is_atomic: bool) -> Counts {
        let rounds = self.rounds.div_ceil(16);
        let events = self.lanes::<Logging<'_>>()? * rounds as usize;
        let (mut log, mut words) = (
            EventLog::<Event>::new(self.device, events - events / 4)?,
            self.device.zeros(2)?,
        );
        self.launch(Logging {
            log: log.appender(),
            words: words.atomics(),
            rounds,
        })?;
        if !is_atomic {
            return Ok([events as u64, events as u64 - u64::from(words.to_vec()?[1])]);
        }
        let (records, dropped) = log.records()?;
        let mut is_logged = vec![false; events + 1];
        is_logged[0] = true;
        let mut is_misplaced = |event: &&Event| {
            !is_logged[event.after as usize]
                | std::mem::replace(&mut is_logged[event.id as usize], true)
        };
        let misplaced = records.iter().filter(&mut is_misplaced).count() as u64;
        Ok([
            events as u64,
            misplaced + (records.len() as u64 + dropped).abs_diff(events as u64),
        ])
    }

    fn racing_stores(&self, bytes: u32) -> Counts {
        let mut target = self.device.zeros(1)?;
        let target = target.cells();
        self.scored(|score| {
            self.launch(RacingStores {
                target,
                score,
                rounds: self.rounds,
                bytes,
            })
        })
    }
}
