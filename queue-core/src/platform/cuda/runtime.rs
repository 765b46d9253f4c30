//! What `core` needs from a target with no runtime: a panic handler and byte comparison.

use super::shared;
use crate::platform::{Fault, Flags, Signals, Update, native};
use core::arch::asm;
use core::panic::PanicInfo;
use core::sync::atomic::Ordering::Relaxed;

/// Stops the launch, records where the first panic was, and ends this lane. A trap would make the
/// GPU unusable for the rest of the process. Using nothing of the panic but its location lets the
/// compiler drop all formatting.
#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    // SAFETY: `enter` stored the pointer before any lane ran the kernel.
    let signals = unsafe { &*(shared::read::<u64>(shared::start()) as *const Signals) };
    let before = native::update(&signals.flags, Update::Or, Flags::PANICKED.bits(), Relaxed);
    if let Some(location) = info
        .location()
        .filter(|_| before & Flags::PANICKED.bits() == 0)
    {
        let (file, line) = (location.file(), location.line());
        // SAFETY: only the lane that set the flag gets here.
        unsafe {
            signals.fault.get().write(Fault {
                file: file.as_ptr() as u64,
                file_len: file.len() as u32,
                line,
            })
        };
    }
    // SAFETY: a lane may exit at any time; collectives go on without it.
    unsafe { asm!("exit;", options(noreturn)) }
}

/// Comparing slices compiles to a call of this.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    for i in 0..len {
        // SAFETY: C's contract: both point to `len` bytes.
        let (left, right) = unsafe { (*left.add(i), *right.add(i)) };
        if left != right {
            return i32::from(left) - i32::from(right);
        }
    }
    0
}
