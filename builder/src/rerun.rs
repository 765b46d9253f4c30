//! What the macros need to run the build script again.
//!
//! When only a dependency's features change, Cargo compiles the library again but does not run its build script.
//! So the macros do, unless the same Cargo process already has.

use crate::{Error, at};
use std::path::Path;
use std::{env, fs};

/// The record beside the PTX. Its fields, with NUL between them, are Cargo's process, the script's path relative
/// to the record's folder, and each variable as `NAME=VALUE`.
const RECORD: &str = "script";

/// The variables that Cargo gives to a build script but not to rustc. Others could hold secrets.
const NAMES: &str = "CARGO_ENCODED_RUSTFLAGS CARGO_MANIFEST_LINKS DEBUG HOST NUM_JOBS OPT_LEVEL PROFILE \
                     RUSTC RUSTC_LINKER RUSTC_WRAPPER RUSTDOC TARGET";
const PREFIXES: [&str; 3] = ["CARGO_CFG_", "CARGO_FEATURE_", "DEP_"];

/// Has the macros run this script again, if `is_needed`.
pub fn arrange(folder: &Path, is_needed: bool) -> Result<(), Error> {
    let record = folder.join(RECORD);
    if !is_needed {
        _ = fs::remove_file(record);
        return Ok(());
    }
    let script = env::current_exe().map_err(at("the build script"))?;
    let real_folder = if cfg!(unix) {
        folder.canonicalize().map_err(at(folder))?
    } else {
        folder.into()
    };
    let script = pathdiff::diff_paths(&script, real_folder).unwrap_or(script);
    let mut fields = vec![
        parent_process().unwrap_or_default(),
        script.display().to_string(),
    ];
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        if NAMES.split(' ').any(|own| own == name)
            || PREFIXES.iter().any(|own| name.starts_with(own))
        {
            fields.push(format!("{name}={}", value.display()));
        }
    }
    fs::write(&record, fields.join("\0")).map_err(at(&record))
}

/// If the macros started this script, an argument that only their compiler's command has.
pub fn compiler_argument() -> Option<String> {
    env::var("WARPQ_PTX_COMPILER").ok()
}

/// The id and the start time of this process's parent, on Linux. The macros have the same function.
fn parent_process() -> Option<String> {
    let field = |process: &str, index: usize| {
        let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        Some(
            status
                .rsplit_once(") ")?
                .1
                .split(' ')
                .nth(index)?
                .to_owned(),
        )
    };
    let parent = field("self", 1)?;
    Some(format!("{parent} {}", field(&parent, 19)?))
}
