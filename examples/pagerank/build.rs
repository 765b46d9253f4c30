fn main() {
    warpq_build::build();
}
