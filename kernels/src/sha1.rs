//! SHA-1 of a message that fits one block, as the Unbalanced Tree Search uses it.

use warpq::math::multiply_add;

/// A digest, as five big-endian words.
pub type Digest = [u32; 5];

const INITIAL: Digest = [
    0x6745_2301,
    0xefcd_ab89,
    0x98ba_dcfe,
    0x1032_5476,
    0xc3d2_e1f0,
];

/// The digest of a message of `N` big-endian words, up to 13.
///
/// `one` is 1. Where the compiler cannot see that, a GPU does the additions as multiply-adds, on units
/// that would otherwise idle while the logic units limit the speed.
#[inline(always)]
pub fn digest<const N: usize>(message: [u32; N], one: u32) -> Digest {
    let one = if cfg!(target_os = "cuda") { one } else { 1 };
    let mut schedule = [0; 16];
    schedule[..N].copy_from_slice(&message);
    schedule[N] = 0x8000_0000;
    schedule[15] = 32 * N as u32;
    let mut state = INITIAL;
    // Written out, so that the schedule stays in registers and its zeros fold away.
    macro_rules! rounds {
        ($($first:literal)+) => { $(rounds!(@ $first: 0 1 2 3 4 5 6 7 8 9);)+ };
        (@ $first:literal: $($step:literal)+) => { $(state = round($first + $step, state, &mut schedule, one);)+ };
    }
    rounds!(0 10 20 30 40 50 60 70);
    core::array::from_fn(|word| INITIAL[word].wrapping_add(state[word]))
}

#[inline(always)]
fn round(number: usize, [a, b, c, d, e]: Digest, schedule: &mut [u32; 16], one: u32) -> Digest {
    if number >= 16 {
        let back = |steps: usize| schedule[(number - steps) % 16];
        schedule[number % 16] = (back(3) ^ back(8) ^ back(14) ^ back(16)).rotate_left(1);
    }
    let (mixed, constant) = match number / 20 {
        0 => (b & c | !b & d, 0x5a82_7999),
        1 => (b ^ c ^ d, 0x6ed9_eba1),
        2 => (b & c | b & d | c & d, 0x8f1b_bcdc),
        _ => (b ^ c ^ d, 0xca62_c1d6),
    };
    // The first rounds are mostly constants, which a multiplication would keep from folding.
    let add = |x: u32, y: u32| {
        if number < 16 {
            x.wrapping_add(y)
        } else {
            multiply_add(x, one, y)
        }
    };
    let sum = add(mixed, add(e, schedule[number % 16].wrapping_add(constant)));
    [
        sum.wrapping_add(a.rotate_left(5)),
        a,
        b.rotate_left(30),
        c,
        d,
    ]
}
