//! Giving the GPU's dependencies the features that they have on the host.
//!
//! Cargo unifies a package's features over a whole build, and the GPU's build is only a part of the host's.
//! The wrapper therefore asks for each missing feature, provided that the package still compiles with it.

mod selection;
mod tree;

pub use selection::host_tree;
pub use tree::{Feature, Tree};

use crate::cargo::Build;
use crate::package::Job;
use crate::{Error, read_toml, write_if_changed};
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// warpq and what it uses on a GPU. No feature of these changes an answer.
const OWN: [&str; 5] = ["warpq", "warpq-core", "bytemuck", "bytemuck_derive", "libm"];
/// The features that ask for a library that a GPU lacks.
const LIBRARIES: [&str; 2] = ["std", "alloc"];

/// Whether the package in `folder` depends on anything but [`OWN`].
pub fn can_differ(folder: &Path) -> Result<bool, Error> {
    let manifest = Value::Table(read_toml(&folder.join("Cargo.toml"))?);
    let targets = manifest.get("target").and_then(Value::as_table);
    let mut names = (targets.into_iter().flat_map(Table::values))
        .chain([&manifest])
        .filter_map(|table| table.get("dependencies")?.as_table())
        .flatten()
        .map(|(key, entry)| entry.get("package").and_then(Value::as_str).unwrap_or(key));
    Ok(names.any(|name| !OWN.contains(&name)))
}

/// Adds the `host`'s features to the wrapper, and returns those that do not compile.
pub fn unify(job: &Job<'_>, host: &Tree) -> Result<BTreeSet<Feature>, Error> {
    let (mut added, mut left_out) = (BTreeSet::new(), BTreeSet::new());
    // A feature can bring in a package, which lacks features in turn.
    loop {
        job.write_wrapper(&added)?;
        let gpu = job.tree()?;
        let mut wanted: BTreeSet<Feature> = (host.features.difference(&gpu.features))
            .filter(|feature| gpu.packages.contains(&feature.0) && is_wanted(feature, host))
            .cloned()
            .collect();
        if wanted
            .iter()
            .all(|one| added.contains(one) || left_out.contains(one))
        {
            wanted.retain(|(_, name)| name != "default");
            return Ok(wanted);
        }
        let memory = Memory::new(job, &gpu, &wanted);
        left_out.extend(wanted.extract_if(.., |feature| memory.file(feature).exists()));
        let size = added.len();
        add_what_compiles(job, &mut added, &wanted, &memory)?;
        // One that failed may have needed another that has been added since.
        if added.len() > size {
            left_out.clear();
        } else {
            left_out.extend(wanted);
        }
    }
}

fn is_wanted((package, name): &Feature, host: &Tree) -> bool {
    let has = |name: &&str| host.features.contains(&(package.clone(), name.to_string()));
    let needs_library =
        LIBRARIES.contains(&name.as_str()) || name == "default" && LIBRARIES.iter().any(has);
    !needs_library && !OWN.contains(&package.name.as_str())
}

/// Tries all that are `wanted` at once, and failing that each in turn.
fn add_what_compiles(
    job: &Job<'_>,
    added: &mut BTreeSet<Feature>,
    wanted: &BTreeSet<Feature>,
    memory: &Memory,
) -> Result<(), Error> {
    if wanted.len() > 1 && job.check(&(&*added | wanted))?.succeeded {
        added.extend(wanted.iter().cloned());
        return Ok(());
    }
    for feature in wanted {
        let trial: BTreeSet<Feature> = added.iter().chain([feature]).cloned().collect();
        match job.check(&trial)? {
            build if build.succeeded => *added = trial,
            build => memory.note_failure(feature, &build)?,
        }
    }
    Ok(())
}

/// The features that have failed in the same circumstances before. Cargo caches only success.
struct Memory {
    folder: PathBuf,
    circumstances: DefaultHasher,
}

impl Memory {
    fn new(job: &Job<'_>, gpu: &Tree, wanted: &BTreeSet<Feature>) -> Self {
        let mut circumstances = DefaultHasher::new();
        (
            gpu,
            wanted,
            &job.settings.cfgs,
            job.settings.debug_assertions,
        )
            .hash(&mut circumstances);
        Self {
            folder: job.toolchain.cache.join("failed-features"),
            circumstances,
        }
    }

    fn file(&self, feature: &Feature) -> PathBuf {
        let mut hasher = self.circumstances.clone();
        feature.hash(&mut hasher);
        self.folder.join(format!("{:016x}", hasher.finish()))
    }

    fn note_failure(&self, feature: &Feature, build: &Build) -> Result<(), Error> {
        match build.failed_in_fixed_source() {
            true => write_if_changed(&self.file(feature), ""),
            false => Ok(()),
        }
    }
}
