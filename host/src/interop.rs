//! Running on a program's own context, stream and buffers.

use crate::backend::{Backend, Gpu, PER_THREAD_STREAM, refuse_capture};
use crate::{Device, Error, Result};
use bytemuck::Pod;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, MappedBuffer,
    UnifiedSlice, UnifiedView, UnifiedViewMut,
};
use std::sync::Arc;
use warpq_core::param::DeviceId;
use warpq_core::{Atomics, View};

/// One of cudarc's own slices or views. Anyone can implement [`DevicePtr`] without `unsafe`, so that alone
/// says nothing of the memory.
///
/// # Safety
/// `device_ptr`, and `device_ptr_mut` if the type has it, give `len` initialized elements in the context of
/// `stream`, which a borrow of the value keeps alive and free of other access.
pub unsafe trait CudarcSlice<T>: DevicePtr<T> {
    /// Whether the host can reach the memory directly.
    const IS_UNIFIED: bool = false;
}

macro_rules! cudarc_slices {
    (is_unified: $is_unified:literal, $($slice:ty),+) => {$(
        // SAFETY: cudarc's safe interface gives this.
        unsafe impl<T> CudarcSlice<T> for $slice {
            const IS_UNIFIED: bool = $is_unified;
        }
    )+};
}

cudarc_slices!(is_unified: false, CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
cudarc_slices!(is_unified: true, UnifiedSlice<T>, UnifiedView<'_, T>, UnifiedViewMut<'_, T>);
// SAFETY: as above.
unsafe impl CudarcSlice<u8> for MappedBuffer {}

impl Device {
    /// A device that does all its work on `stream`, in that stream's context. A run starts after what
    /// is already on the stream. Devices on different streams share no lock, so their runs can overlap.
    ///
    /// Keep it for reuse: each such device loads its own modules, and accepts only its own buffers. The
    /// per-thread stream is refused, since a device is used from several threads.
    pub fn on_stream(stream: Arc<CudaStream>) -> Result<Self> {
        let (gpu, info) = Gpu::on_stream(stream, Box::new(()))?;
        Ok(Self::new(Backend::Gpu(Box::new(gpu)), info))
    }

    /// The stream that this device works on, unless it is the CPU.
    pub fn stream(&self) -> Option<&Arc<CudaStream>> {
        self.backend().gpu().map(|gpu| &gpu.stream)
    }

    /// Calls `work` with this device's context current, and then restores the caller's.
    #[doc(hidden)]
    pub fn with_context<R>(&self, work: impl FnOnce() -> R) -> R {
        let _caller = self.backend().enter();
        work()
    }

    /// Lends cudarc's memory for reading, with no copy. Runs start after the writes that are on the slice's
    /// own stream, and after those that cudarc tracks.
    pub fn view_of<'a, T: Pod>(&self, slice: &'a impl CudarcSlice<T>) -> Result<View<'a, T>> {
        let _caller = self.backend().enter();
        let (stream, id) = self.borrow_from(slice)?;
        // cudarc need not track the launches: each has been waited for, or holds up the slice's stream.
        let (address, _) = slice.device_ptr(stream);
        let len = slice.len();
        // SAFETY: the memory is in this context, and the borrow keeps it unwritten.
        Ok(unsafe { View::from_raw(start_of(address, len)?, len, id) })
    }

    /// Lends cudarc's memory for atomic updates, with no copy. Runs wait as for [`Device::view_of`].
    pub fn atomics_of<'a, T: Pod>(
        &self,
        slice: &'a mut (impl CudarcSlice<T> + DevicePtrMut<T>),
    ) -> Result<Atomics<'a, T>> {
        let _caller = self.backend().enter();
        let ((stream, id), len) = (self.borrow_from(slice)?, slice.len());
        let (address, _) = slice.device_ptr_mut(stream);
        // SAFETY: the memory is in this context, and the borrow is exclusive.
        Ok(unsafe { Atomics::from_raw(start_of(address, len)?, len, id) })
    }

    /// This device's stream, made to wait for what is on that of `slice`, which must be in the same context. Also
    /// the id for views of the slice.
    fn borrow_from<T, S: CudarcSlice<T>>(&self, slice: &S) -> Result<(&Arc<CudaStream>, DeviceId)> {
        let other = slice.stream();
        let id = if S::IS_UNIFIED {
            self.id().of_unified_memory()
        } else {
            self.id()
        };
        let is_beside = |gpu: &&Gpu| gpu.stream.context().cu_ctx() == other.context().cu_ctx();
        let gpu = (self.backend().gpu().filter(is_beside))
            .ok_or_else(|| Error::WrongDevice(self.to_string()))?;
        let (own, lender) = (&gpu.stream, other);
        // The default stream waits for the per-thread streams of all threads.
        let other = match other.cu_stream() {
            PER_THREAD_STREAM => &other.context().default_stream(),
            _ => other,
        };
        refuse_capture(own)?;
        if own.cu_stream() == other.cu_stream() {
            return Ok((own, id));
        }
        refuse_capture(other)?;
        own.join(other)?;
        gpu.add_lender(lender);
        Ok((own, id.of_other_stream()))
    }
}

