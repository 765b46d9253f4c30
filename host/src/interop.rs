//! Running on a program's own context, stream and buffers.

use crate::backend::{Backend, Gpu};
use crate::{Device, Error, Result};
use bytemuck::Pod;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};
use std::sync::Arc;
use warpq_core::{Atomics, View};

impl Device {
    /// A device that does all its work on `stream`, in that stream's context. A run starts after what
    /// is already on the stream, and has ended when its call returns.
    ///
    /// Keep it for reuse: each such device loads its own modules, and accepts only its own buffers.
    pub fn on_stream(stream: Arc<CudaStream>) -> Result<Self> {
        let (gpu, info) = Gpu::on_stream(stream, Box::new(()))?;
        Ok(Self::new(Backend::Gpu(Box::new(gpu)), info))
    }

    /// The stream that this device works on, unless it is the CPU.
    pub fn stream(&self) -> Option<&Arc<CudaStream>> {
        match self.backend() {
            Backend::Gpu(gpu) => Some(&gpu.stream),
            Backend::Host(_) => None,
        }
    }

    /// Lends cudarc's memory for reading, with no copy.
    pub fn view_of<'a, T: Pod>(&self, slice: &'a impl DevicePtr<T>) -> Result<View<'a, T>> {
        // This makes the stream wait for cudarc's writes. Runs end before they return, so nothing has
        // to wait for them.
        let (address, _) = slice.device_ptr(self.stream_beside(slice.stream())?);
        // SAFETY: cudarc's memory is aligned and in this context, and the borrow keeps it unwritten.
        Ok(unsafe { View::from_raw(address as *mut T, slice.len(), self.home()) })
    }

    /// Lends cudarc's memory for atomic updates, with no copy.
    pub fn atomics_of<'a, T: Pod>(
        &self,
        slice: &'a mut impl DevicePtrMut<T>,
    ) -> Result<Atomics<'a, T>> {
        let (stream, len) = (self.stream_beside(slice.stream())?, slice.len());
        let (address, _) = slice.device_ptr_mut(stream);
        // SAFETY: cudarc's memory is aligned and in this context, and the borrow is exclusive.
        Ok(unsafe { Atomics::from_raw(address as *mut T, len, self.home()) })
    }

    /// This device's stream, if it is in the same context as `other`.
    fn stream_beside(&self, other: &CudaStream) -> Result<&Arc<CudaStream>> {
        let is_beside = |own: &&Arc<CudaStream>| own.context().cu_ctx() == other.context().cu_ctx();
        self.stream()
            .filter(is_beside)
            .ok_or_else(|| Error::WrongDevice(self.to_string()))
    }
}

#[cfg(feature = "cust")]
mod rust_cuda {
    use super::*;
    use cudarc::driver::{CudaContext, sys};
    use cust::memory::{DeviceCopy, DeviceSlice};

    impl Device {
        /// As [`Device::on_stream`], for a `cust` stream in the primary context of GPU `ordinal`.
        pub fn on_cust_stream(ordinal: usize, stream: Arc<cust::stream::Stream>) -> Result<Self> {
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

        /// Lends `cust`'s memory for reading, with no copy.
        pub fn view_of_cust<'a, T: Pod + DeviceCopy>(
            &self,
            slice: &'a DeviceSlice<T>,
        ) -> Result<View<'a, T>> {
            // SAFETY: the memory is aligned and on this GPU, and the borrow keeps it unwritten.
            Ok(unsafe { View::from_raw(self.address_of(slice)?, slice.len(), self.home()) })
        }

        /// Lends `cust`'s memory for atomic updates, with no copy.
        pub fn atomics_of_cust<'a, T: Pod + DeviceCopy>(
            &self,
            slice: &'a mut DeviceSlice<T>,
        ) -> Result<Atomics<'a, T>> {
            // SAFETY: the memory is aligned and on this GPU, and the borrow is exclusive.
            Ok(unsafe { Atomics::from_raw(self.address_of(slice)?, slice.len(), self.home()) })
        }

        fn address_of<T: DeviceCopy>(&self, slice: &DeviceSlice<T>) -> Result<*mut T> {
            let elsewhere = || Error::WrongDevice(self.to_string());
            let context = self.stream().ok_or_else(elsewhere)?.context();
            if slice.is_empty() {
                return Ok(std::ptr::dangling_mut());
            }
            let (address, mut ordinal) = (slice.as_device_ptr().as_raw(), -1_i32);
            let which = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
            context.bind_to_thread()?;
            // SAFETY: this attribute is one integer.
            unsafe { sys::cuPointerGetAttribute((&raw mut ordinal).cast(), which, address) }
                .result()?;
            (ordinal as usize == context.ordinal())
                .then_some(address as *mut T)
                .ok_or_else(elsewhere)
        }
    }
}
