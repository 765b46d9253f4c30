use example_service::Rank;
use warpq::{Device, Service, ServiceOptions};

/// Asks for the ranks of some squares, a hundred at a time.
fn client(service: &Service<u64, u32>, first: u32) -> warpq::Result<()> {
    for batch in (first..first + 10_000).step_by(100) {
        let submit = |root: u32| service.submit(u64::from(root).pow(2));
        let pending = (batch..batch + 100)
            .map(submit)
            .collect::<Result<Vec<_>, _>>()?;
        for (root, pending) in (batch..).zip(pending) {
            assert_eq!(pending.wait()?, root);
        }
    }
    Ok(())
}

fn main() -> warpq::Result<()> {
    let device = Device::auto();
    let squares = device.buffer(&Vec::from_iter((0..1_000_000_u64).map(|root| root * root)))?;
    let options = ServiceOptions {
        audit: true,
        ..ServiceOptions::default()
    };
    let ((), report) = device.serve(
        Rank {
            sorted: squares.view(),
        },
        &options,
        |service| {
            assert_eq!(service.call(50)?, 8);
            std::thread::scope(|scope| {
                let clients = [0, 500_000].map(|first| scope.spawn(move || client(service, first)));
                clients
                    .into_iter()
                    .try_for_each(|client| client.join().unwrap())
            })
        },
    )?;
    println!(
        "{} in {} launches on {device}",
        report.audit.unwrap(),
        report.launches
    );
    Ok(())
}
