//! The tree searches give their known answers.

use crate::{audited, by_device};
use sha1::{Digest, Sha1};
use warpq::{Device, Error, Options, Result};
use warpq_workloads::queens;
use warpq_workloads::uts::{self, Counts, Kind, Searcher, Shape, Tree};

on_both! {
    sample_trees_have_their_published_counts,
    any_tree_agrees_with_a_serial_search,
    impossible_trees_are_refused,
    queens_has_the_known_solutions,
}

fn sample_trees_have_their_published_counts(device: &Device) -> Result<()> {
    let names = [
        "T1", "T2", "T3", "T4", "T5", "T1L", "T2L", "T3L", "T1XL", "T1XXL",
    ];
    for name in &names[..by_device(device, 10, 5)] {
        let sample = uts::named(name).unwrap();
        let searcher = Searcher::new(device, &sample.tree)?;
        for capacity in [None, Some(64)] {
            let options = Options {
                capacity,
                memory_limit: Some(1_000_000_000),
                ..Options::default()
            };
            let counts = searcher.search(&options)?.counts;
            assert!(sample.has(counts), "{name}: {counts:?}");
        }
    }
    Ok(())
}

/// Searches by the formulas, with another implementation of SHA-1.
fn serial_search(tree: &Tree) -> Counts {
    let hash = |prefix: &[u8], number: u32| -> [u8; 20] {
        Sha1::digest([prefix, &number.to_be_bytes()].concat()).into()
    };
    let word = |bytes: &[u8]| u32::from_be_bytes(bytes.try_into().unwrap());
    let mut counts = Counts {
        nodes: 0,
        depth: 0,
        leaves: 0,
        checksum: 0,
    };
    let mut stack = vec![(hash(&[0; 16], tree.seed), 0)];
    while let Some((state, depth)) = stack.pop() {
        let children = tree.children(depth, word(&state[16..]) & 0x7fff_ffff);
        counts.nodes += 1;
        counts.depth = counts.depth.max(depth);
        counts.leaves += u64::from(children == 0);
        counts.checksum += u64::from(word(&state[..4]));
        stack.extend((0..children).map(|index| (hash(&state, index), depth + 1)));
    }
    counts
}

fn any_tree_agrees_with_a_serial_search(device: &Device) -> Result<()> {
    let usual = Tree::default();
    let Counts {
        nodes,
        depth,
        leaves,
        ..
    } = serial_search(&usual);
    assert_eq!((nodes, depth, leaves), (1732, 6, 1050));
    let trees = [
        usual,
        Tree {
            shape: Shape::Exponential,
            depth: 12,
            ..usual
        },
        Tree {
            shape: Shape::Fixed,
            branching: 90.0,
            depth: 3,
            ..usual
        },
        Tree {
            shape: Shape::Fixed,
            branching: 1e7,
            depth: 2,
            ..usual
        },
        Tree {
            shape: Shape::Cyclic,
            depth: 7,
            seed: 3,
            ..usual
        },
        Tree {
            kind: Kind::Balanced,
            branching: 150.9,
            depth: 2,
            ..usual
        },
        Tree {
            kind: Kind::Binomial,
            branching: 500.0,
            fertility: 0.005,
            litter: 150,
            ..usual
        },
        Tree {
            kind: Kind::Hybrid,
            depth: 9,
            ..usual
        },
        Tree { depth: 0, ..usual },
        Tree {
            branching: 0.0,
            ..usual
        },
    ];
    for tree in trees {
        assert_eq!(
            Searcher::new(device, &tree)?.search(&audited())?.counts,
            serial_search(&tree),
            "{tree:?}"
        );
    }
    Ok(())
}

fn impossible_trees_are_refused(device: &Device) -> Result<()> {
    let too_deep = Tree {
        kind: Kind::Balanced,
        branching: 1.0,
        depth: 5000,
        ..Tree::default()
    };
    for tree in [
        too_deep,
        Tree {
            branching: f64::NAN,
            ..too_deep
        },
        Tree {
            fertility: 1.5,
            ..too_deep
        },
    ] {
        let result =
            Searcher::new(device, &tree).and_then(|searcher| searcher.search(&Options::default()));
        assert!(matches!(result, Err(Error::Invalid(_))), "{tree:?}");
    }
    Ok(())
}

fn queens_has_the_known_solutions(device: &Device) -> Result<()> {
    // OEIS A000170.
    let known = [
        1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512,
        95815104, 666090624,
    ];
    for (n, solutions) in (1..=by_device(device, 18, 13)).zip(known) {
        assert_eq!(
            queens::count(
                device,
                n,
                &Options {
                    audit: n < 14,
                    ..Options::default()
                }
            )?
            .solutions,
            solutions,
            "{n} queens"
        );
    }
    assert!([0, 28].iter().all(|n| matches!(
        queens::count(device, *n, &Options::default()),
        Err(Error::Invalid(_))
    )));
    Ok(())
}
