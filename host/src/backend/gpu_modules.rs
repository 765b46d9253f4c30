//! Loading PTX. Each entry point is a module of its own, since the driver compiles a whole module
//! when it loads it.

use super::caller::CallerState;
use crate::engine::KernelDescription;
use crate::{Error, Result, lock};
use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute::*, CUjit_option::*};
use cudarc::driver::{CudaContext, result};
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::{Arc, Mutex};
use warpq_core::platform::{Launch, SHARED_HEADER_BYTES, Shape};
use warpq_core::protocol::LAYOUT_COMMENT;

/// The stack that recursion may take in each thread, unless the options say otherwise.
pub const DEFAULT_STACK_BYTES: usize = 16 << 10;
/// The most bytes of parameters that a kernel can have.
const MAX_PARAMETER_BYTES: usize = 4096;
/// A scheduler that has more local memory than this under its register limit is compiled with the next of
/// [`HIGHER_REGISTER_LIMITS`]. On an H100, smaller spills cost less than the warps that the limit lets run.
const TOLERATED_SPILL_BYTES: usize = 128;
const HIGHER_REGISTER_LIMITS: [u32; 3] = [80, 128, 255];
/// What `warpq-build` writes in a module that recurses, before the stack that it needs beyond the limit.
const RECURSION_COMMENT: &str = "// warpq recursion ";

pub struct Modules {
    context: Arc<CudaContext>,
    /// The most shared memory that a block can have.
    shared_limit: u32,
    /// By the address of their `Ptx`, and the fingerprint that it was checked against.
    loaded: Mutex<HashMap<(usize, u64), Arc<Function>>>,
}

/// A loaded entry point.
pub struct Function {
    context: Arc<CudaContext>,
    module: sys::CUmodule,
    handle: sys::CUfunction,
    block_shared_bytes: u32,
    warp_shared_bytes: u32,
    /// The stack that a thread needs apart from recursion.
    frame_bytes: usize,
    /// If it recurses, the stack that a thread needs beyond the limit of that.
    headroom: Option<usize>,
    pub is_cooperative: bool,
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

    /// The kernel's entry point. The context is current.
    pub fn load(&self, kernel: &KernelDescription) -> Result<Arc<Function>> {
        let key = (ptr::from_ref(kernel.ptx).addr(), kernel.fingerprint);
        let mut loaded = lock(&self.loaded);
        if let Some(function) = loaded.get(&key) {
            return Ok(function.clone());
        }
        let mut function = self.compile(kernel, kernel.max_registers)?;
        for registers in HIGHER_REGISTER_LIMITS {
            if kernel.is_scheduler
                && registers > kernel.max_registers
                && function.frame_bytes > TOLERATED_SPILL_BYTES
            {
                function = self.compile(kernel, registers)?;
            }
        }
        Ok(loaded.entry(key).or_insert(Arc::new(function)).clone())
    }

