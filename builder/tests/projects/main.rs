//! Users' projects, built with real Cargo commands. They need no GPU: a task's PTX shows what one would run.

mod errors;
mod layouts;
mod same_code;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A task that outputs `answer()`, which the project defines.
const TASK: &str = "
#[warpq::task]
pub struct Answer;

impl warpq::Task for Answer {
    type Item = u32;
    type Output = warpq::Total<u32>;

    fn run(&self, item: u32, cx: &mut impl warpq::Context<Self>) {
        cx.output().add(answer(item));
    }
}
";

/// Prints the CPU's answer, and then the PTX.
const MAIN: &str = r#"
use warpq::Compiled;

fn main() {
    let answer = warpq::Device::cpu().run(tasks::Answer, &[0]).unwrap().output.0;
    println!("{answer}\n{}", tasks::Answer::ptx(false).text.unwrap_or("no PTX"));
}
"#;

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The target folder that all projects share. It lies outside their workspaces.
fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects")
}

/// A workspace in a temporary folder.
struct Project {
    folder: tempfile::TempDir,
    /// Projects have the same names, so they take turns with the target folder.
    _turn: MutexGuard<'static, ()>,
}

/// What a project's program printed.
struct Printed {
    answer: String,
    ptx: String,
    messages: String,
}

impl Project {
    /// A package `tasks` whose library has `source` and [`TASK`]. `manifest` follows its dependencies.
    fn new(source: &str, manifest: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let project = Self {
            // Paths may have commas and spaces.
            folder: tempfile::Builder::new()
                .prefix("one, two ")
                .tempdir()
                .unwrap(),
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
        };
        project.add_tasks("", source, manifest);
        project.write("src/main.rs", MAIN);
        fs::copy(checkout().join("Cargo.lock"), project.path("Cargo.lock")).unwrap();
        project
    }

    /// Writes the package `tasks` in `folder`.
    fn add_tasks(&self, folder: &str, source: &str, manifest: &str) {
        let (host, builder) = (checkout().join("host"), checkout().join("builder"));
        let manifest = format!(
            "[package]\nname = 'tasks'\nedition = '2024'\n\
             [build-dependencies]\nwarpq-build.path = {builder:?}\n\
             [dependencies]\nwarpq.path = {host:?}\n{manifest}"
        );
        self.write(&format!("{folder}Cargo.toml"), &manifest);
        self.write(
            &format!("{folder}build.rs"),
            "fn main() { warpq_build::build() }",
        );
        self.write(&format!("{folder}src/lib.rs"), &library(source));
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments.split(' ')).current_dir(&self.folder);
        cargo
            .env("CARGO_TARGET_DIR", target())
            .env("CARGO_TERM_COLOR", "never");
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }

    fn run(&self, arguments: &str) -> Printed {
        run(&mut self.cargo(arguments))
    }

    /// What a command that fails prints, but for its progress.
    fn failure(&self, arguments: &str) -> String {
        let output = self.cargo(arguments).arg("--quiet").output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success(), "{messages}");
        messages
    }
}

/// The text of a library whose second line starts `source`.
fn library(source: &str) -> String {
    format!("#![no_std]\n{source}\n{TASK}")
}

fn run(command: &mut Command) -> Printed {
    let output = command.output().unwrap();
    let [printed, messages] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{messages}");
    let (answer, ptx) = printed.split_once('\n').unwrap_or_default();
    Printed {
        answer: answer.into(),
        ptx: ptx.into(),
        messages,
    }
}

impl Printed {
    /// Panics unless the CPU gave `answer`, and the PTX has it too.
    #[track_caller]
    fn assert_both(&self, answer: u32) {
        assert_eq!(self.answer, answer.to_string());
        assert!(
            self.ptx.contains(&self.answer),
            "the GPU would not give {answer}\n{}",
            self.messages
        );
    }
}
