//! The program, as a script sees it. The GPU's half is ignored unless asked for: `-- --ignored`.

/// Declares each function of a device's name as the tests `cpu::NAME` and `gpu::NAME`.
macro_rules! on_both {
    ($($(#[$attribute:meta])? $name:ident),+ $(,)?) => {
        mod cpu {$(
            #[test]
            $(#[$attribute])?
            fn $name() {
                super::$name("cpu");
            }
        )+}

        mod gpu {$(
            #[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                super::$name("cuda");
            }
        )+}
    };
}

mod drivers;
mod graphs;
mod runs;

use serde_json::Value;
use std::process::{Command, Output};

/// The program with these space-separated arguments. `WARPQ_PROGRAM` names it where Cargo did not
/// build it.
fn warpq(arguments: &str) -> Command {
    let mut command =
        Command::new(std::env::var("WARPQ_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_warpq").into()));
    command.args(arguments.split_whitespace());
    command
}

/// Panics unless the program exited with `status`. Returns its JSON, if any, and its messages.
#[track_caller]
fn ended(output: Output, status: i32) -> (Value, String) {
    let messages = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{messages}");
    let json = if output.stdout.is_empty() {
        Value::Null
    } else {
        serde_json::from_slice(&output.stdout).unwrap()
    };
    (json, messages)
}

/// Runs a command on `device` with `--json`, and expects `status`.
#[track_caller]
fn run(device: &str, arguments: &str, status: i32) -> (Value, String) {
    ended(
        warpq(arguments)
            .args(["--json", "--device", device])
            .output()
            .unwrap(),
        status,
    )
}

/// The whole numbers in these space-separated fields.
#[track_caller]
fn numbers(json: &Value, fields: &str) -> Vec<u64> {
    fields
        .split_whitespace()
        .map(|field| {
            json[field]
                .as_u64()
                .unwrap_or_else(|| panic!("no {field} in {json}"))
        })
        .collect()
}

#[test]
fn the_readme_shows_the_example_that_is_built() {
    let read = |path: &str| {
        std::fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    for file in ["examples/sum/src/lib.rs", "examples/sum/src/main.rs"] {
        assert!(read("README.md").contains(&read(file)), "{file}");
    }
}
