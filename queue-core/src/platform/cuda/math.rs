//! Arithmetic instructions.

#[inline(always)]
pub fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    let result;
    // SAFETY: only arithmetic.
    unsafe {
        core::arch::asm!(
            "mad.lo.u32 {}, {}, {}, {};",
            out(reg32) result, in(reg32) a, in(reg32) b, in(reg32) c,
            options(pure, nomem, nostack),
        );
    }
    result
}
