//! Memory operations that a model checker sees, and that are the host's own outside a modelled launch.
//!
//! The algorithms work on ordinary addresses. Under loom each word that is touched gets a stand-in
//! from a stock made before the lanes start, since to loom making one is itself a write. Atomics in
//! stock are zero, so a stand-in holds its word's difference from the value at launch.

use super::{Checker, weaken};
use crate::platform::{Atom, Update, Word, host_atomic as host};
use core::cell::RefCell;
use core::sync::atomic::Ordering::{self, Relaxed};
use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicU32, AtomicU64};
use std::rc::Rc;
use std::thread_local;
use std::vec::Vec;

thread_local! {
    static TRACKER: RefCell<Option<Tracker>> = const { RefCell::new(None) };
}

#[derive(Clone)]
enum Tracker {
    Loom(Rc<Shadow>),
    Shuttle,
}

struct Shadow {
    narrow: Stock<AtomicU32>,
    wide: Stock<AtomicU64>,
    plain: Stock<UnsafeCell<()>>,
    /// For words of shared memory that lanes add to, so that a plain read races with an addition.
    added: Stock<AtomicU32>,
}

/// Stand-ins, and the addresses of those in use.
struct Stock<T> {
    stand_ins: Vec<T>,
    addresses: RefCell<Vec<*mut u8>>,
}

impl<T: Default> Stock<T> {
    fn new(len: usize) -> Self {
        Self {
            stand_ins: (0..len).map(|_| T::default()).collect(),
            addresses: RefCell::default(),
        }
    }

    fn at(&self, address: *mut u8) -> &T {
        let mut addresses = self.addresses.borrow_mut();
        let index = addresses
            .iter()
            .position(|known| *known == address)
            .unwrap_or_else(|| {
                addresses.push(address);
                addresses.len() - 1
            });
        self.stand_ins
            .get(index)
            .expect("this case touches too much memory for loom")
    }
}

/// Ends the tracking when dropped.
pub struct Tracking;

impl Drop for Tracking {
    fn drop(&mut self) {
        TRACKER.take();
    }
}

/// Shows this system thread's memory operations to `checker`.
pub fn track(checker: Checker) -> Tracking {
    TRACKER.set(Some(match checker {
        Checker::Loom => Tracker::Loom(Rc::new(Shadow {
            narrow: Stock::new(64),
            wide: Stock::new(32),
            plain: Stock::new(320),
            added: Stock::new(16),
        })),
        Checker::Shuttle => Tracker::Shuttle,
    }));
    Tracking
}

/// Lets the checker switch threads. Returns loom's stand-ins if they are to be used.
fn shadow() -> Option<Rc<Shadow>> {
    match TRACKER.with_borrow(Clone::clone)? {
        Tracker::Loom(shadow) => Some(shadow),
        Tracker::Shuttle => {
            shuttle::thread::sleep(core::time::Duration::ZERO);
            None
        }
    }
}

/// Stores the atomics' final values where the host reads them, once all lanes are joined.
pub fn write_back() {
    let Some(shadow) = shadow() else { return };
    fn settle<W: Word>(addresses: &RefCell<Vec<*mut u8>>) {
        let addresses = addresses.borrow().clone();
        for address in addresses {
            // SAFETY: the address is that of an atom of this size.
            let atom = unsafe { &*address.cast::<Atom<W>>() };
            host::store(
                atom,
                update(atom, Update::Add, W::zeroed(), Relaxed),
                Relaxed,
            );
        }
    }
    settle::<u32>(&shadow.narrow.addresses);
    settle::<u64>(&shadow.wide.addresses);
}

/// Evaluates `$body` on the stand-in `$cell` of `$atom`, or else `$otherwise`. `$stored` converts a
/// value for the stand-in, and the result is converted back.
macro_rules! on_stand_in {
    ($atom:ident, |$cell:ident, $stored:ident| $body:expr, else $otherwise:expr) => {
        match shadow() {
            Some(shadow) if W::WIDE => on_stand_in!($atom, shadow.wide, u64, $cell, $stored, $body),
            Some(shadow) => on_stand_in!($atom, shadow.narrow, u32, $cell, $stored, $body),
            None => $otherwise,
        }
    };
    ($atom:ident, $stock:expr, $bits:ty, $cell:ident, $stored:ident, $body:expr) => {{
        let at_launch = <$bits>::truncate(host::load($atom, Relaxed).into());
        let $cell = $stock.at($atom.as_ptr().cast());
        let $stored = |value: W| <$bits>::truncate(value.into()).wrapping_sub(at_launch);
        let result: $bits = $body;
        W::truncate(result.wrapping_add(at_launch).into())
    }};
}

