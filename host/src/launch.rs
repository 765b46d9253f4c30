//! Launching a kernel of the user's own.

use crate::borrows::Borrows;
use crate::cancel::Deadline;
use crate::engine::{KernelDescription, LaunchRequest, Launcher, Target};
use crate::{Cancel, Compiled, Device, Error, Grid, Kernel, Result, StopReason};
use std::fmt;
use std::time::Duration;
use warpq_core::platform::Flags;

/// How to [launch](Device::launch_with) a kernel.
#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    /// The blocks. By default, as many as run at once.
    pub blocks: Option<u32>,
    /// The warps in a block on a GPU. By default 4.
    pub warps_per_block: Option<u32>,
    /// Stops the launch after this long.
    pub timeout: Option<Duration>,
    /// Stops the launch when used.
    pub cancel: Option<Cancel>,
    /// As [`Options::stack`](crate::Options::stack).
    pub stack: Option<usize>,
}

impl Device {
    /// Runs a kernel on a grid that fills the device, and waits for its end.
    pub fn launch<K: Kernel + Compiled>(&self, kernel: K) -> Result<()> {
        self.launch_with(kernel, &LaunchOptions::default())
    }

    /// Runs a kernel, and waits for its end.
    ///
    /// A timeout or a cancellation ends the kernel's waits and makes
    /// [`Warp::stopping`](crate::Warp::stopping) true. However the launch stops, its queues then
    /// hold exactly the items that were pushed and not popped, and can be used again. The
    /// exception is a panic or a divergence within a warp, after which they may hold anything.
    pub fn launch_with<K: Kernel + Compiled>(
        &self,
        kernel: K,
        options: &LaunchOptions,
    ) -> Result<()> {
        let (borrows, deadline) = (
            Borrows::of(self, &kernel)?,
            Deadline::new(options.timeout, &options.cancel),
        );
        let _turn = self.turn_within(&deadline)?;
        let (description, grid) = self.describe::<K>(options)?;
        deadline.check()?;
        let request = LaunchRequest::new(
            &description,
            (&raw const kernel).cast(),
            grid,
            options.stack,
        );
        // SAFETY: the views are this device's, and the launch ends within this call.
        let end = unsafe { Launcher::new(self, 0, 0)?.run(request, &deadline, None) };
        let was_cut_short = match &end {
            Ok(end) => !end.flags.is_empty(),
            Err(error) => !matches!(error, Error::Driver(_)),
        };
        if was_cut_short {
            // SAFETY: the kernel keeps its views alive, and this thread has the turn.
            unsafe { borrows.repair_queues(self) }?;
        }
        check_end(end?.flags)
    }

    /// Loads a kernel that is to be enqueued without waiting, or captured in a CUDA Graph. It cannot have a raw
    /// queue.
    pub fn prepare_kernel<K: Kernel + Compiled>(
        &self,
        kernel: K,
        options: LaunchOptions,
    ) -> Result<PreparedKernel<K>> {
        let borrows = enqueued_borrows(self, &kernel)?;
        let _turn = self.turn();
        let (description, grid) = self.describe::<K>(&options)?;
        if let Some(gpu) = self.backend().gpu() {
            gpu.reserve_stacks(&description, options.stack)?;
        }
        Ok(PreparedKernel {
            kernel,
            borrows,
            description,
            grid,
            options,
            launcher: Launcher::new(self, 0, 0)?,
        })
    }

    /// The grid on which [`Device::launch_with`] would run `K`. This loads the kernel.
    pub fn grid<K: Kernel + Compiled>(&self, options: &LaunchOptions) -> Result<Grid> {
        Ok(self.describe::<K>(options)?.1)
    }

    fn describe<K: Kernel + Compiled>(
        &self,
        options: &LaunchOptions,
    ) -> Result<(KernelDescription, Grid)> {
        let kernel = KernelDescription::of::<K>(self, K::ptx(false))?;
        Ok((
            kernel,
            self.full_grid(&kernel, options.warps_per_block)?
                .resized(&kernel, options.blocks)?,
        ))
    }
}

/// A kernel that can be put on its device's stream any number of times, from [`Device::prepare_kernel`].
///
/// After a launch that fails or is stopped, the later ones do nothing until [`PreparedKernel::wait`] has reported
/// it. Dropping it waits too.
pub struct PreparedKernel<K> {
    kernel: K,
    borrows: Borrows,
    description: KernelDescription,
    grid: Grid,
    options: LaunchOptions,
    launcher: Launcher,
}

impl<K> PreparedKernel<K> {
    /// Gives later launches other fields.
    pub fn set(&mut self, kernel: K) -> Result<()>
    where
        K: Kernel,
    {
        (self.borrows, self.kernel) = (enqueued_borrows(self.launcher.device(), &kernel)?, kernel);
        Ok(())
    }

    /// Launches it after what is on the stream, and returns at once. On the CPU it runs within this call.
    pub fn enqueue(&mut self) -> Result<()> {
        self.submit(Target::Stream)
    }

    /// Adds a launch to the CUDA Graph that the device's stream is capturing.
    ///
    /// # Safety
    /// As for [`Run::capture`](crate::Run::capture).
    pub unsafe fn capture(&mut self) -> Result<()> {
        self.submit(Target::Graph)
    }

    /// Waits for the device's stream, and gives the error of the first launch that had one.
    pub fn wait(&mut self) -> Result<()> {
        let device = self.launcher.device().clone();
        let _turn = device.turn();
        let end = self.launcher.wait();
        self.launcher.reset()?;
        end?.map_or(Ok(()), |end| check_end(end.flags))
    }

    fn submit(&mut self, target: Target) -> Result<()> {
        let device = self.launcher.device().clone();
        let _turn = device.turn();
        let mut request = LaunchRequest::new(
            &self.description,
            (&raw const self.kernel).cast(),
            self.grid,
            self.options.stack,
        );
        request.time_limit = self.options.timeout;
        // SAFETY: the views are this device's. Dropping this waits, and else their memory is freed in stream order.
        unsafe {
            self.launcher
                .enqueue(request, self.options.cancel.as_ref(), target)
        }?;
        match target {
            Target::Stream => self.borrows.protect(&device),
            Target::Graph => Ok(()),
        }
    }
}

impl<K> fmt::Debug for PreparedKernel<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedKernel")
            .field("entry", &self.description.ptx.entry)
            .field("grid", &self.grid)
            .finish_non_exhaustive()
    }
}

impl<K> Drop for PreparedKernel<K> {
    fn drop(&mut self) {
        // During a panic, dropping the launcher cancels it first.
        if self.launcher.may_be_in_flight() && !std::thread::panicking() {
            let _ = self.wait();
        }
    }
}

fn enqueued_borrows(device: &Device, kernel: &impl Kernel) -> Result<Borrows> {
    let borrows = Borrows::of(device, kernel)?;
    borrows.check_can_enqueue().map(|()| borrows)
}

/// The error of a kernel that ended with these `flags`, if any.
fn check_end(flags: Flags) -> Result<()> {
    match flags {
        _ if flags.has(Flags::CANCELLED) => Err(StopReason::Cancelled.into()),
        _ if flags.has(Flags::TIME) => Err(StopReason::Timeout.into()),
        _ if flags.has(Flags::BROKEN_BARRIER) => Err(Error::BrokenBarrier),
        _ => Ok(()),
    }
}
