//! Compiles the test kernels for the GPU.

fn main() {
    warpq_build::build();
}
