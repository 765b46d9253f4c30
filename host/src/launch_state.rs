//! The one path by which every kernel is launched.

use crate::backend::{Backend, RESULT_BYTES, Tray};
use crate::cancel::Patience;
use crate::memory::{Block, Region};
use crate::{Device, Error, Grid, Result};
use bytemuck::Pod;
use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use warpq_core::Kernel;
use warpq_core::kernel::{Parcel, Ptx};
use warpq_core::platform::{Fault, Flags, Launch, Signals};

/// Where the caller's bytes start, after the [`Signals`].
const OWN: usize = size_of::<Signals>().next_multiple_of(size_of::<Parcel>());

/// The zeroed device memory of one launch: the signals, and then bytes for the caller. Its start comes back
/// with the launch, so that a short one is a single operation.
pub struct LaunchState(Block);

/// How a launch ended.
pub struct Ending {
    /// Why it stopped, if it did.
    pub flags: Flags,
    /// The start of its state.
    start: Vec<u8>,
}

impl LaunchState {
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        Block::zeroed(
            device,
            (OWN + bytes).div_ceil(size_of::<Parcel>()),
            size_of::<Parcel>(),
        )
        .map(Self)
    }

    fn device(&self) -> &Device {
        self.0.device()
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// The device address of the caller's byte at `offset`.
    pub fn address<T>(&self, offset: usize) -> *mut T {
        self.0.address(OWN + offset)
    }

    /// What the launch that had this `ending` left in the caller's bytes.
    pub fn read<T: Pod>(&self, ending: &Ending, offset: usize, len: usize) -> Result<Vec<T>> {
        match ending
            .start
            .get(OWN + offset..OWN + offset + len * size_of::<T>())
        {
            Some(bytes) => Ok(bytemuck::pod_collect_to_vec(bytes)),
            None => self.0.region().read(OWN + offset, len),
        }
    }

    /// Runs `kernel` to its end, with the turn in hand. With a `slice` the launch is one that can be
    /// resumed: it stops after that long, or for another thread.
    ///
    /// # Safety
    /// The kernel points only into this device's memory, and `ptx` was compiled from it. No launch
    /// has used this state.
    pub unsafe fn launch<K: Kernel>(
        &self,
        kernel: &K,
        ptx: &'static Ptx,
        grid: Grid,
        (patience, slice): (&Patience, Option<Duration>),
    ) -> Result<Ending> {
        let (device, result_bytes) = (self.device(), self.bytes().min(RESULT_BYTES));
        let Tray {
            request, results, ..
        } = device.backend().tray();
        let time_limit = patience.time_left().into_iter().chain(slice).min();
        let time_limit_ns = time_limit
            .and_then(|limit| limit.as_nanos().try_into().ok())
            .unwrap_or(u64::MAX);
        // SAFETY: both outlive the launch, and the device can read the request word at this address.
        let launch = unsafe { Launch::new(self.0.address(0), request.as_ptr(), time_limit_ns) };
        let download = || self.0.region().read(0, result_bytes);
        let run = || match device.backend() {
            Backend::Gpu(gpu) => {
                // The flags come first, and only a launch with a panic delivers none in place of these.
                results.write(bytemuck::bytes_of(&Flags::PANICKED));
                // SAFETY: the caller's promise.
                unsafe { gpu.run(*kernel, ptx, launch, self.bytes(), grid) }?;
                let start = results.read(result_bytes);
                if flags_in(&start).has(Flags::PANICKED) {
                    download()
                } else {
                    Ok(start)
                }
            }
            Backend::Host(host) => {
                // SAFETY: the caller's promise.
                unsafe { host.run(kernel, &launch, grid.blocks) }?;
                download()
            }
        };
        request.store(0, Relaxed);
        device.turns().set_suspendable(slice.is_some());
        let start = match &patience.cancel {
            Some(cancel) => cancel.during(device, run),
            None => run(),
        };
        device.turns().set_suspendable(false);
        let start = start?;
        let flags = flags_in(&start);
        if flags.has(Flags::PANICKED) {
            let fault: Fault = field(&start, offset_of!(Signals, fault));
            let len = fault.file_len as usize;
            // SAFETY: the name is a constant of the module, which stays loaded.
            let name = unsafe { Region::new(device, fault.file as *mut u8, len) }.read(0, len)?;
            return Err(Error::Panic {
                file: String::from_utf8_lossy(&name).into_owned(),
                line: fault.line,
                message: None,
            });
        }
        Ok(Ending { flags, start })
    }
}

fn flags_in(state: &[u8]) -> Flags {
    const { assert!(offset_of!(Signals, flags) == 0) };
    field(state, 0)
}

fn field<T: Pod>(bytes: &[u8], offset: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[offset..][..size_of::<T>()])
}