#[track_caller]
pub fn load<W: Word>(atom: &Atom<W>, order: Ordering) -> W {
    let order = weaken::ordering(order);
    on_stand_in!(atom, |cell, _stored| cell.load(order), else host::load(atom, order))
}

#[track_caller]
pub fn store<W: Word>(atom: &Atom<W>, value: W, order: Ordering) {
    let order = weaken::ordering(order);
    on_stand_in!(atom, |cell, stored| { cell.store(stored(value), order); 0 }, else { host::store(atom, value, order); value });
}

pub fn compare_exchange<W: Word>(atom: &Atom<W>, current: W, new: W) -> W {
    on_stand_in!(
        atom,
        |cell, stored| cell.compare_exchange(stored(current), stored(new), Relaxed, Relaxed).unwrap_or_else(|held| held),
        else host::compare_exchange(atom, current, new)
    )
}

#[track_caller]
pub fn update<W: Word>(atom: &Atom<W>, update: Update, value: W, order: Ordering) -> W {
    let order = weaken::ordering(order);
    let at_launch: u64 = host::load(atom, Relaxed).into();
    on_stand_in!(
        atom,
        |cell, stored| match update {
            Update::Swap => cell.swap(stored(value), order),
            Update::Add => cell.fetch_add(Word::truncate(value.into()), order),
            Update::Or if at_launch == 0 => cell.fetch_or(stored(value), order),
            _ => {
                let apply = |old: u64| {
                    let scratch = Atom::new(W::truncate(old.wrapping_add(at_launch)));
                    host::update(&scratch, update, value, Relaxed);
                    stored(host::load(&scratch, Relaxed))
                };
                #[allow(clippy::useless_conversion)]
                let old = cell.fetch_update(order, Relaxed, |old| Some(apply(old.into())));
                old.unwrap_or_else(|old| old)
            }
        },
        else host::update(atom, update, value, order)
    )
}

#[track_caller]
pub fn fence(order: Ordering) {
    match shadow() {
        _ if weaken::applies() => {}
        Some(_) => loom::sync::atomic::fence(order),
        None => host::fence(order),
    }
}

/// Passes the stand-in of each word, or odd byte, of the `T` at `address` to `access`.
fn touch<T>(address: *const T, access: impl Fn(&UnsafeCell<()>)) {
    if let Some(shadow) = shadow() {
        let step = if size_of::<T>().is_multiple_of(4) {
            4
        } else {
            1
        };
        for offset in (0..size_of::<T>()).step_by(step) {
            access(
                shadow
                    .plain
                    .at(address.cast::<u8>().cast_mut().wrapping_add(offset)),
            );
        }
    }
}

/// # Safety
/// As for `read_unaligned`.
pub unsafe fn read<T>(from: *const T) -> T {
    let address = from.cast::<u8>().cast_mut();
    if let Some(Tracker::Loom(shadow)) = TRACKER.with_borrow(Clone::clone)
        && shadow.added.addresses.borrow().contains(&address)
    {
        // SAFETY: loom reports it if an addition is concurrent.
        unsafe { shadow.added.at(address).unsync_load() };
    }
    touch(from, |cell| cell.with(|_| ()));
    // SAFETY: the caller's promise.
    unsafe { from.read_unaligned() }
}

/// # Safety
/// As for `write_unaligned`.
pub unsafe fn write<T>(to: *mut T, value: T) {
    touch(to, |cell| cell.with_mut(|_| ()));
    // SAFETY: the caller's promise.
    unsafe { to.write_unaligned(value) }
}

/// An addition that races with plain reads and writes, but not with other additions.
///
/// # Safety
/// `word` is valid and aligned.
pub unsafe fn add(word: *mut u32, value: u32) -> u32 {
    touch(word, |cell| cell.with(|_| ()));
    if let Some(shadow) = shadow() {
        shadow.added.at(word.cast()).fetch_add(0, Relaxed);
    }
    // SAFETY: the caller's promise, and no other lane runs between the read and the write.
    unsafe { word.replace(word.read().wrapping_add(value)) }
}
