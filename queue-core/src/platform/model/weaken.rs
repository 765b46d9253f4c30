//! Shows that an ordering is needed. With `WARPQ_WEAKEN=FILE:LINE`, the model ignores the ordering,
//! fence or barrier that is written there.

use core::panic::Location;
use core::sync::atomic::Ordering;
use std::string::String;
use std::sync::LazyLock;

static SITE: LazyLock<Option<(String, u32)>> = LazyLock::new(|| {
    let site = std::env::var("WARPQ_WEAKEN").ok()?;
    let (file, line) = site.rsplit_once(':').expect("WARPQ_WEAKEN is FILE:LINE");
    Some((
        file.into(),
        line.parse().expect("WARPQ_WEAKEN is FILE:LINE"),
    ))
});

/// Whether the caller is the site to weaken.
#[track_caller]
pub fn applies() -> bool {
    let caller = Location::caller();
    SITE.as_ref()
        .is_some_and(|(file, line)| caller.line() == *line && caller.file().ends_with(file))
}

/// The ordering that the caller gets.
#[track_caller]
pub fn ordering(written: Ordering) -> Ordering {
    if applies() {
        Ordering::Relaxed
    } else {
        written
    }
}
