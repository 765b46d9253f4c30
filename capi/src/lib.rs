//! The host library of the interface for CUDA C++. `include/warpq.h` is generated from it.
//!
//! A function that can fail returns null on success, and else a message that stays valid until the
//! thread's next call. Each first waits for all work on the queue's GPU.

mod owner;

use owner::{Failure, Owner};
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_void};
use std::{ptr, slice};

/// A queue on a GPU.
pub struct WarpqQueue(Owner);

/// What queue to make.
#[repr(C)]
pub struct WarpqConfig {
    /// The GPU's ordinal. The queue is in its primary context, which the CUDA runtime uses.
    pub device: u32,
    /// The size of an item: 4, 8, 16 or 32.
    pub item_bytes: u32,
    /// The least number of items that it holds, up to 2^30.
    pub capacity: u64,
    /// The most items to audit over its life, at a bit each; or 0 for no audit.
    pub audit_items: u64,
    /// The time after which a kernel's waits end; or 0 for no limit.
    pub timeout_ms: u64,
}

/// What an audit found. An item that is still queued counts as lost.
#[repr(C)]
pub struct WarpqAudit {
    /// The items that entered the queue.
    pub pushed: u64,
    /// The items that left it, repeats included.
    pub consumed: u64,
    /// Items that never left it.
    pub lost: u64,
    /// Times that an item left it again.
    pub duplicated: u64,
    /// Items that left it changed.
    pub corrupted: u64,
}

fn status(work: impl FnOnce() -> Result<(), Failure>) -> *const c_char {
    thread_local! {
        static MESSAGE: RefCell<CString> = RefCell::default();
    }
    let Err(failure) = work() else {
        return ptr::null();
    };
    MESSAGE.set(CString::new(failure.to_string()).unwrap_or_default());
    MESSAGE.with_borrow(|message| message.as_ptr())
}

/// Makes an empty FIFO queue.
///
/// # Safety
/// Both pointers are valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_create(
    config: *const WarpqConfig,
    queue: *mut *mut WarpqQueue,
) -> *const c_char {
    status(|| {
        // SAFETY: the caller's promise.
        unsafe { queue.write(Box::into_raw(Box::new(WarpqQueue(Owner::new(&*config)?)))) };
        Ok(())
    })
}

/// Frees a queue, once the GPU's kernels have ended. Null is ignored.
///
/// # Safety
/// `queue` is from `warpq_create`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_destroy(queue: *mut WarpqQueue) {
    if !queue.is_null() {
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(queue) });
    }
}

/// What kernels pass to the device functions.
///
/// # Safety
/// `queue` is from `warpq_create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_device_handle(queue: *const WarpqQueue) -> *const c_void {
    // SAFETY: the caller's promise.
    unsafe { &*queue }.0.handle()
}

/// Appends `count` items from the host, such as the seeds of a persistent loop. If they do not fit,
/// none is added.
///
/// # Safety
/// `queue` is from `warpq_create`, and `items` points to that many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_add(
    queue: *mut WarpqQueue,
    items: *const c_void,
    count: usize,
) -> *const c_char {
    // SAFETY: the caller's promise.
    let owner = unsafe { &mut (*queue).0 };
    let bytes = if count == 0 {
        &[]
    } else {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(items.cast(), count * owner.item_bytes()) }
    };
    status(|| owner.add(bytes))
}

/// Call it after each kernel. It fails if the kernel was stopped, so that its result is partial, and
/// either way makes the queue ready for the next. `queued` is set to the number of items left.
///
/// # Safety
/// `queue` is from `warpq_create`, and `queued` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_finish(queue: *mut WarpqQueue, queued: *mut u64) -> *const c_char {
    // SAFETY: the caller's promise.
    status(|| unsafe { (*queue).0.finish(&mut *queued) })
}

/// Reads the audit.
///
/// # Safety
/// `queue` is from `warpq_create`, and `audit` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_audit(
    queue: *const WarpqQueue,
    audit: *mut WarpqAudit,
) -> *const c_char {
    status(|| {
        // SAFETY: the caller's promise.
        let report = unsafe { &*queue }.0.audit()?;
        let [lost, duplicated, corrupted] =
            [report.lost, report.duplicated, report.corrupted].map(|faults| faults.count);
        // SAFETY: the caller's promise.
        unsafe {
            audit.write(WarpqAudit {
                pushed: report.pushed,
                consumed: report.consumed,
                lost,
                duplicated,
                corrupted,
            })
        };
        Ok(())
    })
}
