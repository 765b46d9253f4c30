//! One suite for both back ends. The GPU's half is ignored unless asked for: `-- --ignored`.

/// Declares each function of a `&Device` as the tests `cpu::NAME` and `gpu::NAME`.
macro_rules! on_both {
    ($($name:ident $(: $test:expr)?),+ $(,)?) => {
        mod cpu {
            #[allow(unused_imports)]
            use super::*;
            $(#[test]
            fn $name() {
                on_both!(@call $name $($test)?)(&warpq::Device::cpu_with_threads(4)).unwrap();
            })+
        }

        mod gpu {
            #[allow(unused_imports)]
            use super::*;
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                let _shared = crate::GPU.read();
                on_both!(@call $name $($test)?)(&warpq::Device::cuda(0).unwrap()).unwrap();
            })+
        }
    };
    (@call $name:ident) => { super::$name };
    (@call $name:ident $test:expr) => { $test };
}

mod audit;
mod embedding;
mod enqueue;
mod failures;
mod features;
mod graphs;
mod interop;
mod loading;
mod misuse;
mod orders;
mod queues;
mod scheduler;
mod soak;
mod stacks;
mod stopping;
mod trace;
mod workloads;

use std::sync::{PoisonError, RwLock, RwLockWriteGuard};
use warpq::{Device, Options, Report, Result, Run, Total};
use warpq_tests::shapes::{Shape, Shapes};

/// Most tests share the GPU. Those that measure its memory or change its context have it alone.
static GPU: RwLock<()> = RwLock::new(());

fn gpu_alone() -> (RwLockWriteGuard<'static, ()>, Device) {
    let alone = GPU.write().unwrap_or_else(PoisonError::into_inner);
    (alone, Device::cuda(0).unwrap())
}

/// The same device, on which no other test takes turns.
fn unshared(device: &Device) -> Result<Device> {
    match device.stream() {
        Some(stream) => Device::on_stream(stream.context().new_stream()?),
        None => Ok(device.clone()),
    }
}

/// Whether `error` is a panic in `source`, or on the CPU any panic with a message.
fn is_panic_in(error: &warpq::Error, source: &str) -> bool {
    matches!(error, warpq::Error::Panic { file, message, .. } if file.ends_with(source) || message.is_some())
}

/// Chooses a size.
fn by_device<T>(device: &Device, on_gpu: T, on_cpu: T) -> T {
    if device.info().gpu.is_some() {
        on_gpu
    } else {
        on_cpu
    }
}

fn audited() -> Options {
    Options {
        audit: true,
        ..Options::default()
    }
}

/// Calls `test` with a run of [`Shapes`] that has not started.
fn with_shapes<R>(
    device: &Device,
    seeds: &[(u32, u32)],
    options: Options,
    test: impl FnOnce(Run<'_, Shapes<'_>>) -> Result<R>,
) -> Result<R> {
    let table = device.buffer(&[7])?;
    let seeds: Vec<_> = seeds
        .iter()
        .map(|&(kind, size)| Shape::new(kind, size))
        .collect();
    test(device.prepare(
        Shapes {
            table: table.view(),
        },
        &seeds,
        options,
    )?)
}

fn run_shapes(
    device: &Device,
    seeds: &[(u32, u32)],
    options: Options,
) -> Result<Report<Total<u64>>> {
    with_shapes(device, seeds, options, |mut run| run.resume())
}

/// Panics unless the device still gives right answers.
fn assert_usable(device: &Device) -> Result<()> {
    assert_eq!(
        run_shapes(device, &[(Shape::TREE, 12)], audited())?.output,
        Total(1 << 12)
    );
    Ok(())
}
