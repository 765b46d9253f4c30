//! The packages and features that the host's Cargo command selects, as arguments for `cargo tree`.

use super::Tree;
use crate::host_build::{HostBuild, cargo_variable};
use crate::toolchain::run;
use crate::{Toolchain, read_toml};
use serde_json::Value;
use std::fs;
use std::path::Path;

/// The options that affect features, by whether they take a value.
const OPTIONS: &str = "--package -p --exclude --features -F --manifest-path -m --config -Z";
const SWITCHES: &str = "--workspace --all --all-features --no-default-features --offline --frozen";
/// Other options whose value could be taken for the subcommand or for more options.
const OTHER_OPTIONS: &str = "--color --path -C -j";
/// The subcommands and options with which Cargo builds development dependencies.
const DEVELOPMENT: &str = "test t bench";
const DEVELOPMENT_TARGETS: &str =
    "--test --tests --bench --benches --example --examples --all-targets";
/// Common subcommands, which no alias can replace.
const BUILT_IN: &str = "bench build check doc install run rustc test";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// An option with its value, or any other argument.
type Argument = (String, Option<String>);

/// The packages and features of the host's build, unless Cargo's command line does not show them.
pub fn host_tree(host: &HostBuild, toolchain: &Toolchain, out_dir: &Path) -> Option<Tree> {
    let mut arguments = parse(host.arguments.get(1..)?);
    let subcommand = take_subcommand(&mut arguments, host, toolchain)?;
    let is_development = is_in(DEVELOPMENT, &subcommand)
        || (arguments.iter()).any(|(name, _)| is_in(DEVELOPMENT_TARGETS, name));
    let edges = if is_development {
        "normal,dev"
    } else {
        "normal"
    };
    let mut cargo = toolchain.host_cargo("tree");
    cargo.current_dir(&host.folder);
    cargo.args(["--edges", edges, "--target", &cargo_variable("TARGET")]);
    for (name, value) in &arguments {
        if is_in(OPTIONS, name) || is_in(SWITCHES, name) {
            cargo.arg(name).args(value);
        }
    }
    if subcommand == "install" {
        let (_, folder) = arguments.iter().find(|(name, _)| name == "--path")?;
        let file = host.folder.join(folder.as_ref()?).join("Cargo.toml");
        let manifest = read_toml(&file).ok()?;
        let name = manifest.get("package")?.get("name")?.as_str()?;
        cargo.args(["--package", name, "--manifest-path"]).arg(file);
    }
    if host.ignores_lock_file() {
        let lock_file = out_dir.join("Cargo.lock");
        _ = fs::remove_file(&lock_file);
        cargo.arg("-Zlockfile-path");
        cargo.env("CARGO_RESOLVER_LOCKFILE_PATH", lock_file);
    } else {
        cargo.arg("--locked");
    }
    Tree::read(&mut cargo).ok()
}

/// Removes the subcommand from `arguments`. An alias leaves its own arguments there.
fn take_subcommand(
    arguments: &mut Vec<Argument>,
    host: &HostBuild,
    toolchain: &Toolchain,
) -> Option<String> {
    let index = (arguments.iter()).position(|(name, _)| !name.starts_with(['-', '+']))?;
    let (name, _) = arguments.remove(index);
    if is_in(BUILT_IN, &name) {
        return Some(name);
    }
    let mut config = toolchain.host_cargo("config");
    config.args(["get", "-Zunstable-options", "--format=json-value"]);
    for (option, value) in arguments.iter().filter(|(name, _)| name == "--config") {
        config.arg(option).args(value);
    }
    let Ok(alias) = run(config
        .arg(format!("alias.{name}"))
        .current_dir(&host.folder))
    else {
        return Some(name);
    };
    let words: Vec<String> = match serde_json::from_str(&alias).ok()? {
        Value::String(line) => line.split_whitespace().map(String::from).collect(),
        list => serde_json::from_value(list).ok()?,
    };
    // An alias may end in an option, whose value then follows it.
    let rest = (arguments.drain(index..)).flat_map(|(name, value)| [Some(name), value]);
    let words: Vec<String> = words.into_iter().chain(rest.flatten()).collect();
    arguments.extend(parse(&words));
    take_subcommand(arguments, host, toolchain)
}

/// Cargo's own arguments among `words`, with short options such as `-rpname` taken apart.
fn parse(words: &[String]) -> Vec<Argument> {
    let takes_value = |name: &str| is_in(OPTIONS, name) || is_in(OTHER_OPTIONS, name);
    let mut words = words.iter().take_while(|word| *word != "--").cloned();
    let mut arguments = Vec::new();
    while let Some(word) = words.next() {
        let (name, attached) = match word.strip_prefix('-') {
            Some(letters) if !letters.starts_with('-') => (letters.char_indices())
                .map(|(at, letter)| (format!("-{letter}"), &letters[at + letter.len_utf8()..]))
                .find(|(name, _)| takes_value(name))
                .unwrap_or((word.clone(), "")),
            _ => {
                let (name, rest) = word.split_at(word.find('=').unwrap_or(word.len()));
                (name.to_owned(), rest)
            }
        };
        let value = match attached {
            "" if takes_value(&name) => words.next(),
            "" => None,
            _ => Some(attached.strip_prefix('=').unwrap_or(attached).to_owned()),
        };
        arguments.push((name, value));
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_option_is_understood() {
        let line = "--color never run -rp a -Fb -qF=c --features=d --features e -v -- -F f";
        let arguments = parse(&Vec::from_iter(line.split(' ').map(String::from)));
        let texts =
            (arguments.into_iter()).map(|(name, value)| name + ":" + &value.unwrap_or_default());
        assert_eq!(
            Vec::from_iter(texts).join(" "),
            "--color:never run: -p:a -F:b -F:c --features:d --features:e -v:"
        );
    }
}
