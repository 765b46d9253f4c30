use example_sum::Sum;

fn main() -> warpq::Result<()> {
    let device = warpq::Device::auto();
    let buffer = device.buffer(&Vec::from_iter(1..=1_000_000))?;
    let values = buffer.view();
    let report = device.run(Sum { values }, &[[0, values.len()]])?;
    println!("{} on {device}", report.output.0);
    assert_eq!(report.output.0, 500_000_500_000);
    Ok(())
}
