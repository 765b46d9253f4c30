use example_knapsack::{Knapsack, Object, Packing};
use warpq::{Device, Error, StopReason};

/// The best value, by dynamic programming.
fn optimum(objects: &[Object], room: usize) -> u32 {
    let mut best = vec![0; room + 1];
    for &Object { weight, value } in objects {
        for room in (weight as usize..=room).rev() {
            best[room] = best[room].max(best[room - weight as usize] + value);
        }
    }
    best[room]
}

fn main() -> warpq::Result<()> {
    // Values that follow the weights closely make the bound weak, and the search long.
    let weights = (1..=70_u32).map(|n| 50 + n.pow(3) * 7919 % 953);
    let mut objects: Vec<_> = weights
        .map(|weight| Object {
            weight,
            value: weight + 100,
        })
        .collect();
    objects.sort_by_key(|object| object.weight);
    let room = objects.iter().map(|object| object.weight).sum::<u32>() / 2;
    let optimum = optimum(&objects, room as usize);

    let device = Device::auto();
    let (objects, seeds) = (
        device.buffer(&objects)?,
        [Packing {
            next: 0,
            room,
            value: 0,
        }],
    );
    for good_enough in [optimum - optimum / 100, u32::MAX] {
        let mut best = device.zeros(1)?;
        let task = Knapsack {
            objects: objects.view(),
            best: best.atomics(),
            good_enough,
        };
        let (ending, totals) = match device.run(task, &seeds) {
            Ok(report) => ("proved the best", report.totals),
            Err(Error::Stopped {
                reason: StopReason::Task,
                progress: Some(progress),
            }) => ("good enough", progress),
            Err(error) => return Err(error),
        };
        let best = best.to_vec()?[0];
        println!(
            "{best} is {ending} after {} packings in {:?} on {device}",
            totals.items, totals.time
        );
        assert!((good_enough.min(optimum)..=optimum).contains(&best));
    }
    Ok(())
}
