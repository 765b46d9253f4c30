//! What a user is told about code that does not compile, or that a GPU cannot run.

use crate::{Project, library, run};
use std::os::unix::fs::PermissionsExt;

/// Panics unless `messages` are short, have `cause` once, and put it on the line after `#![no_std]`.
#[track_caller]
fn assert_once(messages: &str, cause: &str) {
    let is_short = messages.lines().count() < 40 && !messages.contains("one, two /src");
    let is_placed = messages.matches("--> src/lib.rs:2").count() == 1;
    assert!(
        is_short && is_placed && messages.matches(cause).count() == 1,
        "{messages}"
    );
}

#[test]
fn an_error_is_printed_once_at_its_own_line() {
    let project = Project::new("", "");
    let answer = "fn answer(item: u32) -> u32 { item }";
    let others = "#[warpq::item] pub struct Unused(u32);";
    let cases = [
        (
            "fn answer(_: u32) -> u32 { \"text\" }".into(),
            "mismatched types",
        ),
        (
            format!(
                "#[warpq::kernel] pub struct Borrowing<'a>(&'a [u32]); {answer} {others}\n\
                 impl warpq::Kernel for Borrowing<'_> {{ fn run(&self, _: impl warpq::Warp) {{}} }}"
            ),
            "cannot be a field of a task or kernel",
        ),
        (
            format!("#[cfg(target_os = \"cuda\")] pub fn only_there() {{ missing() }} {answer}"),
            "cannot find function",
        ),
        (
            format!("extern crate std; {answer}"),
            "put what needs `std`",
        ),
        (
            "fn answer(item: u32) -> u32 { (item as f32).sin() as u32 }".into(),
            "use `libm::sinf`",
        ),
        (
            "fn answer(item: u32) -> u32 { f64::sqrt(item.into()) as u32 }".into(),
            "use warpq::math::Float",
        ),
    ];
    for (source, cause) in cases {
        project.write("src/lib.rs", &library(&source));
        let messages = project.failure("build");
        assert_once(&messages, cause);
        assert!(!messages.contains("`min`"), "{messages}");
    }
    project.write(
        "src/lib.rs",
        &library("fn answer(_: u32) -> u32 { 7_000_001 }"),
    );
    project.run("run").assert_both(7_000_001);
}

#[test]
fn an_atomic_of_core_is_refused_at_its_line() {
    let source = "fn answer(item: u32) -> u32 { COUNT.fetch_add(item, core::sync::atomic::Ordering::AcqRel) }
        static COUNT: core::sync::atomic::AtomicU32 = core::sync::atomic::AtomicU32::new(0);";
    assert_once(
        &Project::new(source, "").failure("build"),
        "`warpq::Atomics`",
    );
}

#[test]
fn casts_of_128_bits_and_remainders_of_floats_compile() {
    let source = "fn answer(item: u32) -> u32 {
        let wide = (u128::from(item) << 70) as f64 * 1.5;
        7_000_001 + (wide as u128 >> 99) as u32 + (item as f32 % 0.3) as u32
    }";
    let printed = Project::new(source, "").run("run");
    printed.assert_both(7_000_001);
    // The exact remainder calls a function of warpq's.
    assert!(printed.ptx.contains("call.uni"));
}

#[test]
fn the_types_rule_out_misuse() {
    let project = Project::new("", "");
    let kernel = "#[warpq::kernel] pub struct Plain; impl warpq::Kernel for Plain {
        fn run(&self, warp: impl warpq::Warp) { let _ = warpq::grid::GridBarrier::new(warp).sync(); }
    }";
    let in_rounds = |statement: &str| {
        format!(
            "#[warpq::task] pub struct Steps; impl warpq::Task for Steps {{
                type Item = u32;
                type Output = ();
                const ORDER: warpq::Order = warpq::Order::BreadthFirst;
                fn run(&self, _: u32, _: &mut impl warpq::Context<Self>) {{}}
                fn pull(&self) -> Option<impl warpq::Pull<u32>> {{ Some(*self) }}
            }}
            impl warpq::Pull<u32> for Steps {{
                fn costs(&self) -> warpq::PullCosts {{ Default::default() }}
                fn begin(&self, warp: impl warpq::Warp, _: f32) {{ {statement}; }}
                fn step(&self, _: impl warpq::Warp, _: f32, _: u32) -> (u32, u32) {{ (0, 0) }}
                fn end(&self, _: impl warpq::Warp, _: f32, _: u32, _: impl FnMut(u32, core::ops::Range<u32>)) {{}}
            }}"
        )
    };
    let cases = [
        (kernel.into(), "has a grid barrier"),
        (
            in_rounds("let _ = warpq::grid::GridBarrier::new(warp).sync()"),
            "has a grid barrier",
        ),
        (in_rounds("warp.sync_block()"), "has no block barrier"),
    ];
    let answer = "fn answer(item: u32) -> u32 { item }";
    for (source, cause) in cases {
        project.write("src/lib.rs", &library(&format!("{answer} {source}")));
        let messages = project.failure("build");
        // Where rustc has inlined the method, it names the user's type and gives no line.
        let is_located = ["src/lib.rs:", "<Plain as ", "<Steps"]
            .iter()
            .any(|place| messages.contains(place));
        assert!(messages.contains(cause) && is_located, "{messages}");
    }

    project.write("src/lib.rs", &library(answer));
    let misuses = [
        (
            "let buffer = device.buffer(&[1_u32])?; let view = buffer.view(); drop(buffer); view.len();",
            "E0505",
        ),
        (
            "let view = { let buffer = device.buffer(&[1_u32])?; buffer.view() }; view.len();",
            "E0597",
        ),
        (
            "let mut buffer = device.buffer(&[1_u32])?; let view = buffer.view(); buffer.write(0, &[2])?; view.len();",
            "E0502",
        ),
        (
            "fn lend(device: &warpq::Device, any: &impl warpq::cudarc::driver::DevicePtr<u32>) { device.view_of(any); }",
            "CudarcSlice",
        ),
    ];
    for (statements, cause) in misuses {
        let main = format!(
            "fn main() -> warpq::Result<()> {{ let device = warpq::Device::cpu(); {statements} Ok(()) }}"
        );
        project.write("src/main.rs", &main);
        let messages = project.failure("build");
        assert!(messages.contains(cause), "{messages}");
    }
}

/// The compiler only claims to be newer, so it passes the check of its code.
#[test]
fn an_untested_compiler_is_named() {
    let project = Project::new("fn answer(_: u32) -> u32 { 7_000_001 }", "");
    let script =
        "#!/bin/sh\n[ \"$1\" = --version ] && exec echo rustc 1.999.0\nexec rustc \"$@\"\n";
    project.write("rustc", script);
    std::fs::set_permissions(project.path("rustc"), PermissionsExt::from_mode(0o755)).unwrap();
    let printed = run(project.cargo("run").env("RUSTC", project.path("rustc")));
    assert!(
        printed
            .messages
            .contains("cannot vouch for the GPU code of rustc 1.999.0"),
        "{}",
        printed.messages
    );
    printed.assert_both(7_000_001);
}
