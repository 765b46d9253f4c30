//! Ranks the vertices of a made-up graph, and checks that the ranks solve PageRank's equation.

use example_pagerank::{DAMPING, PageRank, Push, TOLERANCE};

const VERTICES: u32 = 50_000;

fn main() -> warpq::Result<()> {
    let (mut offsets, mut targets) = (vec![0], Vec::new());
    for vertex in 0..VERTICES {
        targets.extend((0..1 + vertex % 7).map(|arc| (vertex * (arc + 2) + arc * 7919) % VERTICES));
        offsets.push(targets.len() as u32);
    }
    let device = warpq::Device::auto();
    let graph = [device.buffer(&offsets)?, device.buffer(&targets)?];
    let (mut residuals, mut ranks) = (
        device.zeros(VERTICES as usize)?,
        device.zeros(VERTICES as usize)?,
    );
    let task = PageRank {
        offsets: graph[0].view(),
        targets: graph[1].view(),
        residuals: residuals.atomics(),
        ranks: ranks.atomics(),
    };
    let seeds = warpq::Numbered {
        first: Push {
            vertex: 0,
            share: 1.0 - DAMPING,
        },
        count: VERTICES,
    };
    let report = device.run(task, seeds)?;
    println!(
        "{} pushes in {} rounds and {:?} on {device}",
        report.output.0, report.totals.rounds, report.totals.time
    );

    let ranks = ranks.to_vec()?;
    let mut expected = vec![1.0 - DAMPING; ranks.len()];
    for (rank, arcs) in ranks.iter().zip(offsets.windows(2)) {
        let targets = &targets[arcs[0] as usize..arcs[1] as usize];
        targets
            .iter()
            .for_each(|target| expected[*target as usize] += DAMPING * rank / targets.len() as f32);
    }
    assert!(
        ranks
            .iter()
            .zip(expected)
            .all(|(rank, expected)| (rank - expected).abs() < 2.0 * TOLERANCE * expected.max(1.0))
    );
    Ok(())
}
