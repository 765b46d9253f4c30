#![no_std]
use warpq::{Context, Task, Total, View};

/// Adds up a slice by halving it.
#[warpq::task]
pub struct Sum<'a> {
    pub values: View<'a, u64>,
}

impl Task for Sum<'_> {
    type Item = [usize; 2];
    type Output = Total<u64>;

    fn run(&self, [start, end]: [usize; 2], cx: &mut impl Context<Self>) {
        if end - start <= 16 {
            cx.output().add(self.values[start..end].iter().sum());
        } else {
            cx.spawn([start, start.midpoint(end)]);
            cx.spawn([start.midpoint(end), end]);
        }
    }
}
