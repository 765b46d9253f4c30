//! Shared memory, by address. Rust has no pointer into it that gives `ld.shared` and `st.shared`.

use bytemuck::Pod;
use core::arch::{asm, global_asm};
use core::mem::MaybeUninit;

global_asm!(".extern .shared .align 16 .b8 warpq_shared[];");

/// A value padded to whole words.
#[repr(C, align(4))]
struct Words<T>(T);

impl<T> Words<T> {
    const LEN: usize = size_of::<Self>() / 4;
    /// The words that one instruction moves.
    const STEP: usize = match Self::LEN % 4 {
        0 => 4,
        2 => 2,
        _ => 1,
    };
}

/// The address of the block's shared memory.
#[inline(always)]
pub fn start() -> u32 {
    let address;
    // SAFETY: only takes an address.
    unsafe { asm!("mov.u32 {}, warpq_shared;", out(reg32) address, options(pure, nomem, nostack)) };
    address
}

/// # Safety
/// `address` is as `read_warp_shared` requires of an offset.
#[inline(always)]
pub unsafe fn read<T: Pod>(address: u32) -> T {
    let mut value = MaybeUninit::<Words<T>>::uninit();
    for step in 0..Words::<T>::LEN / Words::<T>::STEP {
        let word = step * Words::<T>::STEP;
        let at = address + 4 * word as u32;
        // SAFETY: the caller vouches for the address, and the words lie within `value`.
        unsafe {
            let to = value.as_mut_ptr().cast::<u32>().add(word);
            match Words::<T>::STEP {
                4 => asm!(
                    "ld.shared.v4.b32 {{{}, {}, {}, {}}}, [{}];",
                    out(reg32) *to, out(reg32) *to.add(1), out(reg32) *to.add(2),
                    out(reg32) *to.add(3), in(reg32) at,
                ),
                2 => asm!(
                    "ld.shared.v2.b32 {{{}, {}}}, [{}];",
                    out(reg32) *to, out(reg32) *to.add(1), in(reg32) at,
                ),
                _ => asm!("ld.shared.b32 {}, [{}];", out(reg32) *to, in(reg32) at),
            }
        }
    }
    // SAFETY: every word was written, and any bits are a `T`.
    unsafe { value.assume_init().0 }
}

/// # Safety
/// `address` is as `write_warp_shared` requires of an offset.
#[inline(always)]
pub unsafe fn write<T: Pod>(address: u32, value: T) {
    let mut padded = MaybeUninit::<Words<T>>::zeroed();
    // SAFETY: the value is the first field of `Words`.
    unsafe { padded.as_mut_ptr().cast::<T>().write(value) };
    for step in 0..Words::<T>::LEN / Words::<T>::STEP {
        let word = step * Words::<T>::STEP;
        let at = address + 4 * word as u32;
        // SAFETY: the caller vouches for the address, and the words lie within `padded`.
        unsafe {
            let from = padded.as_ptr().cast::<u32>().add(word);
            match Words::<T>::STEP {
                4 => asm!(
                    "st.shared.v4.b32 [{}], {{{}, {}, {}, {}}};",
                    in(reg32) at, in(reg32) *from, in(reg32) *from.add(1),
                    in(reg32) *from.add(2), in(reg32) *from.add(3),
                ),
                2 => asm!(
                    "st.shared.v2.b32 [{}], {{{}, {}}};",
                    in(reg32) at, in(reg32) *from, in(reg32) *from.add(1),
                ),
                _ => asm!("st.shared.b32 [{}], {};", in(reg32) at, in(reg32) *from),
            }
        }
    }
}

/// # Safety
/// `address` is as `add_shared` requires of an offset.
#[inline(always)]
pub unsafe fn add(address: u32, value: u32) -> u32 {
    let old;
    // SAFETY: the caller vouches for the address.
    unsafe {
        asm!(
            "atom.relaxed.cta.shared.add.u32 {}, [{}], {};",
            out(reg32) old, in(reg32) address, in(reg32) value,
        );
    }
    old
}

/// Adds `count`, and returns the old value. Each call's release pairs with the acquire of the later ones.
///
/// # Safety
/// As for [`add`].
#[inline(always)]
pub unsafe fn arrive(address: u32, count: u32) -> u32 {
    let old;
    // SAFETY: the caller vouches for the address.
    unsafe {
        asm!("atom.acq_rel.cta.shared.add.u32 {}, [{}], {};", out(reg32) old, in(reg32) address, in(reg32) count)
    };
    old
}
