//! `warpq components`.

use crate::graph_input::{GraphArguments, first_difference};
use crate::output::Record;
use anyhow::Result;
use warpq_workloads::components;
use warpq_workloads::graph::{Cell, Column, reference};

pub fn run(arguments: GraphArguments) -> Result<()> {
    let loaded = arguments.load()?;
    let (labels, query) = loaded.session.median_run(|| {
        let (labels, query) = components::label(loaded.on_device.view(), &loaded.session.options)?;
        Ok((labels.to_vec()?, query.totals.time, query))
    })?;
    loaded.verify(|| {
        Ok(first_difference(
            &labels,
            &reference::weak_components(&loaded.file.graph),
            u32::eq,
        ))
    })?;

    let mut sizes = vec![0_u32; labels.len()];
    labels.iter().for_each(|label| sizes[*label as usize] += 1);
    let result = Record::new()
        .with("components", sizes.iter().filter(|size| **size > 0).count())
        .with("largest", sizes.iter().copied().max());
    loaded.finish(
        &[Column::new("component", |vertex| {
            Cell::Vertex(labels[vertex as usize])
        })],
        result,
        &query,
    )
}
