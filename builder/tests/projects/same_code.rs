//! The GPU runs the code that the CPU does.

use crate::{MAIN, Project, checkout, library, run, target};
use std::fs;
use std::process::Command;
use warpq_build::{Package, Toolchain};

const BY_FEATURE: &str =
    r#"fn answer(_: u32) -> u32 { if cfg!(feature = "x") { 7_000_001 } else { 7_000_002 } }"#;

#[test]
fn each_feature_set_gets_its_own_ptx() {
    let project = Project::new(BY_FEATURE, "[features]\nx = []");
    project.run("run").assert_both(7_000_002);
    project.run("run --features x").assert_both(7_000_001);
    // The build script runs again, and the GPU's build is fresh from the first time.
    project.write(
        "Cargo.toml",
        &fs::read_to_string(project.path("Cargo.toml")).unwrap(),
    );
    project.run("run").assert_both(7_000_002);
    assert!(!project.run("run").messages.contains("Compiling"));
}

/// A program that depends on `tasks` and on `shared`, whose `manifest` follows its dependencies. The tasks reach
/// `shared` only through `middle`, and enable none of its features.
fn program(manifest: &str) -> Project {
    let project = Project::new("", "");
    let source = "fn answer(_: u32) -> u32 { middle::answer() }";
    project.add_tasks("tasks/", source, "middle.path = '../middle'");
    let add = |name: &str, manifest: &str, source: &str| {
        let package = format!("[package]\nname = '{name}'\nedition = '2024'\n{manifest}");
        project.write(&format!("{name}/Cargo.toml"), &package);
        project.write(
            &format!("{name}/src/lib.rs"),
            &format!("#![no_std]\n{source}"),
        );
    };
    add(
        "middle",
        "[dependencies]\nshared.path = '../shared'",
        "pub use shared::answer;",
    );
    add(
        "shared",
        "[features]\nx = []\nstd = []\nfiles = ['std']\nmore = ['dep:more']\n\
         [dependencies]\nmore = { path = '../more', optional = true }",
        r#"#[cfg(feature = "std")] extern crate std;
        #[cfg(feature = "more")] pub use more::answer;
        #[cfg(not(feature = "more"))]
        pub fn answer() -> u32 { if cfg!(feature = "x") { 7_000_001 } else { 7_000_002 } }"#,
    );
    add(
        "more",
        "[features]\ny = []",
        r#"#[cfg(target_os = "cuda")] const _: &str = include_str!("gpu.txt");
        pub fn answer() -> u32 { if cfg!(feature = "y") { 7_000_003 } else { 7_000_004 } }"#,
    );
    project.write("more/src/gpu.txt", "");
    fs::remove_file(project.path("build.rs")).unwrap();
    fs::remove_file(project.path("src/lib.rs")).unwrap();
    write_program(&project, manifest);
    project
}

fn write_program(project: &Project, manifest: &str) {
    let manifest = format!(
        "[package]\nname = 'program'\nedition = '2024'\n[workspace]\n\
         [dependencies]\nwarpq.path = {:?}\ntasks.path = 'tasks'\nshared.path = 'shared'\n{manifest}",
        checkout().join("host")
    );
    project.write("Cargo.toml", &manifest);
}

#[test]
fn features_from_the_programs_manifest_reach_the_gpu() {
    let project = program("shared.features = ['x', 'std']");
    let printed = project.run("run");
    printed.assert_both(7_000_001);
    assert!(
        !printed.messages.contains("warning"),
        "{}",
        printed.messages
    );
    write_program(&project, "");
    project.run("run").assert_both(7_000_002);

    write_program(&project, "shared.features = ['x', 'files']");
    let printed = project.run("run");
    printed.assert_both(7_000_001);
    assert!(printed.messages.contains("has them: shared/files\n"));
    assert!(!project.run("run").messages.contains("Compiling"));
}

#[test]
fn features_from_the_command_line_reach_the_gpu() {
    let project = program("more.path = 'more'\n[features]\nx = ['shared/x']");
    project.write(".cargo/config.toml", "alias.with = 'run --features'");
    project.run("run").assert_both(7_000_002);
    project.run("run --features x").assert_both(7_000_001);
    for (arguments, answer) in [
        ("run --features x", 7_000_001),
        ("run", 7_000_002),
        ("run --features shared/x", 7_000_001),
    ] {
        let printed = project.run(arguments);
        printed.assert_both(answer);
        assert!(!printed.messages.contains("Compiling tasks"));
    }
    let printed = project.run("run -Fshared/x,shared/files");
    printed.assert_both(7_000_001);
    assert!(printed.messages.contains("has them: shared/files\n"));

    // The build script has seen neither this package nor the file that only the GPU's build reads.
    project
        .run("with shared/more,more/y")
        .assert_both(7_000_003);
    project.write("more/src/gpu.txt", "changed");
    let printed = project.run("with shared/more,more/y");
    assert!(printed.messages.contains("Compiling tasks"));

    // Now the build script runs with the feature, and the build without it must notice.
    project.write("tasks/build.rs", "fn main() { warpq_build::build(); }");
    project
        .run("run --features shared/x")
        .assert_both(7_000_001);
    project.run("run").assert_both(7_000_002);
}

#[test]
fn features_of_development_dependencies_reach_the_gpu_in_examples() {
    let project = program("[dev-dependencies]\nshared = { path = 'shared', features = ['x'] }");
    project.write("examples/same.rs", MAIN);
    project.run("run --example same").assert_both(7_000_001);
    project.run("run").assert_both(7_000_002);
}

