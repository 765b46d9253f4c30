//! The one path by which every kernel is launched. Enqueueing and waiting are separate steps.

use super::{Grid, KernelDescription};
use crate::backend::{Backend, DEFAULT_STACK_BYTES, StackPin, refuse_capture};
use crate::cancel::{Deadline, Subscription};
use crate::host_page::HostPage;
use crate::memory::{Block, Region};
use crate::{Cancel, Device, Error, Result};
use bytemuck::Pod;
use cudarc::driver::sys;
use std::mem::offset_of;
use std::sync::Arc;
use std::time::Duration;
use warpq_core::platform::{Fault, Flags, Launch, LaunchSettings, Signals};

/// Where the kernel's own state starts.
const OWN_STATE: usize = size_of::<Signals>();

/// One launch.
#[derive(Clone, Copy)]
pub struct LaunchRequest<'a> {
    pub kernel: &'a KernelDescription,
    /// The bytes of the kernel's fields.
    pub arguments: *const u8,
    pub grid: Grid,
    /// The stack that recursion may take in each thread.
    pub stack: Option<usize>,
    pub time_limit: Option<Duration>,
    /// See [`LaunchSettings`].
    pub serial: u32,
    pub always_halts: bool,
}

impl<'a> LaunchRequest<'a> {
    pub fn new(
        kernel: &'a KernelDescription,
        arguments: *const u8,
        grid: Grid,
        stack: Option<usize>,
    ) -> Self {
        Self {
            kernel,
            arguments,
            grid,
            stack,
            time_limit: None,
            serial: 0,
            always_halts: false,
        }
    }
}

/// Where a launch goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// The device's stream. On the CPU it runs at once.
    Stream,
    /// The CUDA Graph that the stream is capturing.
    Graph,
}

/// How the last launch that was not skipped ended.
#[derive(Clone, Copy)]
pub struct End {
    pub flags: Flags,
    pub serial: u32,
}

/// Launches one kernel any number of times, on device state and a host page of its own. `Signals` says how launches
/// share that state. Its methods need the device's turn.
pub struct Launcher {
    state: Block,
    page: Arc<HostPage>,
    subscription: Option<Subscription>,
    /// The launches that have not been waited for.
    in_flight: u32,
    /// Whether a graph may launch it at any time.
    is_captured: bool,
    stack_pins: Vec<StackPin>,
    /// Whether the state is known to be halted, and so not zeros.
    is_halted: bool,
    has_failed: bool,
    /// Whether the kernel is a scheduler, and the settings of its last launch.
    is_scheduler: bool,
    settings: LaunchSettings,
    /// The launches that did nothing, as the state was halted.
    pub skipped: u32,
    /// What a launch on the CPU failed with, until it is waited for.
    host_failure: Option<Error>,
}

impl Launcher {
    /// Makes one whose kernel has so many bytes of state and of results.
    pub fn new(device: &Device, state_bytes: usize, result_bytes: usize) -> Result<Self> {
        Ok(Self {
            state: Block::zeroed(device, (OWN_STATE + state_bytes).div_ceil(16), 16)?,
            page: Arc::new(HostPage::new(device, result_bytes)?),
            subscription: None,
            in_flight: 0,
            is_captured: false,
            stack_pins: Vec::new(),
            is_halted: false,
            has_failed: false,
            is_scheduler: false,
            settings: LaunchSettings::default(),
            skipped: 0,
            host_failure: None,
        })
    }

    pub fn device(&self) -> &Device {
        self.state.device()
    }

    pub fn page(&self) -> &HostPage {
        &self.page
    }

    pub fn is_captured(&self) -> bool {
        self.is_captured
    }

    /// Whether a launch may be running, or have ended unseen.
    pub fn may_be_in_flight(&self) -> bool {
        self.in_flight > 0 || self.is_captured
    }

    /// Whether any launch has been enqueued and not waited for.
    pub fn has_launches(&self) -> bool {
        self.in_flight > 0
    }

    /// Whether the next wait may tell of a launch with this `serial`. It does not once a later one has ended.
    pub fn may_yet_end(&self, serial: u32) -> bool {
        self.has_launches()
            && self
                .page
                .end()
                .is_none_or(|(_, ended)| ended.wrapping_sub(serial).cast_signed() <= 0)
    }

