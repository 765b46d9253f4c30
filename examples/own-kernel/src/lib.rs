//! A kernel of your own on raw queues: it keeps the primes of one queue in another.
#![no_std]
use warpq::platform::Interrupted;
use warpq::queue::{Fifo, QueueView, TryFifo};
use warpq::{Kernel, Warp};

pub fn is_prime(number: u32) -> bool {
    number >= 2 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

#[warpq::kernel]
pub struct KeepPrimes<'a> {
    pub numbers: QueueView<'a, u32, TryFifo>,
    /// Has room for all of them.
    pub primes: QueueView<'a, u32, Fifo>,
}

impl KeepPrimes<'_> {
    fn filter(&self, warp: impl Warp) -> Result<(), Interrupted> {
        let (mut numbers, mut primes) = (self.numbers.attach(warp), self.primes.attach(warp));
        loop {
            // All lanes make each call. One that has nothing to push passes `None`.
            let number = numbers.try_pop(true)?;
            if !warp.any(number.is_some()) {
                // Nothing pushes to `numbers`, so a warp that finds none can leave the rest to others.
                return Ok(());
            }
            primes.push(number.filter(|number| is_prime(*number)))?;
        }
    }
}

impl Kernel for KeepPrimes<'_> {
    fn run(&self, warp: impl Warp) {
        // If the launch is stopped, the host is told.
        let _ = self.filter(warp);
    }
}