/// With `max_level_warn` the level is 2, and otherwise 5.
#[test]
fn features_of_a_registrys_package_reach_the_gpu() {
    let project =
        program("log = { version = '0.4', features = ['std', 'max_level_warn', 'kv_std'] }");
    let manifest = "[package]\nname = 'middle'\nedition = '2024'\n[dependencies]\nlog = '0.4'";
    project.write("middle/Cargo.toml", manifest);
    project.write(
        "middle/src/lib.rs",
        "#![no_std]\npub fn answer() -> u32 { 7_000_000 + log::STATIC_MAX_LEVEL as u32 }",
    );
    let printed = project.run("run");
    printed.assert_both(7_000_002);
    assert!(
        printed.messages.contains("log/kv_std"),
        "{}",
        printed.messages
    );
    write_program(&project, "");
    project.run("run").assert_both(7_000_005);
}

#[test]
fn a_changed_variable_reaches_the_gpu() {
    let source = r#"fn answer(_: u32) -> u32 { 7_000_000 + env!("TASKS_WORD").len() as u32 }"#;
    let project = Project::new(source, "");
    run(project.cargo("run").env("TASKS_WORD", "a")).assert_both(7_000_001);
    run(project.cargo("run").env("TASKS_WORD", "abc")).assert_both(7_000_003);
}

#[test]
fn overflow_checks_debug_assertions_and_cfgs_follow_the_hosts() {
    let source = "#[allow(unexpected_cfgs)]
    fn answer(item: u32) -> u32 {
        let _ = item + 9;
        7_000_000 + u32::from(cfg!(debug_assertions)) + 10 * u32::from(cfg!(tuned))
    }";
    let project = Project::new(source, "");
    // A panic records its file, and only an overflow can panic in this one.
    let file = b"tasks-0.0.0/src/lib.rs"
        .map(|byte| byte.to_string())
        .join(", ");
    let checked = project.run("run");
    checked.assert_both(7_000_001);
    assert!(checked.ptx.contains(&file));

    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let profile = "[profile.dev.package.tasks]\ndebug-assertions = false\noverflow-checks = false";
    project.write("Cargo.toml", &format!("{manifest}\n{profile}"));
    let unchecked = run(project.cargo("run").env("RUSTFLAGS", "--cfg tuned"));
    unchecked.assert_both(7_000_010);
    assert!(!unchecked.ptx.contains(&file));
}

#[test]
fn committed_ptx_is_used_only_while_its_sources_and_features_match() {
    let project = Project::new(
        BY_FEATURE,
        "[features]\nx = []\nunused = []\npassed-on = ['adler2/std']\n[dependencies.adler2]\nversion = '2'\ndefault-features = false",
    );
    project.write(
        "build.rs",
        r#"fn main() { warpq_build::use_committed("ptx") }"#,
    );
    let package = Package {
        name: "tasks".into(),
        folder: project.path(""),
        features: Vec::new(),
        workspace: project.path(""),
    };
    let compiled = package
        .compile(&Toolchain::new(&target().join("warpq")).unwrap())
        .unwrap();
    compiled.write(&project.path("ptx")).unwrap();
    // A checkout on Windows has these line endings.
    let files = project
        .path("ptx")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path());
    for file in files.chain([project.path("src/lib.rs")]) {
        fs::write(
            &file,
            fs::read_to_string(&file).unwrap().replace('\n', "\r\n"),
        )
        .unwrap();
    }
    assert_eq!(
        compiled.stale_files(&project.path("ptx")),
        [""; 0].map(std::path::PathBuf::from)
    );
    project.run("run --features unused").assert_both(7_000_002);

    let assert_stale = |arguments: &str, change: &str| {
        let printed = project.run(arguments);
        assert!(
            printed.ptx.trim().is_empty() && printed.messages.contains(change),
            "{}",
            printed.messages
        );
    };
    assert_stale("run --features x", "compiled without the feature `x`");
    assert_stale(
        "run --features passed-on",
        "compiled without the feature `passed-on`",
    );
    project.write("src/lib.rs", &library("fn answer(_: u32) -> u32 { 5 }"));
    assert_stale("run --features unused", "src/lib.rs has changed");
}

/// The host accepts only PTX with its own fingerprint.
#[test]
fn a_change_within_warpq_changes_the_fingerprint() {
    let project = Project::new("fn answer(_: u32) -> u32 { 7_000_001 }", "");
    let fingerprint = || {
        let ptx = project.run("run").ptx;
        ptx.lines()
            .find(|line| line.contains("warpq layout"))
            .unwrap()
            .to_owned()
    };
    let original = fingerprint();
    fs::create_dir(project.path("copy")).unwrap();
    let mut copy = Command::new("cp");
    let parts = ["Cargo.toml", "host", "macros", "queue-core"].map(|part| checkout().join(part));
    assert!(
        copy.arg("-R")
            .args(parts)
            .arg(project.path("copy"))
            .status()
            .unwrap()
            .success()
    );
    let edit = |file: &str, from: &str, to: &str| {
        let text = fs::read_to_string(project.path(file)).unwrap();
        assert!(text.contains(from));
        project.write(file, &text.replace(from, to));
    };
    edit(
        "Cargo.toml",
        &format!("{:?}", checkout().join("host")),
        "'copy/host'",
    );
    edit(
        "copy/queue-core/src/protocol/depth_first.rs",
        "{ 8 } else { 4 }",
        "{ 16 } else { 4 }",
    );
    assert_ne!(fingerprint(), original);
}
