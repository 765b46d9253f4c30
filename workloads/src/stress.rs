//! Audited stress of the queues and the scheduler.
//!
//! Every warp both produces and consumes, and checks side data that was written before each push.

use std::marker::PhantomData;
use std::time::Duration;
use warpq::queue::{Fifo, Kind, Locked, Sharded, TryFifo};
use warpq::{
    AuditLog, AuditReport, Buffer, Device, Error, Grid, LaunchOptions, Options, Queue, Result,
};
use warpq::{Compiled, Kernel, Task};
use warpq_kernels::stress::{
    Forms, Injection, QueueStress, SchedulerStress, Standard, Token, Workload,
};

/// What to stress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// [`Locked`].
    Locked,
    /// [`Fifo`], through its waiting forms.
    Fifo,
    /// [`TryFifo`].
    TryFifo,
    /// [`Sharded`].
    Sharded,
    /// The scheduler.
    Scheduler,
}

/// A fault to plant in one item during the run, to show that the audit finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The item is not pushed.
    Drop,
    /// It is pushed twice.
    Duplicate,
    /// A bit of it is flipped.
    Corrupt,
}

/// One stress run.
#[derive(Clone, Default)]
pub struct Stress {
    /// The items to move. Each takes a byte and a bit of device memory.
    pub items: u64,
    /// The fault to plant.
    pub fault: Option<Fault>,
    /// How to run. For a raw queue `capacity` is its fixed size, and only `blocks`, `timeout` and
    /// `cancel` apply besides.
    pub options: Options,
}

/// The result of a stress run.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What the audit found.
    pub audit: AuditReport,
    /// The device's time.
    pub time: Duration,
    /// The grid that ran.
    pub grid: Grid,
}

/// The device memory of one run. With it, other crates stress their own item types.
pub struct Harness<'a, Q> {
    stress: &'a Stress,
    queue: Q,
    log: AuditLog,
    side_data: Buffer<u8>,
}

impl Stress {
    /// Runs on `subject`, with items of 16 bytes.
    pub fn run(&self, device: &Device, subject: Subject) -> Result<Outcome> {
        macro_rules! on_queue {
            ($kind:ty) => {{
                let mut harness = self.queue_harness::<Standard, $kind>(device)?;
                let timing = harness.launch(|kernel| kernel)?;
                harness.outcome(timing)
            }};
        }
        match subject {
            Subject::Locked => on_queue!(Locked),
            Subject::Fifo => on_queue!(Fifo),
            Subject::TryFifo => on_queue!(TryFifo),
            Subject::Sharded => on_queue!(Sharded),
            Subject::Scheduler => {
                let mut harness = self.scheduler_harness(device)?;
                let timing = harness.run::<Standard, _>(|task| task)?;
                harness.outcome(timing)
            }
        }
    }

    /// The id of the item that gets the fault. In the scheduler's tree it is a leaf.
    pub fn victim(&self) -> u64 {
        self.items / 2 + self.items / 4
    }

    /// Allocates for a run on a raw queue.
    pub fn queue_harness<T: Token, K: Forms>(
        &self,
        device: &Device,
    ) -> Result<Harness<'_, Queue<T, K>>> {
        // By default the ring wraps at least a hundred times.
        let usual = (self.items / 200).clamp(64, 1 << 20) as usize;
        self.harness(
            device,
            Queue::new(device, self.options.capacity.unwrap_or(usual))?,
        )
    }

    /// Allocates for a run on the scheduler.
    pub fn scheduler_harness(&self, device: &Device) -> Result<Harness<'_, ()>> {
        self.harness(device, ())
    }

    fn harness<Q>(&self, device: &Device, queue: Q) -> Result<Harness<'_, Q>> {
        if self.items == 0 && self.fault.is_some() {
            return Err(Error::Invalid("a fault needs at least one item".into()));
        }
        let side_data = device.zeros(usize::try_from(self.items).unwrap_or(usize::MAX))?;
        Ok(Harness {
            stress: self,
            queue,
            log: AuditLog::new(device, self.items)?,
            side_data,
        })
    }

    fn injection(&self) -> Injection {
        let (copies, damage) = match self.fault {
            None => return Injection::NONE,
            Some(Fault::Drop) => (0, 0),
            Some(Fault::Duplicate) => (2, 0),
            Some(Fault::Corrupt) => (1, 1 << 31),
        };
        Injection {
            victim: self.victim(),
            copies,
            damage,
        }
    }
}

impl<Q> Harness<'_, Q> {
    /// Reads the audit of the run that took this time on this grid.
    pub fn outcome(&self, (time, grid): (Duration, Grid)) -> Result<Outcome> {
        Ok(Outcome {
            audit: self.log.report()?,
            time,
            grid,
        })
    }

    fn parts(&mut self) -> (Workload<'_>, &mut Q) {
        let workload = Workload {
            ledger: self.log.ledger(),
            side_data: self.side_data.cells(),
            injection: self.stress.injection(),
        };
        (workload, &mut self.queue)
    }
}

impl<T: Token, K: Forms> Harness<'_, Queue<T, K>> {
    /// Launches the stress kernel, in the compiled form that `wrap` gives it.
    pub fn launch<'a, C: Kernel + Compiled>(
        &'a mut self,
        wrap: impl FnOnce(QueueStress<'a, T, K>) -> C,
    ) -> Result<(Duration, Grid)> {
        let (device, options) = (self.side_data.device().clone(), &self.stress.options);
        // More warps than multiprocessors only fight for the lock.
        let is_locked = K::NAME == Locked::NAME;
        let options = LaunchOptions {
            stack: None,
            blocks: options
                .blocks
                .or(is_locked.then_some(device.info().processors)),
            warps_per_block: is_locked.then_some(1),
            timeout: options.timeout,
            cancel: options.cancel.clone(),
        };
        let grid = device.grid::<C>(&options)?;
        let (workload, queue) = self.parts();
        let kernel = wrap(QueueStress {
            queue: queue.view(),
            workload,
        });
        Ok((
            device.timed(|| device.launch_with(kernel, &options))?.1,
            grid,
        ))
    }
}

impl Harness<'_, ()> {
    /// Runs the stress task, in the compiled form that `wrap` gives it.
    pub fn run<'a, T: Token, C: Compiled + Task<Item = T>>(
        &'a mut self,
        wrap: impl FnOnce(SchedulerStress<'a, T>) -> C,
    ) -> Result<(Duration, Grid)> {
        let (device, stress) = (self.side_data.device().clone(), self.stress);
        let mut seeds = Vec::new();
        if stress.items > 0 {
            let (root, copies) = stress.injection().apply(0);
            seeds.resize(copies as usize, root);
            self.side_data.write(0, &[Workload::side_byte(0)])?;
        }
        let task = wrap(SchedulerStress {
            workload: self.parts().0,
            item: PhantomData,
        });
        let time = device.run_with(task, &seeds, &stress.options)?.totals.time;
        Ok((time, device.task_grid::<C>(&stress.options)?))
    }
}
