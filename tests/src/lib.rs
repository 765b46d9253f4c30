//! The tasks and kernels of the tests.
#![no_std]

#[cfg(not(target_os = "cuda"))]
extern crate std;

#[cfg(not(target_os = "cuda"))]
pub mod driver;
pub mod features;
pub mod fields;
pub mod ladder;
pub mod misuse;
pub mod orders;
pub mod script;
pub mod shapes;
pub mod sizes;
pub mod stacks;
pub mod unruly;

/// The manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../docs/tasks.md")]
#[doc = include_str!("../../docs/pipelines.md")]
struct Manual;
