//! Compiles the sweep's kernels for the GPU.

fn main() {
    warpq_build::build();
}
