//! Running Cargo, and finding what it made and from which inputs.

use crate::diagnostics::{self, Diagnostic};
use crate::{Error, at, read};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A finished Cargo command.
pub struct Build {
    pub succeeded: bool,
    /// What Cargo itself printed.
    pub stderr: String,
    messages: Vec<Value>,
}

impl Build {
    pub fn run(cargo: &mut Command) -> Result<Self, Error> {
        let output = cargo.output().map_err(at(cargo.get_program()))?;
        Ok(Self {
            succeeded: output.status.success(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            messages: String::from_utf8_lossy(&output.stdout)
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect(),
        })
    }

    fn messages(&self, reason: &'static str) -> impl DoubleEndedIterator<Item = &Value> {
        let has_reason = move |message: &&Value| message["reason"] == reason;
        self.messages.iter().filter(has_reason)
    }

    /// The compiler's errors, each once.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let messages = self.messages("compiler-message");
        diagnostics::errors(messages.map(|message| &message["message"]))
    }

    /// Whether a package from a registry or from git has errors. No edit can remove those.
    pub fn failed_in_fixed_source(&self) -> bool {
        self.messages("compiler-message").any(|message| {
            let package = message["package_id"].as_str().unwrap_or_default();
            message["message"]["level"] == "error" && !package.starts_with("path+")
        })
    }

    /// The message about the library that was asked for, which is built last.
    fn library(&self) -> &Value {
        (self.messages("compiler-artifact").next_back()).unwrap_or(&Value::Null)
    }

    /// The features with which the library was built.
    pub fn features(&self) -> Vec<String> {
        strings(&self.library()["features"])
            .map(String::from)
            .collect()
    }

    /// Cargo's copy of the static library, under a name with no hash.
    fn archive(&self) -> &Path {
        Path::new(self.library()["filenames"][0].as_str().unwrap_or_default())
    }

    /// The file with this `extension` that rustc emitted along with the static library.
    ///
    /// Cargo tracks only the archive. Each set of features and flags has its own in `deps`, with a hash
    /// in its name, so the right file is the one beside the archive that Cargo copied.
    pub fn emitted(&self, extension: &str) -> Result<PathBuf, Error> {
        let archive = self.archive();
        let (bytes, deps) = (
            fs::read(archive).map_err(at(archive))?,
            archive.with_file_name("deps"),
        );
        let is_original = |file: &fs::DirEntry| {
            file.metadata()
                .is_ok_and(|file| file.len() == bytes.len() as u64)
                && fs::read(file.path()).is_ok_and(|original| original == bytes)
        };
        let original = (deps.read_dir().map_err(at(&deps))?.flatten())
            .find(is_original)
            .ok_or_else(|| at(&deps)(std::io::ErrorKind::NotFound.into()))?;
        Ok(beside(&original.path(), extension))
    }

    /// The local files that the build depends on, those of macros and build scripts included.
    pub fn all_sources(&self) -> Result<Vec<PathBuf>, Error> {
        prerequisites(&self.archive().with_extension("d"))
    }

    /// The source files of the crates that were compiled for the GPU.
    pub fn gpu_sources(&self) -> Result<Vec<PathBuf>, Error> {
        let own = self.emitted("d")?;
        let is_for_gpu = |rule: &PathBuf| rule.parent() == own.parent();
        let rules = self
            .dependency_rules()
            .filter(is_for_gpu)
            .chain([own.clone()]);
        let sources: Result<Vec<_>, _> = rules.map(|rule| prerequisites(&rule)).collect();
        Ok(sources?.concat())
    }

    /// For each dependency, the file in which rustc lists what it read.
    fn dependency_rules(&self) -> impl Iterator<Item = PathBuf> {
        (self.messages("compiler-artifact"))
            .flat_map(|artifact| strings(&artifact["filenames"]))
            .filter(|file| file.ends_with(".rlib"))
            .map(|file| beside(Path::new(file), "d"))
    }

    /// The manifests of the library and of all its dependencies.
    pub fn manifests(&self) -> impl Iterator<Item = PathBuf> {
        self.messages("compiler-artifact")
            .filter_map(|artifact| artifact["manifest_path"].as_str().map(PathBuf::from))
    }

    /// The environment variables that any crate or build script read.
    pub fn variables(&self) -> Result<BTreeSet<String>, Error> {
        let scripts = (self.messages("build-script-executed"))
            .filter_map(|script| script["out_dir"].as_str())
            .map(|out_dir| Path::new(out_dir).with_file_name("output"));
        let mut variables = BTreeSet::new();
        for file in self
            .dependency_rules()
            .chain(scripts)
            .chain([self.emitted("d")?])
        {
            for line in read(&file)?.lines() {
                let variable = (line.strip_prefix("# env-dep:"))
                    .or_else(|| Some(line.split_once(":rerun-if-env-changed=")?.1));
                variables.extend(
                    variable
                        .and_then(|text| text.split('=').next())
                        .map(String::from),
                );
            }
        }
        // Cargo and warpq set these themselves.
        let is_internal = |name: &str| {
            ["CARGO", "WARPQ_", "OUT_DIR"]
                .iter()
                .any(|own| name.starts_with(own))
        };
        variables.retain(|name| !is_internal(name));
        Ok(variables)
    }
}

/// The prerequisites of the first Makefile rule in a file.
fn prerequisites(rule_file: &Path) -> Result<Vec<PathBuf>, Error> {
    let rules = read(rule_file)?.replace("\\ ", "\0");
    let paths = rules.lines().next().unwrap_or_default().split(' ').skip(1);
    Ok(paths.map(|path| path.replace('\0', " ").into()).collect())
}

fn strings(array: &Value) -> impl Iterator<Item = &str> {
    array
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

/// The file with this `extension` that belongs to `library`, which has `lib` before its name.
fn beside(library: &Path, extension: &str) -> PathBuf {
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    library
        .with_file_name(name.strip_prefix("lib").unwrap_or(&name))
        .with_extension(extension)
}
