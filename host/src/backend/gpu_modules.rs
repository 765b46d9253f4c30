//! Loading PTX. Each entry point is a module of its own, since the driver compiles a whole module
//! when it loads it.

use crate::{Error, Result};
use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{CudaContext, result};
use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};
use warpq_core::kernel::{LAYOUT_COMMENT, Ptx};
use warpq_core::platform::{SHARED_HEADER_BYTES, Shape};

pub struct Modules {
    context: Arc<CudaContext>,
    /// The most shared memory that a block can have.
    shared_limit: u32,
    /// By the address of their `Ptx`.
    loaded: Mutex<HashMap<usize, Arc<Function>>>,
}

/// A loaded entry point.
pub struct Function {
    context: Arc<CudaContext>,
    module: sys::CUmodule,
    handle: sys::CUfunction,
    block_bytes: u32,
    local_bytes: u32,
    /// The most warps that a block can have, for its registers and shared memory.
    pub max_warps: u32,
    /// For blocks of one warp, two warps and so on, how many one multiprocessor runs at once.
    occupancies: Vec<u32>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as for `Send`.
unsafe impl Sync for Function {}

impl Modules {
    pub fn new(context: Arc<CudaContext>) -> Result<Self> {
        let limit = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        Ok(Self {
            shared_limit: context.attribute(limit)? as u32,
            context,
            loaded: Mutex::default(),
        })
    }

    /// The entry point of `ptx`, whose parameter has this layout and which needs
    /// these `bytes` of shared memory for a block and for each warp, and at most so many `registers`.
    pub fn load(
        &self,
        ptx: &'static Ptx,
        layout: u64,
        bytes: [u32; 2],
        registers: u32,
    ) -> Result<Arc<Function>> {
        let key = std::ptr::from_ref(ptx).addr();
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = loaded.get(&key) {
            return Ok(function.clone());
        }
        let function = Arc::new(self.compile(ptx, layout, bytes, registers)?);
        loaded.insert(key, function.clone());
        Ok(function)
    }

    fn compile(
        &self,
        ptx: &'static Ptx,
        layout: u64,
        [block_bytes, local_bytes]: [u32; 2],
        registers: u32,
    ) -> Result<Function> {
        let block_bytes = SHARED_HEADER_BYTES + block_bytes;
        let text = ptx.text.ok_or(Error::NoPtx(ptx.entry))?;
        let stale = || Error::StalePtx(ptx.entry);
        if !text.contains(&format!("{LAYOUT_COMMENT}{layout}\n")) {
            return Err(stale());
        }
        let warps_that_fit = self.shared_limit.saturating_sub(block_bytes) / local_bytes.max(1);
        if warps_that_fit == 0 {
            return Err(Error::Invalid(format!(
                "`{}` needs {} bytes of shared memory and this card has {}; use smaller items, or indices into a buffer",
                ptx.entry,
                block_bytes + local_bytes,
                self.shared_limit
            )));
        }
        let text = CString::new(text).map_err(|_| stale())?;
        let entry = CString::new(ptx.entry).map_err(|_| stale())?;
        self.context.bind_to_thread()?;
        // SAFETY: the text ends in a zero, and each handle comes from the call before.
        unsafe {
            let (mut module, mut option) = (
                std::ptr::null_mut(),
                sys::CUjit_option::CU_JIT_MAX_REGISTERS,
            );
            let (options, mut value) = (
                u32::from(registers < 255),
                std::ptr::without_provenance_mut(registers as usize),
            );
            sys::cuModuleLoadDataEx(
                &mut module,
                text.as_ptr().cast(),
                options,
                &mut option,
                &mut value,
            )
            .result()?;
            let mut function = Function {
                context: self.context.clone(),
                module,
                handle: std::ptr::null_mut(),
                block_bytes,
                local_bytes,
                max_warps: 0,
                occupancies: Vec::new(),
            };
            function.handle = result::module::get_function(module, entry)?;
            let threads = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
            let threads =
                result::function::get_function_attribute(function.handle, threads)? as u32;
            function.max_warps = warps_that_fit.min(threads / Shape::CUDA.lanes);
            let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            result::function::set_function_attribute(
                function.handle,
                shared,
                function.shared_bytes(function.max_warps) as i32,
            )?;
            for warps in 1..=function.max_warps {
                let (threads, shared) = (warps * Shape::CUDA.lanes, function.shared_bytes(warps));
                let blocks = result::occupancy::max_active_block_per_multiprocessor(
                    function.handle,
                    threads as i32,
                    shared as usize,
                )?;
                function.occupancies.push(blocks as u32);
            }
            Ok(function)
        }
    }
}

impl Function {
    pub fn handle(&self) -> sys::CUfunction {
        self.handle
    }

    pub fn shared_bytes(&self, warps_per_block: u32) -> u32 {
        self.block_bytes + warps_per_block * self.local_bytes
    }

    /// The blocks of this size, up to `max_warps`, that one multiprocessor runs at once.
    pub fn occupancy(&self, warps_per_block: u32) -> u32 {
        self.occupancies[warps_per_block as usize - 1]
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and a launch holds its function until it ends.
        let _ = self
            .context
            .bind_to_thread()
            .and_then(|()| unsafe { result::module::unload(self.module) });
    }
}
