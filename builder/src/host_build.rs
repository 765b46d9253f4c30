//! The build that is running the build script. The GPU's build must match it.
//!
//! Cargo does not tell a dependency's build script which workspace is being built, so that comes from the
//! working folder and the arguments of the Cargo process.

use crate::features::Tree;
use crate::toolchain::{cargo_program, run};
use crate::{Error, read_toml, rerun};
use std::ffi::OsString;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter, panic};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use toml::Value;

/// An addition that was compiled as part of the package's build script.
pub type Addition = fn(u8, u8) -> u8;

/// The choices of a build that can change a program's answers.
#[derive(Default)]
pub struct Settings {
    pub overflow_checks: bool,
    pub debug_assertions: bool,
    /// The values of rustc's `--cfg` flags.
    pub cfgs: Vec<String>,
    /// The values of Cargo's `--config` flags.
    pub configs: Vec<String>,
    /// Whether dependencies are resolved afresh, as `cargo install` does.
    pub ignores_lock_file: bool,
    /// The packages of the host's build, if the GPU's are to get their features.
    pub tree: Option<Tree>,
}

/// The Cargo process that started this one.
#[derive(Default)]
pub struct HostBuild {
    pub folder: PathBuf,
    pub arguments: Vec<String>,
}

pub fn cargo_variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: call this from a build script"))
}

impl HostBuild {
    pub fn detect() -> Self {
        let mut system = System::new();
        let details = ProcessRefreshKind::nothing()
            .with_cwd(UpdateKind::Always)
            .with_cmd(UpdateKind::Always);
        let mut describe_cargo = || {
            let this = sysinfo::get_current_pid().ok()?;
            let mut refresh = |processes: ProcessesToUpdate<'_>| {
                system.refresh_processes_specifics(processes, false, details.without_tasks());
                system.process(this)?.parent()
            };
            let parent = refresh(ProcessesToUpdate::Some(&[this]))?;
            let cargo = if let Some(argument) = rerun::compiler_argument() {
                refresh(ProcessesToUpdate::All);
                cargo_of_compiler(&system, system.process(parent)?, &argument)?
            } else {
                refresh(ProcessesToUpdate::Some(&[parent]));
                system.process(parent)?
            };
            let text = |argument: &OsString| argument.to_string_lossy().into_owned();
            Some(Self {
                folder: cargo.cwd()?.to_owned(),
                arguments: (cargo.cmd().iter().map(text))
                    .take_while(|argument| argument != "--")
                    .collect(),
            })
        };
        describe_cargo().unwrap_or_default()
    }

    /// The root of the workspace that is building the package in `folder`. For a program that is being
    /// installed from a registry or from git, that is the package's own.
    pub fn workspace(&self, folder: &Path) -> Result<PathBuf, Error> {
        let manifests = values_of("--manifest-path", &self.arguments).map(PathBuf::from);
        let installed =
            values_of("--path", &self.arguments).map(|path| Path::new(path).join("Cargo.toml"));
        let manifest = manifests.chain(installed).next();
        match workspace_root(&self.folder, manifest.as_deref()) {
            Ok(root) if manifest.is_some() || !self.has("install") && locks_this_package(&root) => {
                Ok(root)
            }
            _ => workspace_root(folder, None),
        }
    }

    /// Whether `cargo package` is verifying the package in `folder` against others that are not published
    /// yet. They lie in a temporary registry that no other Cargo can see.
    pub fn verifies_unpublished_packages(&self, folder: &Path) -> bool {
        (self.has("package") || self.has("publish"))
            && folder.parent().is_some_and(|up| up.ends_with("package"))
            && folder.with_file_name("tmp-registry").is_dir()
    }

    pub fn settings(&self, add: Addition) -> Settings {
        let rustflags: Vec<String> = cargo_variable("CARGO_ENCODED_RUSTFLAGS")
            .split('\x1f')
            .map(String::from)
            .collect();
        // A value is either `KEY=VALUE` or the path of a file.
        let absolute = |value: &str| match self.folder.join(value) {
            file if file.is_file() => file.display().to_string(),
            _ => value.to_owned(),
        };
        Settings {
            overflow_checks: checks_overflow(add, &rustflags),
            debug_assertions: env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some(),
            cfgs: values_of("--cfg", &rustflags).map(String::from).collect(),
            configs: values_of("--config", &self.arguments)
                .map(absolute)
                .collect(),
            ignores_lock_file: self.ignores_lock_file(),
            tree: None,
        }
    }

    pub fn ignores_lock_file(&self) -> bool {
        self.has("install") && !self.has("--locked") && !self.has("--frozen")
    }

    fn has(&self, argument: &str) -> bool {
        self.arguments.iter().any(|given| given == argument)
    }
}

/// The Cargo process that asked for `compiler`. A wrapper such as sccache runs the compiler in a server, and
/// then Cargo is above another process that has the same `argument`.
fn cargo_of_compiler<'a>(
    system: &'a System,
    compiler: &'a Process,
    argument: &str,
) -> Option<&'a Process> {
    let program = PathBuf::from(cargo_program());
    let has_argument = |process: &&Process| process.cmd().iter().any(|given| given == argument);
    iter::once(compiler)
        .chain(system.processes().values().filter(has_argument))
        .flat_map(|process| {
            iter::successors(Some(process), |child| system.process(child.parent()?))
        })
        .find(|process| Some(process.name()) == program.file_name())
}

/// The values of `option` in `arguments`, written as `option value` or as `option=value`.
fn values_of<'a>(option: &'a str, arguments: &'a [String]) -> impl Iterator<Item = &'a str> {
    (0..arguments.len()).filter_map(move |index| match arguments[index].strip_prefix(option)? {
        "" => arguments.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

/// The root of the workspace that Cargo finds from `folder`, or from a `manifest` relative to it.
fn workspace_root(folder: &Path, manifest: Option<&Path>) -> Result<PathBuf, Error> {
    let mut locate = Command::new(cargo_program());
    locate
        .args(["locate-project", "--workspace", "--message-format=plain"])
        .current_dir(folder);
    if let Some(manifest) = manifest {
        locate.arg("--manifest-path").arg(manifest);
    }
    let mut root = PathBuf::from(run(&mut locate)?.trim_end());
    root.pop();
    Ok(root)
}

/// Whether the lock file in `root` has the package whose build script is running.
fn locks_this_package(root: &Path) -> bool {
    let is_this = |package: &Value| {
        [("name", "CARGO_PKG_NAME"), ("version", "CARGO_PKG_VERSION")]
            .into_iter()
            .all(|(key, variable)| package.get(key) == Some(&cargo_variable(variable).into()))
    };
    let search = || {
        let lock = read_toml(&root.join("Cargo.lock")).ok()?;
        Some(lock.get("package")?.as_array()?.iter().any(is_this))
    };
    search().unwrap_or(false)
}

/// Whether the host's code panics on integer overflow. Cargo has no variable for that, but it compiles
/// a package's build script with the package's setting, so this tries that script's `add`.
fn checks_overflow(add: Addition, rustflags: &[String]) -> bool {
    let by_flag = rustflags.iter().rev().find_map(|flag| {
        flag.trim_start_matches("-C")
            .strip_prefix("overflow-checks")
    });
    if let Some(value) = by_flag {
        return !["=n", "=no", "=off", "=false"].contains(&value);
    }
    // This keeps the trial out of the build script's output.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let overflowed = panic::catch_unwind(|| black_box(add)(u8::MAX, 1));
    panic::set_hook(hook);
    overflowed.is_err()
}
