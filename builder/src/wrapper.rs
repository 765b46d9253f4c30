//! The generated workspace from which a package is built.
//!
//! It depends on the package, and has the lock file and the patches of the workspace that is being built.
//! Building the package's own manifest would miss those when it is a dependency, and write a lock file into
//! its folder.

use crate::features::Feature;
use crate::host_build::Settings;
use crate::{Error, Package, read_toml, write_if_changed};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use toml::{Table, Value, toml};

/// The path of the manifest of `package`'s wrapper under `cache`.
pub fn path(package: &Package, cache: &Path) -> PathBuf {
    cache.join(name(package)).join("Cargo.toml")
}

fn name(package: &Package) -> String {
    format!("{}-ptx", package.name)
}

/// Writes the wrapper of `package`, which also enables the `added` features of its dependencies.
pub fn write(
    package: &Package,
    settings: &Settings,
    added: &BTreeSet<Feature>,
    manifest_file: &Path,
) -> Result<(), Error> {
    let lock_file = manifest_file.with_file_name("Cargo.lock");
    write_if_changed(
        manifest_file,
        &manifest(package, settings, added)?.to_string(),
    )?;
    write_if_changed(&manifest_file.with_file_name("lib.rs"), "")?;
    match fs::read_to_string(package.workspace.join("Cargo.lock")) {
        Ok(locked) if !settings.ignores_lock_file => write_if_changed(&lock_file, &locked)?,
        _ => _ = fs::remove_file(&lock_file),
    }
    Ok(())
}

fn manifest(
    package: &Package,
    settings: &Settings,
    added: &BTreeSet<Feature>,
) -> Result<Table, Error> {
    let name = name(package);
    let (kernels, features) = (package.name.as_str(), package.features.clone());
    let folder = package.folder.display().to_string();
    let (overflow_checks, debug_assertions) = (settings.overflow_checks, settings.debug_assertions);
    let mut manifest = toml! {
        cargo-features = ["trim-paths"]

        [package]
        name = name
        version = "0.0.0"
        edition = "2024"

        [workspace]

        [lib]
        path = "lib.rs"

        [dependencies.kernels]
        package = kernels
        path = folder
        default-features = false
        features = features

        [profile.warpq]
        inherits = "release"
        lto = "fat"
        codegen-units = 1
        panic = "abort"
        incremental = false
        overflow-checks = overflow_checks
        debug-assertions = debug_assertions
        // Panics name no path of the builder's machine. Diagnostics and line tables keep theirs.
        trim-paths = "macro"

        // Macros and build scripts are then shared by all settings.
        [profile.warpq.build-override]
        overflow-checks = false
        debug-assertions = false

        // After one lane's panic, the scheduler's other lanes compute with arbitrary values.
        [profile.warpq.package.warpq-core]
        overflow-checks = false
        debug-assertions = false
    };
    if let Some(Value::Table(dependencies)) = manifest.get_mut("dependencies") {
        let added = Vec::from_iter(added);
        for (index, features) in added.chunk_by(|one, next| one.0 == next.0).enumerate() {
            let names = features.iter().map(|(_, name)| name.as_str()).collect();
            dependencies.insert(
                format!("dependency-{index}"),
                features[0].0.entry(names).into(),
            );
        }
    }
    manifest.extend(patches(&package.workspace)?.map(|patches| ("patch".into(), patches)));
    Ok(manifest)
}

/// The workspace's `[patch]` table, with its paths made absolute.
fn patches(workspace: &Path) -> Result<Option<Value>, Error> {
    let mut patches = read_toml(&workspace.join("Cargo.toml"))?.remove("patch");
    let sources = patches.iter_mut().filter_map(Value::as_table_mut).flatten();
    for (_, patch) in sources
        .filter_map(|(_, source)| source.as_table_mut())
        .flatten()
    {
        if let Some(Value::String(path)) = patch.get_mut("path") {
            *path = workspace.join(&path).display().to_string();
        }
    }
    Ok(patches)
}
