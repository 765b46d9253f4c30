//! Proof that each item was consumed exactly once, whole.
//!
//! An item travels as [`Tagged`], with a unique id and a checksum. Whoever consumes it marks that id
//! in the [`Ledger`], which has a bit for each item ever pushed. A kernel does so itself. The schedulers and
//! services do it through [`Instruments`].

mod instruments;
mod ledger;
mod tagged;

pub use instruments::{Instrumented, Instruments, Mode, Plain};
pub use ledger::{Findings, Ledger, Series, Verdict};
pub use tagged::Tagged;
