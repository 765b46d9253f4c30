//! A package's PTX as files, with a record of what it was compiled from.
//!
//! Each line of the record is `file PATH HASH`, `with FEATURE` or `without FEATURE`.

use crate::{Error, Module, Package, at, has_text, ptx, read_toml, write_if_changed};
use std::collections::BTreeSet;
use std::fs;
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use toml::Value;

/// The name of the record, beside the PTX.
const RECORD: &str = "sources.txt";

/// A package's PTX.
pub struct Compiled {
    /// A module for each entry point. The text does not depend on where anything was built.
    pub modules: Vec<Module>,
    /// The files that it was made from.
    pub sources: Vec<PathBuf>,
    /// The environment variables that its build read.
    pub(crate) variables: BTreeSet<String>,
    /// The host's features, as `package/feature`, that do not compile for the GPU.
    pub(crate) left_out: Vec<String>,
    pub(crate) record: String,
}

impl Compiled {
    /// Makes the `.ptx` files in `folder` be these modules, and records their sources beside them.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        for (path, text) in self.files(folder) {
            write_if_changed(&path, text)?;
        }
        self.strays(folder)
            .try_for_each(|path| fs::remove_file(&path).map_err(at(&path)))
    }

    /// The files in `folder` that [`Compiled::write`] would add, change or remove.
    pub fn stale_files(&self, folder: &Path) -> Vec<PathBuf> {
        self.files(folder)
            .filter(|(path, text)| !has_text(path, text))
            .map(|(path, _)| path)
            .chain(self.strays(folder))
            .collect()
    }

    fn files(&self, folder: &Path) -> impl Iterator<Item = (PathBuf, &str)> {
        (self.modules.iter())
            .map(|module| (folder.join(module.file_name()), module.text.as_str()))
            .chain([(folder.join(RECORD), self.record.as_str())])
    }

    /// The generated files in `folder` that are not among these.
    fn strays(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        (fs::read_dir(folder).into_iter().flatten().flatten())
            .map(|entry| entry.path())
            .filter(|path| self.files(folder).all(|(own, _)| own != *path))
            .filter(|path| fs::read_to_string(path).is_ok_and(|text| text.starts_with(ptx::BANNER)))
    }
}

/// The record of those `sources` that are in the package's workspace, and of the features that the
/// package's own sources test or that it passes on to a dependency.
pub fn record(
    package: &Package,
    sources: &[PathBuf],
    features: &[String],
) -> Result<String, Error> {
    let mut lines = BTreeSet::new();
    let is_local = |source: &&PathBuf| {
        source.is_file()
            && (source.starts_with(&package.workspace) || source.starts_with(&package.folder))
    };
    for source in sources.iter().filter(is_local) {
        let bytes = fs::read(source).map_err(at(source))?;
        let path = pathdiff::diff_paths(source, &package.folder).unwrap_or_else(|| source.clone());
        let name = path.to_string_lossy().replace('\\', "/");
        lines.insert(format!("file {name} {}\n", hash(&bytes)));
        if source.starts_with(&package.folder) {
            let text = String::from_utf8_lossy(&bytes).replace(' ', "");
            let tested = text.split("feature=\"").skip(1);
            let tested = tested.filter_map(|rest| rest.split('"').next());
            lines.extend(tested.map(|feature| feature_line(feature, features) + "\n"));
        }
    }
    let manifest = read_toml(&package.folder.join("Cargo.toml"))?;
    for (feature, enables) in manifest
        .get("features")
        .and_then(Value::as_table)
        .into_iter()
        .flatten()
    {
        if enables.to_string().contains('/') {
            lines.insert(feature_line(feature, features) + "\n");
        }
    }
    Ok(format!("{}\n{}", ptx::BANNER, String::from_iter(lines)))
}

fn feature_line(feature: &str, enabled: &[String]) -> String {
    match enabled.iter().any(|other| other == feature) {
        true => format!("with {feature}"),
        false => format!("without {feature}"),
    }
}

/// How the package in `package`, with these `features`, differs from the record in `folder`, if it does.
/// Passes each file that it compares to `watch`.
pub fn find_change(
    folder: &Path,
    package: &Path,
    features: &[String],
    watch: fn(&Path),
) -> Option<String> {
    let Ok(record) = fs::read_to_string(folder.join(RECORD)) else {
        return Some(format!("it has no {RECORD}"));
    };
    record.lines().find_map(|line| match line.split_once(' ')? {
        ("file", rest) => {
            let (name, recorded) = rest.rsplit_once(' ')?;
            // A published package lacks the files of the rest of its workspace.
            let bytes = fs::read(package.join(name)).ok()?;
            watch(&package.join(name));
            (hash(&bytes) != recorded).then(|| format!("{name} has changed"))
        }
        (state @ ("with" | "without"), feature) => (feature_line(feature, features) != line)
            .then(|| format!("it was compiled {state} the feature `{feature}`")),
        _ => None,
    })
}

/// A hash that does not depend on line endings.
fn hash(bytes: &[u8]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    (bytes.split(|byte| *byte == b'\r')).for_each(|part| hasher.write(part));
    format!("{:016x}", hasher.finish())
}
