//! Gravitational accelerations by the Barnes-Hut method (Nature 324, 1986).
//!
//! Three runs make the octree: [`Insert`] takes the bodies down it, [`Summarize`] brings centres of mass
//! up it, and [`Arrange`] lists the bodies in its order. Then [`Walk`] adds up the forces.

mod forces;
mod tree;

pub use forces::{Direct, Walk};
pub use tree::{Arrange, Insert, Summarize};

/// A point mass. A cell of the tree acts as one from afar.
#[warpq::item]
#[derive(Debug, Default, PartialEq)]
#[repr(align(16))]
pub struct Body {
    /// Where it is.
    pub position: [f32; 3],
    /// Its mass, which is not negative.
    pub mass: f32,
}

/// The cube that the root cell covers.
#[warpq::item]
pub struct Cube {
    /// Its lowest corner.
    pub corner: [f32; 3],
    /// Its side, which is positive.
    pub side: f32,
}

/// The depths of the tree. Bodies that the deepest cell cannot tell apart form a list.
const DEPTHS: u32 = 22;

/// What is in an octant of a cell: nothing, a body (the first of a list), or a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Octant {
    Empty,
    Body(u32),
    Cell(u32),
    /// A lane is making a cell for it.
    Splitting,
}

impl Octant {
    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        match bits {
            0 => Self::Empty,
            1 => Self::Splitting,
            _ if bits % 2 == 1 => Self::Body(bits / 2 - 1),
            _ => Self::Cell(bits / 2 - 1),
        }
    }

    #[inline(always)]
    fn bits(self) -> u32 {
        match self {
            Self::Empty => 0,
            Self::Splitting => 1,
            Self::Body(body) => 2 * body + 3,
            Self::Cell(cell) => 2 * cell + 2,
        }
    }
}

/// The seed of [`Insert`] and of [`Summarize`].
pub const SEED: [u32; 3] = [u32::MAX; 3];
