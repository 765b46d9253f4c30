//! Ctrl-C.

use anyhow::Result;
use std::time::Duration;
use warpq::Cancel;
use warpq_workloads::output_file::abandon_files_and_exit;

/// The exit status of an interrupted program.
pub const INTERRUPTED: u8 = 130;
/// How long a run has to stop before the program just exits, as it must while it reads or writes a file.
const GRACE: Duration = Duration::from_millis(500);

/// Handles Ctrl-C from now on, and returns the handle that it cancels.
pub fn catch() -> Result<Cancel> {
    let cancel = Cancel::new();
    let on_interrupt = cancel.clone();
    ctrlc::set_handler(move || {
        on_interrupt.cancel();
        std::thread::sleep(GRACE);
        abandon_files_and_exit(INTERRUPTED.into());
    })?;
    Ok(cancel)
}