    fn compile(&self, kernel: &KernelDescription, registers: u32) -> Result<Function> {
        let (ptx, text) = (kernel.ptx, kernel.checked_text(self.shared_limit)?);
        let [block_shared_bytes, warp_shared_bytes] =
            kernel.shared_bytes().map(|bytes| bytes as u32);
        let warps_that_fit = (self.shared_limit - block_shared_bytes) / warp_shared_bytes.max(1);
        let c_string = |text: &str| CString::new(text).map_err(|_| Error::StalePtx(ptx.entry));
        let module = jit(ptx.entry, &c_string(text)?, registers)?;
        let mut function = Function {
            context: self.context.clone(),
            module,
            handle: ptr::null_mut(),
            block_shared_bytes,
            warp_shared_bytes,
            frame_bytes: 0,
            headroom: number_after(RECURSION_COMMENT, text).map(|bytes| bytes as usize),
            is_cooperative: kernel.is_cooperative,
            max_warps: 0,
            occupancies: Vec::new(),
        };
        // SAFETY: each handle comes from the call before.
        unsafe {
            function.handle = result::module::get_function(module, c_string(ptx.entry)?)?;
            let attribute =
                |which| result::function::get_function_attribute(function.handle, which);
            function.frame_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize;
            let threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32;
            function.max_warps = warps_that_fit.min(threads / Shape::CUDA.lanes);
            let shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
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

impl KernelDescription {
    /// The shared memory of a block, and of each of its warps.
    fn shared_bytes(&self) -> [u64; 2] {
        let [block, local] = [self.block_shared_bytes, self.warp_shared_bytes]
            .map(|bytes| u64::from(bytes).next_multiple_of(16));
        [u64::from(SHARED_HEADER_BYTES) + block, local]
    }

    /// The text of its PTX, unless it is not this kernel's or a card with this `shared_limit` cannot run it.
    fn checked_text(&self, shared_limit: u32) -> Result<&'static str> {
        let entry = self.ptx.entry;
        let text = self.ptx.text.ok_or(Error::NoPtx(entry))?;
        let (shared_bytes, parameter_bytes) = (
            self.shared_bytes().iter().sum::<u64>(),
            size_of::<Launch>() + self.argument_bytes,
        );
        if number_after(LAYOUT_COMMENT, text) != Some(self.fingerprint) {
            Err(Error::StalePtx(entry))
        } else if shared_bytes > shared_limit.into() {
            Err(Error::Invalid(format!(
                "`{entry}` needs {shared_bytes} bytes of shared memory and this card has {shared_limit}; use smaller items, or indices into a buffer"
            )))
        } else if parameter_bytes > MAX_PARAMETER_BYTES {
            Err(Error::Invalid(format!(
                "the fields of `{entry}` take {parameter_bytes} bytes with warpq's own, and a kernel can have {MAX_PARAMETER_BYTES}; put large tables in a buffer, and pass its view"
            )))
        } else {
            Ok(text)
        }
    }
}

/// The number that ends the first line with this `comment`.
fn number_after(comment: &str, text: &str) -> Option<u64> {
    text.split_once(comment)?.1.lines().next()?.parse().ok()
}

/// Has the driver compile the PTX of `entry`, with at most so many `registers` a lane.
fn jit(entry: &'static str, text: &CStr, registers: u32) -> Result<sys::CUmodule> {
    let (mut module, mut log) = (ptr::null_mut(), [0_u8; 4096]);
    let mut options = [
        CU_JIT_ERROR_LOG_BUFFER,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        CU_JIT_MAX_REGISTERS,
    ];
    let mut values = [
        log.as_mut_ptr().cast(),
        ptr::without_provenance_mut(log.len() - 1),
        ptr::without_provenance_mut(registers as usize),
    ];
    let count = options.len() as u32 - u32::from(registers >= 255);
    let (text, options, values) = (
        text.as_ptr().cast(),
        options.as_mut_ptr(),
        values.as_mut_ptr(),
    );
    // SAFETY: the text ends in a zero, each option has its value, and the log outlives the call.
    let loaded = unsafe { sys::cuModuleLoadDataEx(&mut module, text, count, options, values) };
    loaded.result().map(|()| module).map_err(|cause| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
        Error::Load {
            entry,
            cause,
            log: log.to_string_lossy().into_owned(),
        }
    })
}

impl Function {
    /// The stack that each thread needs, if recursion may take so many bytes, or else the default.
    pub fn stack_bytes(&self, recursion: Option<usize>) -> usize {
        let recursion_bytes = recursion.unwrap_or(DEFAULT_STACK_BYTES);
        self.headroom.map_or(self.frame_bytes, |headroom| {
            recursion_bytes.saturating_add(self.frame_bytes + headroom)
        })
    }

    pub fn handle(&self) -> sys::CUfunction {
        self.handle
    }

    pub fn shared_bytes(&self, warps_per_block: u32) -> u32 {
        self.block_shared_bytes + warps_per_block * self.warp_shared_bytes
    }

    /// The blocks of this size, up to `max_warps`, that one multiprocessor runs at once.
    pub fn occupancy(&self, warps_per_block: u32) -> u32 {
        self.occupancies[warps_per_block as usize - 1]
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _caller = CallerState::enter(&self.context);
        // SAFETY: the module is ours, and its device has waited for its stream.
        let _ = unsafe { result::module::unload(self.module) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use warpq_core::kernel::Ptx;

    const KERNEL: KernelDescription = KernelDescription {
        ptx: &Ptx {
            entry: "e",
            text: None,
        },
        fingerprint: 7,
        argument_bytes: 100,
        block_shared_bytes: 0,
        warp_shared_bytes: 1000,
        max_registers: 255,
        is_cooperative: false,
        is_scheduler: false,
        run_on_host: |_, _, _, _, _| Ok(()),
    };

    fn check(kernel: KernelDescription, text: Option<&'static str>) -> Result<&'static str> {
        let ptx = Box::leak(Box::new(Ptx { entry: "e", text }));
        KernelDescription { ptx, ..kernel }.checked_text(2000)
    }

    #[test]
    fn ptx_is_accepted_with_either_line_ending() {
        check(KERNEL, Some("{\n\t// warpq layout 7\n}")).unwrap();
        check(KERNEL, Some("{\r\n\t// warpq layout 7\r\n}")).unwrap();
    }

    #[test]
    fn each_guard_fires() {
        let text = Some("// warpq layout 7\n");
        assert!(matches!(check(KERNEL, None), Err(Error::NoPtx("e"))));
        for other in ["", "// warpq layout 70\n"] {
            assert!(matches!(
                check(KERNEL, Some(other)),
                Err(Error::StalePtx("e"))
            ));
        }
        let refusal = |kernel| check(kernel, text).unwrap_err().to_string();
        for warp_shared_bytes in [2000, u32::MAX] {
            assert!(
                refusal(KernelDescription {
                    warp_shared_bytes,
                    ..KERNEL
                })
                .contains("shared memory")
            );
        }
        assert!(
            refusal(KernelDescription {
                argument_bytes: 8192,
                ..KERNEL
            })
            .contains("in a buffer")
        );
    }
}
