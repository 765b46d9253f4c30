//! Runs each group of cases on a GPU and on the CPU, and compares.

use warpq::{Device, Result};
use warpq_differential::{Group, Trials};

/// Runs a group on `$device` with so many `$seeds`, and gives each case's name and hashes.
macro_rules! hashes {
    ($group:ty, $device:expr, $seeds:expr) => {{
        let (device, names) = ($device, <$group>::NAMES);
        let table = device.buffer(&table())?;
        let mut hashes = device.zeros(names.len() * $seeds)?;
        device.launch(<$group>::new(Trials {
            table: table.view(),
            hashes: hashes.atomics(),
        }))?;
        let hashes: Vec<u64> = hashes.to_vec()?;
        Vec::from_iter(names.iter().zip(hashes.chunks($seeds).map(Vec::from)))
    }};
}

fn table() -> Vec<u32> {
    let next = |x: &u32| Some(x.rotate_left(9).wrapping_mul(0x9e37_79b1).wrapping_add(1));
    std::iter::successors(Some(1), next).take(512).collect()
}

macro_rules! groups {
    ($($name:ident: $($path:ident)::+,)+) => {
        mod gpu {
            use super::*;
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $name() -> Result<()> {
                type Cases<'a> = warpq_differential::$($path)::+<'a>;
                let expected = hashes!(Cases, Device::cpu(), 8192);
                let found = hashes!(Cases, Device::cuda(0)?, 8192);
                let differences = expected.iter().zip(found).filter_map(|((name, expected), (_, found))| {
                    let seeds = Vec::from_iter((0..found.len()).filter(|seed| found[*seed] != expected[*seed]));
                    Some(format!("{name}: {} seeds differ, from {} on", seeds.len(), seeds.first()?))
                });
                let differences = Vec::from_iter(differences);
                println!("{}: {} cases", stringify!($name), expected.len());
                assert!(differences.is_empty(), "{differences:#?}");
                Ok(())
            })+
        }

        /// A case that panics or always gives the same could show no difference.
        mod cpu {
            use super::*;
            $(#[test]
            fn $name() -> Result<()> {
                type Cases<'a> = warpq_differential::$($path)::+<'a>;
                for (name, hashes) in hashes!(Cases, Device::cpu(), 1024) {
                    assert!(hashes.iter().any(|hash| *hash != hashes[0]), "{name} is constant");
                }
                Ok(())
            })+
        }
    };
}

groups! {
    known: known::Known,
    of_i8: integers::of_i8::I8,
    of_u8: integers::of_u8::U8,
    of_i16: integers::of_i16::I16,
    of_u16: integers::of_u16::U16,
    of_i32: integers::of_i32::I32,
    of_u32: integers::of_u32::U32,
    of_i64: integers::of_i64::I64,
    of_u64: integers::of_u64::U64,
    of_i128: integers::of_i128::I128,
    of_u128: integers::of_u128::U128,
    mixed: integers::Mixed,
    of_f32: floats::of_f32::F32,
    of_f64: floats::of_f64::F64,
    sorts: slices::sorts::Sorts,
    slices: slices::Slices,
    data: data::Data,
    crates: crates::Crates,
    expressions: expressions::Expressions,
}

/// This needs no GPU, so it notices at once if a workaround stops being applied.
#[test]
fn the_workarounds_are_in_the_ptx() {
    use warpq::Compiled;
    use warpq_differential::known::Known;

    let known = Known::ptx(false).text.unwrap();
    for instruction in ["neg.s32", "neg.s16", "abs.s16", "min.f32", "min.f64"] {
        assert!(!known.contains(instruction), "{instruction}");
    }
    let is_guard = |line: &str| line.contains("setp.lt.u64") && line.ends_with(", 64;");
    assert!(known.lines().any(is_guard));
    let has_wrong_sign = |line: &str| line.contains("mul.wide") && line.ends_with(", -2147483648;");
    assert!(!known.lines().any(has_wrong_sign));
}
