//! Proof that each item was consumed exactly once, whole.
//!
//! An item travels as [`Tagged`], with a unique id and a checksum. Whoever consumes it marks that id
//! in the [`Ledger`], which has a bit for each item ever pushed. The queues and the scheduler know
//! nothing of this: a kernel tags its own items, and [`Audited`] wraps any task.

mod ledger;
mod tagged;
mod wrapper;

pub use ledger::{Findings, Ledger, Series, Verdict};
pub use tagged::Tagged;
pub use wrapper::{Audited, Instruments};
