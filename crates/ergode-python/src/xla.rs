//! The function that XLA calls from inside a compiled loop, by its C interface (`xla/ffi/api/c_api.h`).
//!
//! Its operands are the address of a [`Burst`], a log density and its gradient. Its results are the next point,
//! and whether there is one. XLA asks for the interface's major version first, and refuses one that isn't its own.

use std::ffi::c_void;
use std::{ptr, slice};

use crate::looped::Burst;

const MAJOR_VERSION: i32 = 0;
const METADATA: i32 = 1;

/// Every structure starts with this, but for the extensions. Each is declared only as far as it is used.
#[repr(C)]
struct Head {
    size: usize,
    extension: *mut Extension,
}

#[repr(C)]
struct Extension {
    size: usize,
    kind: i32,
    next: *mut Extension,
    metadata: *mut Metadata,
}

#[repr(C)]
struct Metadata {
    size: usize,
    version: Version,
    traits: u32,
}

#[repr(C)]
struct Version {
    head: Head,
    major: i32,
    minor: i32,
}

#[repr(C)]
struct Api {
    head: Head,
    version: Version,
}

#[repr(C)]
struct Buffer {
    head: Head,
    kind: i32,
    data: *mut c_void,
}

#[repr(C)]
struct Buffers {
    head: Head,
    count: i64,
    kinds: *const i32,
    buffers: *const *const Buffer,
}

#[repr(C)]
struct Frame {
    head: Head,
    api: *const Api,
    context: *const c_void,
    stage: i32,
    operands: Buffers,
    results: Buffers,
}

pub fn handler() -> usize {
    exchange as *const () as usize
}

#[allow(unsafe_code)]
unsafe extern "C" fn exchange(frame: *const Frame) -> *const c_void {
    // SAFETY: XLA passes a frame with this layout, and `_jax.py` calls with these operands and results. The thread
    // that owns the burst does nothing but wait for the loop, whose calls come one at a time.
    unsafe {
        let (frame, extension) = (&*frame, (*frame).head.extension);
        if !extension.is_null() && (*extension).kind == METADATA {
            let metadata = &mut *(*extension).metadata;
            // Minor versions only add to the structures.
            (metadata.version.major, metadata.version.minor) = (MAJOR_VERSION, (*frame.api).version.minor);
            metadata.traits = 0;
            return ptr::null();
        }
        let data = |list: &Buffers, index| (**list.buffers.add(index)).data;
        let burst = &mut *(*data(&frame.operands, 0).cast::<u64>() as *mut Burst);
        let gradient = slice::from_raw_parts(data(&frame.operands, 2).cast(), burst.dimension());
        let next = slice::from_raw_parts_mut(data(&frame.results, 0).cast(), burst.dimension());
        *data(&frame.results, 1).cast() = burst.tell(*data(&frame.operands, 1).cast(), gradient, next);
    }
    ptr::null()
}
