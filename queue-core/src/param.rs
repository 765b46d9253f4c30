//! What may be handed to a kernel.

use crate::queue::RawQueue;
use bytemuck::Pod;

/// Identifies the device that a view's memory belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct DeviceId(u32);

/// Memory that a [`Param`] points to.
#[derive(Clone, Copy)]
pub enum Borrowed {
    /// A buffer on this device.
    Buffer(DeviceId),
    /// A queue.
    Queue(RawQueue),
}

impl DeviceId {
    const IS_GPU: u32 = 1;
    const OTHER_STREAM: u32 = 2;
    const UNIFIED: u32 = 4;

    /// The id of the device with this serial number.
    pub const fn new(serial: u32, is_gpu: bool) -> Self {
        Self(serial << 3 | if is_gpu { Self::IS_GPU } else { 0 })
    }

    /// This id, for memory that its owner uses and frees on another stream than the device's.
    pub const fn of_other_stream(self) -> Self {
        Self(self.0 | Self::OTHER_STREAM)
    }

    /// This id, for unified memory, which its owner can reach from the host without waiting for any stream.
    pub const fn of_unified_memory(self) -> Self {
        Self(self.0 | Self::UNIFIED)
    }

    /// Panics where host code is about to read a GPU's memory. On a GPU the launch has checked.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn assert_reachable(self) {
        #[cfg(not(target_os = "cuda"))]
        assert!(
            self.0 & Self::IS_GPU == 0,
            "this view is of GPU memory; copy it to the host with `Buffer::to_vec`"
        );
    }
}

/// A value that can be copied into a kernel: plain data, a view, or a struct or enum whose fields are those,
/// `bool`s or arrays of them.
///
/// [`task`](macro@crate::task), [`kernel`](macro@crate::kernel) and `#[derive(Param)]` implement
/// it. References and slices are not `Param`, since they point into the host's memory.
///
/// # Safety
/// The type has one layout on the host and the GPU, and reports every pointer in it. Derive it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a task or kernel",
    label = "not plain data or a view",
    note = "a field is a `bytemuck::Pod` type, a `bool`, a view of a buffer such as `warpq::View`, a \
            struct or enum with `#[derive(warpq::Param)]`, or an array of those; references point into the host's memory"
)]
pub unsafe trait Param: Copy + Send + Sync {
    /// A hash of the type's layout, which the host compares with the one in the PTX.
    #[doc(hidden)]
    const LAYOUT: u64;

    /// Reports each view in this value.
    #[doc(hidden)]
    fn visit(&self, found: &mut dyn FnMut(Borrowed));
}

// SAFETY: plain data has a fixed layout and holds no pointer.
#[diagnostic::do_not_recommend]
unsafe impl<T: Pod + Send + Sync> Param for T {
    const LAYOUT: u64 = layout_hash("plain", &[size_of::<T>() as u64, align_of::<T>() as u64]);

    fn visit(&self, _: &mut dyn FnMut(Borrowed)) {}
}

/// Hashes a name and the figures that describe a layout, with FNV-1a's constants.
pub const fn layout_hash(name: &str, figures: &[u64]) -> u64 {
    let name = name.as_bytes();
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut i = 0;
    while i < name.len() + figures.len() {
        let next = if i < name.len() {
            name[i] as u64
        } else {
            figures[i - name.len()]
        };
        hash = (hash.rotate_left(5) ^ next).wrapping_mul(0x100_0000_01b3);
        i += 1;
    }
    hash
}
