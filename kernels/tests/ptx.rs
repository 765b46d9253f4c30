//! The committed PTX has the orderings and scopes that the source means. The model checkers cannot see
//! scopes, nor what the compiler does.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

fn modules() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("ptx");
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        (
            path.file_stem()
                .unwrap()
                .to_string_lossy()
                .replace("warpq_", ""),
            fs::read_to_string(path).unwrap(),
        )
    };
    fs::read_dir(folder)
        .unwrap()
        .map(read)
        .filter(|(name, _)| name != "sources")
        .collect()
}

/// The instructions of the module `name` that order memory, but for the two with which every kernel
/// counts its lanes and blocks out before it reports its end.
fn orderings(name: &str) -> BTreeSet<String> {
    let (_, mut text) = modules()
        .into_iter()
        .find(|(found, _)| found == name)
        .unwrap();
    for count in [
        "atom.acq_rel.cta.shared.add.u32",
        "atom.acq_rel.gpu.global.add.u32",
    ] {
        assert!(text.contains(count), "no {count} in {name}");
        text = text.replacen(count, "", 1);
    }
    let orders = |word: &&str| {
        [
            "fence.", "membar", "acquire", "release", "acq_rel", "bar.warp",
        ]
        .iter()
        .any(|part| word.contains(part))
    };
    text.split_whitespace()
        .filter(orders)
        .map(|word| word.trim_end_matches(';').into())
        .collect()
}

#[track_caller]
fn assert_orderings(names: &[&str], expected: &[&str]) {
    for name in names {
        assert_eq!(
            orderings(name),
            expected.iter().map(|word| word.to_string()).collect(),
            "in {name}"
        );
    }
}

#[test]
fn every_atomic_is_explicit_and_has_the_scope_of_its_memory() {
    let mut atomics = 0;
    for (name, text) in modules() {
        for word in text
            .split_whitespace()
            .filter(|word| word.starts_with("atom.") || word.starts_with("red."))
        {
            let parts: Vec<_> = word.split('.').collect();
            assert!(
                matches!(parts[1], "relaxed" | "acquire" | "release" | "acq_rel"),
                "{word} in {name}"
            );
            assert!(
                matches!(parts[2..4], ["gpu", "global"] | ["cta", "shared"]),
                "{word} in {name}"
            );
            atomics += 1;
        }
    }
    assert!(atomics > 100);
}

#[test]
fn the_lock_is_the_classic_one() {
    assert_orderings(
        &["alternate_locked", "stress_locked"],
        &["fence.acq_rel.gpu", "bar.warp.sync", "fence.sc.gpu"],
    );
    let (_, text) = modules()
        .into_iter()
        .find(|(name, _)| name == "alternate_locked")
        .unwrap();
    for instruction in [
        "atom.relaxed.gpu.global.cas.b32",
        "ld.volatile.global.b32",
        "st.volatile.global.b32",
        "atom.relaxed.gpu.global.exch.b32",
    ] {
        assert!(text.contains(instruction), "no {instruction}");
    }
}

#[test]
fn rings_release_on_push_and_acquire_on_pop() {
    let packed = ["ld.acquire.gpu.global.b64", "st.release.gpu.global.b64"];
    assert_orderings(
        &["alternate_fifo", "alternate_try_fifo", "alternate_sharded"],
        &packed,
    );
    let separate = ["ld.acquire.gpu.global.b32", "st.release.gpu.global.b32"];
    assert_orderings(
        &["stress_fifo", "stress_try_fifo", "stress_sharded"],
        &separate,
    );
    assert_orderings(
        &["bulk_fill", "bulk_drain"],
        &[separate[0], separate[1], "bar.warp.sync"],
    );
}

#[test]
fn the_scheduler_orders_its_hand_offs() {
    let expected = [
        "fence.acq_rel.gpu",
        "ld.acquire.gpu.global.b64",
        "bar.warp.sync",
    ];
    assert_orderings(
        &["Uts", "Uts_audited", "Queens", "stress_scheduler"],
        &expected,
    );
}

#[test]
fn the_grid_barrier_and_the_last_block_order_their_counters() {
    assert!(
        orderings("Neighbours").is_superset(
            &[
                "atom.release.gpu.global.add.u64".into(),
                "ld.acquire.gpu.global.b64".into()
            ]
            .into()
        )
    );
    assert!(orderings("LastBlock").contains("atom.acq_rel.gpu.global.add.u32"));
}
