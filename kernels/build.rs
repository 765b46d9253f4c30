//! Embeds the PTX that `cargo xtask ptx` generates.

fn main() {
    warpq_build::use_committed("ptx");
}