/// The start of a view of `len` elements at `address`. An empty allocation may have a null one.
fn start_of<T>(address: u64, len: usize) -> Result<*mut T> {
    match address as *mut T {
        _ if len == 0 || size_of::<T>() == 0 => Ok(std::ptr::dangling_mut()),
        start if start.is_aligned() => Ok(start),
        _ => Err(Error::Invalid(
            "this memory is not aligned for its elements".into(),
        )),
    }
}

#[cfg(feature = "cust")]
mod rust_cuda {
    use super::*;
    use crate::backend::CallerState;
    use cudarc::driver::{CudaContext, sys};
    use cust::memory::{DeviceCopy, DeviceSlice};

    impl Device {
        /// As [`Device::on_stream`], for a `cust` stream in the primary context of GPU `ordinal`.
        pub fn on_cust_stream(ordinal: usize, stream: Arc<cust::stream::Stream>) -> Result<Self> {
            Self::gpu_count()?;
            let _caller = CallerState::save();
            let (context, handle) = (CudaContext::new(ordinal)?, stream.as_inner().cast());
            let mut owner = std::ptr::null_mut();
            // SAFETY: the stream is alive, and one handle is written.
            unsafe { sys::cuStreamGetCtx(handle, &mut owner) }.result()?;
            if owner != context.cu_ctx() {
                return Err(Error::Invalid(format!(
                    "this stream is not in the primary context of GPU {ordinal}"
                )));
            }
            // SAFETY: the stream is in this context, and the device keeps it alive.
            let borrowed = unsafe { context.wrap_borrowed_stream(handle) };
            let (gpu, info) = Gpu::on_stream(borrowed, Box::new(stream))?;
            Ok(Self::new(Backend::Gpu(Box::new(gpu)), info))
        }

        /// Lends `cust`'s memory for reading, with no copy. `cust` does not say which stream writes it, so
        /// this waits for all work in the context.
        pub fn view_of_cust<'a, T: Pod + DeviceCopy>(
            &self,
            slice: &'a DeviceSlice<T>,
        ) -> Result<View<'a, T>> {
            // SAFETY: the memory is aligned and on this GPU, and the borrow keeps it unwritten.
            Ok(unsafe { View::from_raw(self.settled_start(slice)?, slice.len(), self.id()) })
        }

        /// Lends `cust`'s memory for atomic updates, with no copy. It waits as [`Device::view_of_cust`] does.
        pub fn atomics_of_cust<'a, T: Pod + DeviceCopy>(
            &self,
            slice: &'a mut DeviceSlice<T>,
        ) -> Result<Atomics<'a, T>> {
            // SAFETY: the memory is aligned and on this GPU, and the borrow is exclusive.
            Ok(unsafe { Atomics::from_raw(self.settled_start(slice)?, slice.len(), self.id()) })
        }

        /// The address of `slice`, once nothing writes it any more.
        fn settled_start<T: DeviceCopy>(&self, slice: &DeviceSlice<T>) -> Result<*mut T> {
            let elsewhere = || Error::WrongDevice(self.to_string());
            let stream = self.stream().ok_or_else(elsewhere)?;
            let address = slice.as_device_ptr().as_raw();
            if !slice.is_empty() {
                // This also makes a resident service leave, so that the wait ends.
                let _turn = self.turn();
                let mut owner: sys::CUcontext = std::ptr::null_mut();
                let which = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_CONTEXT;
                // SAFETY: this attribute is one handle.
                unsafe { sys::cuPointerGetAttribute((&raw mut owner).cast(), which, address) }
                    .result()?;
                if owner != stream.context().cu_ctx() {
                    return Err(elsewhere());
                }
                refuse_capture(stream)?;
                stream.context().synchronize()?;
            }
            start_of(address, slice.len())
        }
    }
}
