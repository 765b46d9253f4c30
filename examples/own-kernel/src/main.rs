use example_own_kernel::{KeepPrimes, is_prime};
use warpq::{Device, Queue};

fn main() -> warpq::Result<()> {
    let device = Device::auto();
    let all: Vec<u32> = (0..200_000).collect();
    let (mut numbers, mut primes) = (
        Queue::new(&device, all.len())?,
        Queue::new(&device, all.len())?,
    );
    numbers.fill(&all)?;
    device.launch(KeepPrimes {
        numbers: numbers.view(),
        primes: primes.view(),
    })?;

    let mut found = primes.drain()?;
    found.sort_unstable();
    println!("{} primes on {device}", found.len());
    assert!(
        found
            .into_iter()
            .eq(all.into_iter().filter(|number| is_prime(*number)))
    );
    assert!(numbers.drain()?.is_empty());
    Ok(())
}
