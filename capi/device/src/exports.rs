//! The functions that CUDA C++ links against. `warpq.cuh` wraps them.

use crate::{Descriptor, with_item_type};
use core::ffi::c_void;
use warpq::__private::audit::Mode;
use warpq::__private::platform::cuda;
use warpq::Warp;
use warpq::bytemuck::Pod;
use warpq::platform::Interrupted;
use warpq::queue::{Next, Port, QueueView, TryFifo, Worklist};

/// In a result: this lane's item was pushed, or it was given one.
pub const WARPQ_MOVED: u32 = 1;
/// In a result, on all lanes: the work has ended or the queue was stopped. Return from the kernel.
pub const WARPQ_LEAVE: u32 = 2;

#[derive(Clone, Copy)]
enum Call {
    TryPush,
    TryPop,
    Spawn,
    Next,
}

/// # Safety
/// `item` points to an item of the queue, aligned to 4.
#[inline(always)]
unsafe fn call_as<T: Pod, M: Mode, W: Warp>(
    warp: W,
    queue: &'static Descriptor,
    mut port: Port<'static, M::Stored<T>, TryFifo, W>,
    call: Call,
    item: *mut T,
    takes_part: bool,
) -> (Port<'static, M::Stored<T>, TryFifo, W>, u32) {
    // SAFETY: the caller's promise.
    let make = || M::store(unsafe { item.read() }, || queue.ledger.next_id());
    let give = |popped: Option<M::Stored<T>>| {
        if let Some(tagged) = popped.and_then(M::tagged::<T>) {
            queue.ledger.consume(tagged.id(), tagged.is_whole());
        }
        popped
            // SAFETY: the caller's promise.
            .map(|popped| unsafe { item.write(M::item(popped)) })
            .is_some()
    };
    let moved = match call {
        Call::TryPush => port
            .try_push_with(takes_part, make)
            .map(|refused| takes_part && refused.0.is_none()),
        Call::TryPop => match port.try_pop(takes_part) {
            Ok(popped) => Ok(give(popped)),
            Err(stopped) => return (port, u32::from(give(stopped.item)) | WARPQ_LEAVE),
        },
        Call::Spawn | Call::Next => {
            let mut worklist = Worklist::new(port, queue.counts.atom(0));
            let moved = match call {
                Call::Spawn => worklist
                    .spawn(takes_part, make)
                    .map(|refused| takes_part && refused.0.is_none()),
                _ if warp.stopping() => Err(Interrupted),
                _ => worklist.next(takes_part).and_then(|next| match next {
                    Next::Work(popped) => Ok(give(popped)),
                    Next::End => Err(Interrupted),
                }),
            };
            port = worklist.into_port();
            moved
        }
    };
    if matches!(call, Call::Spawn) && takes_part && moved == Ok(false) {
        queue.counts.fetch_add(1, 1);
        warp.stop();
    }
    (
        port,
        moved.map_or(WARPQ_LEAVE, |moved| u32::from(moved) * WARPQ_MOVED),
    )
}

/// # Safety
/// As the exported functions say.
#[inline(always)]
unsafe fn dispatch(
    queue: *const c_void,
    memory: *mut u32,
    call: Call,
    item: *mut c_void,
    takes_part: bool,
) -> u32 {
    // SAFETY: the host library wrote the descriptor, for a queue of the type that is chosen here, and
    // sized every array that is indexed.
    unsafe {
        let queue = &*queue.cast::<Descriptor>();
        let warp = cuda::foreign(queue.launch);
        with_item_type!(queue.item_words, queue.is_audited != 0, |T, M| {
            let mut port =
                QueueView::<<M as Mode>::Stored<T>, TryFifo>::from_raw(queue.queue).attach(warp);
            *port.memory() = [*memory & 1 != 0, *memory & 2 != 0];
            let (mut port, result) =
                call_as::<T, M, _>(warp, queue, port, call, item.cast(), takes_part);
            *memory = u32::from(port.memory()[0]) | u32::from(port.memory()[1]) << 1;
            result
        })
    }
}

/// Collective. Pushes the item of each lane that has one, if there is room.
///
/// # Safety
/// `queue` is from `warpq_device_handle`. `memory` is a word of this lane that starts as 0 and is kept
/// between calls. `item` is aligned to 4. Blocks are one-dimensional and made of whole warps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_try_push(
    queue: *const c_void,
    memory: *mut u32,
    item: *const c_void,
    has_one: u32,
) -> u32 {
    // SAFETY: the caller's promise. A push only reads the item.
    unsafe { dispatch(queue, memory, Call::TryPush, item.cast_mut(), has_one != 0) }
}

/// Collective. Pops an item for each lane that wants one, if there is one.
///
/// # Safety
/// As for `warpq_try_push`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_try_pop(
    queue: *const c_void,
    memory: *mut u32,
    item: *mut c_void,
    wants_one: u32,
) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { dispatch(queue, memory, Call::TryPop, item, wants_one != 0) }
}

/// Collective. In a persistent loop, adds the item of each lane that has one. A full queue stops the
/// loop, and `warpq_finish` reports it.
///
/// # Safety
/// As for `warpq_try_push`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_spawn(
    queue: *const c_void,
    memory: *mut u32,
    item: *const c_void,
    has_one: u32,
) -> u32 {
    // SAFETY: the caller's promise. A push only reads the item.
    unsafe { dispatch(queue, memory, Call::Spawn, item.cast_mut(), has_one != 0) }
}

/// Collective. In a persistent loop, retires the item of each lane that has finished one, then waits
/// for more items or for the exact end of the work.
///
/// # Safety
/// As for `warpq_try_push`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpq_next(
    queue: *const c_void,
    memory: *mut u32,
    item: *mut c_void,
    finished: u32,
) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { dispatch(queue, memory, Call::Next, item, finished != 0) }
}
