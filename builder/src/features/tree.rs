//! The packages of a build and their features, as `cargo tree` prints them.

use crate::Error;
use crate::toolchain::run;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use toml::Table;

/// One package in a build.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub name: String,
    version: String,
    /// A folder, a git URL or the name of a registry. It is empty for crates.io.
    source: String,
}

/// One feature of one package.
pub type Feature = (Dependency, String);

/// The libraries of a build, and the macros that they use.
#[derive(Default, Hash)]
pub struct Tree {
    pub packages: BTreeSet<Dependency>,
    pub features: BTreeSet<Feature>,
}

impl Tree {
    /// Runs a `cargo tree` command.
    pub fn read(cargo: &mut Command) -> Result<Self, Error> {
        let format = ["--color=never", "--prefix=depth", "--format=|{f}|{p}"];
        Ok(Self::parse(&run(cargo.arg("--quiet").args(format))?))
    }

    fn parse(text: &str) -> Self {
        let mut tree = Self::default();
        // A macro's own dependencies are built apart, with other features.
        let mut macro_depth = usize::MAX;
        for (depth, features, package) in text.lines().filter_map(columns) {
            if depth > macro_depth {
                continue;
            }
            let is_macro = package.contains(" (proc-macro)");
            macro_depth = if is_macro { depth } else { usize::MAX };
            let package = Dependency::parse(&package.replacen(" (proc-macro)", "", 1));
            let features = features.split_terminator(',');
            (tree.features).extend(features.map(|name| (package.clone(), name.into())));
            tree.packages.insert(package);
        }
        tree
    }
}

/// A line's depth, features and package.
fn columns(line: &str) -> Option<(usize, &str, &str)> {
    let mut columns = line.trim_end_matches(" (*)").splitn(3, '|');
    let depth = columns.next()?.parse().ok()?;
    Some((depth, columns.next()?, columns.next()?))
}

impl Dependency {
    /// Reads `NAME vVERSION` or `NAME vVERSION (SOURCE)`.
    fn parse(text: &str) -> Self {
        let (name, rest) = text.split_once(" v").unwrap_or((text, ""));
        let (version, source) = rest.split_once(" (").unwrap_or((rest, ""));
        Self {
            name: name.into(),
            version: version.into(),
            source: source.strip_suffix(')').unwrap_or(source).into(),
        }
    }

    /// Its folder, if it is a path dependency.
    pub fn folder(&self) -> Option<&Path> {
        Some(Path::new(&self.source)).filter(|folder| folder.is_absolute())
    }

    /// A manifest's entry for this very package, with `features` alone.
    pub fn entry(&self, features: Vec<&str>) -> Table {
        let (name, version) = (self.name.as_str(), format!("={}", self.version));
        let mut entry = toml::toml! {
            package = name
            version = version
            default-features = false
            features = features
        };
        let mut set = |key: &str, value: &str| entry.insert(key.into(), value.into());
        if self.folder().is_some() {
            set("path", &self.source);
        } else if let Some(registry) = self.source.strip_prefix("registry ") {
            set("registry", registry.trim_matches('`'));
        } else if let Some((url, _commit)) = self.source.rsplit_once('#') {
            let (url, reference) = url.split_once('?').unwrap_or((url, ""));
            set("git", url);
            if let Some((kind, name)) = reference.split_once('=') {
                set(kind, &percent_decoded(name));
            }
        }
        entry
    }
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for (code, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(code, 16));
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_counts_but_its_dependencies_do_not() {
        let tree = Tree::parse(
            "0||app v1.0.0\n1|a|derive v1.0.0 (proc-macro)\n2|b|shared v1.0.0\n1|c,d|shared v1.0.0 (*)",
        );
        let features = tree.features.iter();
        let names = features.map(|(package, name)| format!("{}/{name}", package.name));
        assert_eq!(Vec::from_iter(names), ["derive/a", "shared/c", "shared/d"]);
    }

    #[test]
    fn an_entry_has_the_packages_source() {
        let entry = |text: &str| Dependency::parse(text).entry(Vec::new());
        let registry = entry("a v1.2.3 (registry `ours`)");
        assert_eq!(registry["registry"].as_str(), Some("ours"));
        assert_eq!(registry["version"].as_str(), Some("=1.2.3"));
        let git = entry("a v1.2.3 (file:///repository?branch=fix%2Fit#0123abcd)");
        assert_eq!(git["git"].as_str(), Some("file:///repository"));
        assert_eq!(git["branch"].as_str(), Some("fix/it"));
    }
}
