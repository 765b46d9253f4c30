//! A task with every kind of field.

use warpq::{Context, Param, Task, Total, View};

/// What [`Choose`] does with a value.
#[derive(Clone, Copy, Param)]
#[repr(u8)]
pub enum Transform<'a> {
    /// Nothing.
    Keep = 3,
    /// Multiplies it.
    Scale(u64),
    /// Takes it as an index.
    LookUp {
        /// What it indexes.
        table: View<'a, u64>,
    },
}

/// Adds up the transformed element at each seed's index, of the views that are enabled.
#[warpq::task]
pub struct Choose<'a> {
    /// Whether to double each.
    pub doubles: bool,
    /// For each view.
    pub is_enabled: [bool; 2],
    /// The values.
    pub views: [View<'a, u64>; 2],
    /// What to do with each.
    pub transform: Transform<'a>,
}

impl Task for Choose<'_> {
    type Item = i32;
    type Output = Total<u64>;

    fn run(&self, index: i32, cx: &mut impl Context<Self>) {
        for (view, _) in self
            .views
            .iter()
            .zip(self.is_enabled)
            .filter(|(_, is_enabled)| *is_enabled)
        {
            let value = view[index.unsigned_abs() as usize];
            let value = match self.transform {
                Transform::Keep => value,
                Transform::Scale(factor) => value * factor,
                Transform::LookUp { table } => table[value as usize],
            };
            cx.output().add(value << u32::from(self.doubles));
        }
    }
}
