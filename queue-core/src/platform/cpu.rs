//! The CPU platform: each thread is a warp of one lane.

use super::{Block, Flags, Launch, Shape, Warp, sealed::Sealed};
use crate::Kernel;
use bytemuck::Pod;
use core::cell::{Cell, RefCell};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::boxed::Box;
use std::panic::{self, AssertUnwindSafe};
use std::string::{String, ToString};
use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};
use std::{io, thread, thread_local, vec};

/// A panic in a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Panic {
    /// The source file.
    pub file: String,
    /// The line in it.
    pub line: u32,
    /// What the panic said. A GPU does not record this.
    pub message: Option<String>,
}

/// Runs `warps` warps of `kernel` on up to `threads` threads, this one included, and returns the
/// first panic. As on a GPU, a warp that has no thread starts only when another has ended.
///
/// # Safety
/// `launch` and the kernel's views are in the host's memory.
pub unsafe fn run<K: Kernel>(
    kernel: &K,
    launch: &Launch,
    warps: u32,
    threads: u32,
) -> io::Result<Option<Panic>> {
    let started = Instant::now();
    let next_warp = AtomicU32::new(0);
    let first_panic = OnceLock::new();
    let work = || {
        let [mut local, mut shared] = [K::local_bytes, K::block_bytes]
            .map(|bytes| vec![0_u128; bytes(Shape::CPU).div_ceil(16) as usize]);
        let mut warp = Cpu {
            launch,
            started: &started,
            local: local.as_mut_ptr().cast(),
            shared: shared.as_mut_ptr().cast(),
            index: 0,
            count: warps,
        };
        loop {
            warp.index = next_warp.fetch_add(1, Relaxed);
            if warp.index >= warps {
                break;
            }
            if let Err(panic) = catch_panic(|| kernel.run(warp)) {
                first_panic.get_or_init(|| panic);
                warp.raise(Flags::PANICKED);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(warps) {
            thread::Builder::new()
                .spawn_scoped(scope, work)
                .inspect_err(|_| {
                    // Threads that did start may wait for this one, as for one that has panicked.
                    let flags = &launch.signals().flags;
                    super::native::update(
                        flags,
                        super::Update::Or,
                        Flags::PANICKED.bits(),
                        Relaxed,
                    );
                })?;
        }
        work();
        io::Result::Ok(())
    })?;
    Ok(first_panic.into_inner())
}

/// Runs `body`, and turns a panic into its description. Only a hook learns where a panic was, so
/// the first call installs one, which passes on all panics but a kernel's.
fn catch_panic(body: impl FnOnce()) -> Result<(), Panic> {
    thread_local! {
        static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
        static CAUGHT: RefCell<Panic> = RefCell::default();
    }
    static HOOK: Once = Once::new();
    // The hook cannot be changed during a panic, and a destructor may launch during one.
    if !thread::panicking() {
        HOOK.call_once(|| {
            let outer = panic::take_hook();
            panic::set_hook(Box::new(move |info| match info.location() {
                Some(location) if IN_KERNEL.get() => CAUGHT.set(Panic {
                    file: location.file().to_string(),
                    line: location.line(),
                    message: info.payload_as_str().map(str::to_string),
                }),
                _ => outer(info),
            }));
        });
    }
    let was_in_kernel = IN_KERNEL.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    IN_KERNEL.set(was_in_kernel);
    result.map_err(|_| CAUGHT.take())
}

#[derive(Clone, Copy)]
struct Cpu<'a> {
    launch: &'a Launch,
    started: &'a Instant,
    local: *mut u8,
    shared: *mut u8,
    index: u32,
    count: u32,
}

impl Sealed for Cpu<'_> {}

impl Warp for Cpu<'_> {
    const POLLS_PER_STOP_CHECK: u32 = 8;

    #[inline(always)]
    fn shape(self) -> Shape {
        Shape::CPU
    }

    #[inline(always)]
    fn lane(self) -> u32 {
        0
    }

    #[inline(always)]
    fn block(self) -> Block {
        Block {
            index: self.index,
            count: self.count,
            warp: 0,
            warps: 1,
        }
    }

    #[inline(always)]
    fn launch(&self) -> &Launch {
        self.launch
    }

    #[inline(always)]
    fn ballot(self, vote: bool) -> u32 {
        vote.into()
    }

    #[inline(always)]
    fn shuffle(self, value: u32, _: u32) -> u32 {
        value
    }

    #[inline(always)]
    fn shuffle_value<T: Pod>(self, value: T, _: u32) -> T {
        value
    }

    #[inline(always)]
    fn sync(self) {}

    #[inline(always)]
    fn sync_block(self) {}

    #[inline(always)]
    fn any_in_block(self, vote: bool) -> bool {
        vote
    }

    #[inline(always)]
    unsafe fn read_shared<T: Pod>(self, offset: u32) -> T {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe {
            Self {
                local: self.shared,
                ..self
            }
            .read_local(offset)
        }
    }

    #[inline(always)]
    unsafe fn write_shared<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe {
            Self {
                local: self.shared,
                ..self
            }
            .write_local(offset, value)
        }
    }

    #[inline(always)]
    unsafe fn add_shared(self, offset: u32, value: u32) -> u32 {
        // SAFETY: the caller's promise, and the block is this one thread.
        unsafe {
            let old: u32 = self.read_shared(offset);
            self.write_shared(offset, old.wrapping_add(value));
            old
        }
    }

    #[inline(always)]
    unsafe fn read_local<T: Pod>(self, offset: u32) -> T {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe { self.local.add(offset as usize).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn write_local<T: Pod>(self, offset: u32, value: T) {
        // SAFETY: the caller keeps within the thread's own allocation.
        unsafe {
            self.local
                .add(offset as usize)
                .cast::<T>()
                .write_unaligned(value)
        }
    }

    fn now(self) -> u64 {
        // Zero means "never" in `Signals`.
        self.started.elapsed().as_nanos() as u64 + 1
    }

    fn pause(self, polls: u32, _: u32) {
        match polls {
            0..8 => (0..1 << polls).for_each(|_| core::hint::spin_loop()),
            8..4096 => thread::yield_now(),
            _ => thread::sleep(Duration::from_micros(50)),
        }
    }
}