    /// Whether a launch has failed since the last reset.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// The kernel's own state, from `offset` on.
    pub fn state(&self, offset: usize) -> Region<'_> {
        self.state
            .region()
            .part(OWN_STATE + offset, self.state.bytes() - OWN_STATE - offset)
    }

    /// Zeroes the state if it is halted, so that launches run again.
    pub fn reset(&mut self) -> Result<()> {
        if self.is_halted {
            self.state.region().fill(0, self.state.bytes())?;
            (self.is_halted, self.has_failed) = (false, false);
        }
        Ok(())
    }

    /// Makes `cancel`, and no earlier handle, stop its launches.
    fn listen_to(&mut self, cancel: Option<&Cancel>) {
        self.subscription = None;
        self.page.withdraw(Flags::CANCELLED.with(Flags::YIELD));
        self.subscription = cancel.map(|cancel| cancel.subscribe(&self.page));
    }

    /// Enqueues a launch, which `cancel` can stop. If this fails, nothing was launched.
    ///
    /// # Safety
    /// The arguments are those of the kernel, and point only into this device's memory until the launch has ended.
    pub unsafe fn enqueue(
        &mut self,
        request: LaunchRequest<'_>,
        cancel: Option<&Cancel>,
        target: Target,
    ) -> Result<()> {
        let LaunchRequest {
            kernel,
            arguments,
            grid,
            stack,
            ..
        } = request;
        let settings = LaunchSettings {
            time_limit_ns: request
                .time_limit
                .and_then(|limit| limit.as_nanos().try_into().ok())
                .unwrap_or(u64::MAX),
            stack_bytes: stack
                .unwrap_or(DEFAULT_STACK_BYTES)
                .try_into()
                .unwrap_or(u32::MAX),
            serial: request.serial,
            always_halts: request.always_halts,
            may_be_halted: target == Target::Graph || self.may_be_in_flight(),
        };
        if target == Target::Stream {
            self.reset()?;
        }
        self.listen_to(cancel);
        // SAFETY: the caller's promise, and dropping the launcher waits before it gives up the state and the page.
        unsafe {
            let launch = Launch::new(self.state.address(0), self.page.words(), settings);
            match (self.state.device().backend(), target) {
                (Backend::Gpu(gpu), Target::Stream) => {
                    let function = gpu.function(kernel)?;
                    let _stacks = gpu.memory.prepare_launch(function.stack_bytes(stack))?;
                    gpu.memory.timer.before_operation()?;
                    gpu.launch(&function, launch, arguments, grid)?;
                }
                (Backend::Gpu(gpu), Target::Graph) if refuse_capture(&gpu.stream).is_err() => {
                    let function = gpu.function(kernel)?;
                    self.stack_pins
                        .extend(gpu.memory.stacks.pin(function.stack_bytes(stack))?);
                    gpu.launch(&function, launch, arguments, grid)?;
                    self.is_captured = true;
                }
                (Backend::Host(host), Target::Stream) => {
                    let failure =
                        (kernel.run_on_host)(host, arguments, &launch, grid.blocks, stack).err();
                    self.host_failure = self.host_failure.take().or(failure);
                }
                (_, Target::Graph) => {
                    return Err(Error::Invalid(
                        "the device's stream is not being captured".into(),
                    ));
                }
            }
        }
        self.in_flight = self
            .in_flight
            .saturating_add((target == Target::Stream).into());
        (self.is_scheduler, self.settings) = (kernel.is_scheduler, settings);
        Ok(())
    }

    /// Waits for all launches. Returns how the last one ended, if any has since the last wait, or its fault.
    pub fn wait(&mut self) -> Result<Option<End>> {
        self.device()
            .stream()
            .map_or(Ok(()), |stream| refuse_capture(stream))?;
        self.find_end()
            .inspect_err(|_| (self.is_halted, self.has_failed) = (true, true))
    }

    /// As [`Launcher::wait`], but stops a launch that is still running at the `deadline`.
    pub fn wait_within(&mut self, deadline: &Deadline) -> Result<Option<End>> {
        self.listen_to(deadline.cancel.as_ref());
        if let (Some(stream), Some(_)) = (self.device().stream(), deadline.time_left()) {
            refuse_capture(stream)?;
            // SAFETY: the device keeps the stream alive. The wait reports any error.
            while unsafe { sys::cuStreamQuery(stream.cu_stream()) }
                == sys::CUresult::CUDA_ERROR_NOT_READY
            {
                if deadline.time_left() == Some(Duration::ZERO) {
                    self.page.request(Flags::TIME);
                    break;
                }
                std::thread::yield_now();
            }
        }
        let end = self.wait();
        self.page.withdraw(Flags::TIME);
        end
    }

    fn find_end(&mut self) -> Result<Option<End>> {
        self.device()
            .backend()
            .gpu()
            .map_or(Ok(()), |gpu| gpu.memory.wait())?;
        let (launches, end) = (std::mem::take(&mut self.in_flight), self.page.take_end());
        if let Some(failure) = self.host_failure.take() {
            return Err(failure);
        }
        match end {
            // The page tells all about a single launch, which saves reading the state.
            Some((flags, _)) if launches == 1 && !self.is_captured => {
                self.is_halted =
                    self.settings.always_halts || !flags.is_complete(self.is_scheduler);
            }
            _ => self.read_signals()?,
        }
        Ok(end.map(|(flags, serial)| End { flags, serial }))
    }

    /// Enqueues a launch that ends by the `deadline`, and waits for it. With a `slice` it also stops after that
    /// long, or for another thread that wants the device.
    ///
    /// # Safety
    /// As for [`Launcher::enqueue`].
    pub unsafe fn run(
        &mut self,
        mut request: LaunchRequest<'_>,
        deadline: &Deadline,
        slice: Option<Duration>,
    ) -> Result<End> {
        let device = self.device().clone();
        request.time_limit = deadline.time_left().into_iter().chain(slice).min();
        device.turns().set_suspendable(slice.map(|_| &self.page));
        // SAFETY: the caller's promise.
        let end = unsafe { self.enqueue(request, deadline.cancel.as_ref(), Target::Stream) }
            .and_then(|()| self.wait());
        device.turns().set_suspendable(None);
        self.page.withdraw(Flags::YIELD);
        end?.ok_or_else(|| {
            Error::Invalid("a graph launched this kernel while the host was running it".into())
        })
    }

    /// Finds whether the state is halted, counts the skipped launches, and fails with the first lane's fault.
    fn read_signals(&mut self) -> Result<()> {
        let signals: Vec<u8> = self.state.region().read(0, size_of::<Signals>())?;
        let flags: Flags = field(&signals, offset_of!(Signals, flags));
        let halted: u32 = field(&signals, offset_of!(Signals, halted));
        self.is_halted = halted > 0 || flags.has(Flags::PANICKED);
        if halted > 1 {
            self.state
                .region()
                .write(offset_of!(Signals, halted), &[1_u32])?;
            self.skipped = self.skipped.saturating_add(halted - 1);
        }
        if !flags.has(Flags::PANICKED) {
            return Ok(());
        }
        let fault: Fault = field(&signals, offset_of!(Signals, fault));
        if fault.file == 0 {
            return Err(match flags.has(Flags::STACK_OVERFLOW) {
                true => Error::StackOverflow {
                    bytes: self.settings.stack_bytes as usize,
                },
                false => Error::Diverged,
            });
        }
        let len = fault.file_len as usize;
        // SAFETY: the name is a constant of the module, which stays loaded.
        let name =
            unsafe { Region::new(self.device(), fault.file as *mut u8, len) }.read(0, len)?;
        Err(Error::Panic {
            file: String::from_utf8_lossy(&name).into_owned(),
            line: fault.line,
            message: None,
        })
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if self.may_be_in_flight() {
            self.page.request(Flags::CANCELLED);
            let device = self.device().clone();
            let _turn = device.turn();
            if let Err(Error::Capturing | Error::Driver(_)) = self.wait() {
                // A launch may still write the page.
                return std::mem::forget(self.page.clone());
            }
        }
        self.state.is_zero = !self.is_halted;
    }
}

fn field<T: Pod>(bytes: &[u8], offset: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[offset..][..size_of::<T>()])
}
