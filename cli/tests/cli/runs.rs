//! The commands that read no file.

use crate::{ended, numbers, run, warpq};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

on_both! {
    stress_runs_all_four,
    a_planted_fault_fails_and_is_named,
    uts_takes_names_and_flags,
    queens_counts,
    litmus_keeps_its_promises,
    limits_are_errors_with_counts,
    ctrl_c_stops_a_run,
}

/// A tree that takes minutes.
const HUGE: &str = "uts T2WL";

fn stress_runs_all_four(device: &str) {
    let (json, _) = run(device, "stress --items 1e5 --capacity 64 --repeat 2", 0);
    assert!(json["device"].is_string() && json["run_ms"].as_f64() > Some(0.0));
    let runs = json["runs"].as_array().unwrap();
    assert_eq!(
        runs.iter().map(|run| &run["queue"]).collect::<Vec<_>>(),
        ["locked", "fifo", "sharded", "scheduler"]
    );
    for run in runs {
        assert_eq!(
            numbers(run, "pushed consumed lost duplicated corrupted"),
            [100_000, 100_000, 0, 0, 0]
        );
        assert!(run["items_per_s"].as_f64() > Some(0.0));
    }
}

fn a_planted_fault_fails_and_is_named(device: &str) {
    for (fault, field) in [
        ("drop", "lost"),
        ("duplicate", "duplicated"),
        ("corrupt", "corrupted"),
    ] {
        let (json, messages) = run(device, &format!("stress --items 1000 --inject {fault}"), 1);
        assert!(
            json["runs"]
                .as_array()
                .unwrap()
                .iter()
                .all(|run| run[field] == 1 && run[format!("{field}_ids")][0] == 750)
        );
        assert_eq!(
            messages.matches(&format!("1 {field} (item 750)")).count(),
            4,
            "{messages}"
        );
    }
}

fn uts_takes_names_and_flags(device: &str) {
    let (json, _) = run(device, "uts t3 --audit --capacity 64 --slice-ms 1", 0);
    assert_eq!(
        numbers(&json, "nodes depth leaves checksum"),
        [4112897, 1572, 3599034, 8832437852092655]
    );
    assert_eq!(json["audit"]["consumed"], 4112897);
    let (json, _) = run(device, "uts -t 1 -a 3 -d 8 -b 4 -r 19 --blocks 3", 0);
    assert_eq!(numbers(&json, "nodes depth leaves"), [257042, 8, 205878]);
}

fn queens_counts(device: &str) {
    assert_eq!(run(device, "queens 11 --repeat 3", 0).0["solutions"], 2680);
}

fn litmus_keeps_its_promises(device: &str) {
    let (json, _) = run(device, "litmus --rounds 20", 0);
    let tests = json["tests"].as_array().unwrap();
    assert_eq!(tests.len(), if device == "cpu" { 15 } else { 28 });
    assert!(
        tests
            .iter()
            .all(|test| test["guaranteed"] == false || test["violations"] == 0)
    );
}

fn limits_are_errors_with_counts(device: &str) {
    let (json, messages) = run(device, &format!("{HUGE} --timeout 0.2"), 2);
    assert!(
        json.is_null() && messages.contains("partial") && messages.contains("items run"),
        "{messages}"
    );
    let (_, messages) = run(device, "uts -t 0 -q 1 -m 2 --memory-limit 1e8", 2);
    assert!(
        messages.contains("memory limit of 100000000 bytes") && messages.contains("queued"),
        "{messages}"
    );
}

fn ctrl_c_stops_a_run(device: &str) {
    let mut program = warpq(HUGE);
    let program = program
        .args(["--device", device])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    std::thread::sleep(Duration::from_secs(if device == "cpu" { 1 } else { 5 }));
    let interrupted = Instant::now();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", program.id())])
            .status()
            .unwrap()
            .success()
    );
    let (_, messages) = ended(program.wait_with_output().unwrap(), 130);
    println!("exiting took {:?}", interrupted.elapsed());
    assert!(
        messages.contains("cancelled") && messages.contains("partial"),
        "{messages}"
    );
}

#[test]
fn bad_arguments_are_refused() {
    let cases = [
        ("queens 0", "1 to 27"),
        ("uts T9", "T1XL"),
        ("uts T1 -d 3", "cannot be used with"),
        ("uts -q 2", "from 0 to 1"),
        ("stress --items 1.5", "whole number"),
        ("stress --blocks 0", "blocks"),
        ("stress --items 1e18", "no room"),
        ("stress --capacity 2^40", "at most"),
        ("stress --items 0 --inject drop", "at least one"),
        ("queens 8 --timeout nan", "above zero"),
        ("queens 8 --repeat 0", "--repeat"),
    ];
    for (arguments, cause) in cases {
        let (_, messages) = run("cpu", arguments, 2);
        assert!(messages.contains(cause), "{arguments}: {messages}");
    }
}

#[test]
fn info_lists_the_cpu() {
    let (json, _) = ended(warpq("info --json").output().unwrap(), 0);
    assert!(
        json["devices"]
            .as_array()
            .unwrap()
            .iter()
            .any(|device| device["device"] == "cpu")
    );
}

#[test]
fn bench_reports_a_figure() {
    let (json, _) = run("cpu", "bench fifo queens_17 --repeat 1", 0);
    let results = json["results"].as_array().unwrap();
    assert_eq!(
        results
            .iter()
            .map(|result| &result["unit"])
            .collect::<Vec<_>>(),
        ["G/s", "ms"]
    );
    assert!(
        results
            .iter()
            .all(|result| result["value"].as_f64() > Some(0.0))
    );
}

#[test]
fn a_run_that_times_out_leaves_its_trace() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let output = warpq("uts T1XL --device cpu --timeout 0.2 --trace")
        .arg(&path)
        .output();
    ended(output.unwrap(), 2);
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let mut events = trace["traceEvents"].as_array().unwrap().iter();
    assert!(events.any(|event| event["args"]["busy"].as_u64() > Some(0)));
}

#[test]
fn every_quick_case_runs_and_checks_out() {
    let (json, _) = run("cpu", "bench --repeat 1", 0);
    assert_eq!(
        json["results"].as_array().unwrap().len(),
        warpq_workloads::bench::CASES.len()
    );
}
