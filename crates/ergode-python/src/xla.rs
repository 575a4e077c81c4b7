//! The function that XLA calls from inside a compiled loop, by its C interface
//! (`xla/ffi/api/c_api.h`).
//!
//! Its operands are the address of a [`Burst`], a log density and its gradient.
//! Its results are the next point, and whether there is one.
//!
//! Each structure starts with its size, which is checked before the rest is
//! read. XLA first asks for the version that this was written for, and refuses
//! one that it doesn't serve. Chains then make a call for each gradient.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::{ptr, slice};

use crate::looped::Burst;

const VERSION: [i32; 2] = [0, 3];

// The values of XLA's enumerations.
const METADATA: i32 = 1;
const BUFFER: i32 = 1;
const BOOLEAN: i32 = 1;
const UNSIGNED: i32 = 9;
const DOUBLE: i32 = 12;
const EXECUTE: i32 = 3;
const INVALID_ARGUMENT: i32 = 3;

/// A structure that starts with its size in bytes. Each is declared only as far
/// as it is used.
trait Versioned: Sized {
    /// Where its last field ends.
    const SIZE: usize = size_of::<Self>();
}

#[repr(C)]
struct Head {
    size: usize,
    extension: *const Extension,
}

#[repr(C)]
struct Extension {
    size: usize,
    kind: i32,
    next: *const Extension,
}

#[repr(C)]
struct MetadataExtension {
    base: Extension,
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
    numbers: [i32; 2],
}

#[repr(C)]
struct Api {
    head: Head,
    version: Version,
    internal: *const c_void,
    create_error: unsafe extern "C" fn(*const NewError) -> *const c_void,
}

#[repr(C)]
struct NewError {
    head: Head,
    message: *const c_char,
    code: i32,
}

#[repr(C)]
struct Buffer {
    head: Head,
    kind: i32,
    data: *mut c_void,
    rank: i64,
    dims: *const i64,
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

impl Versioned for Extension {}
impl Versioned for MetadataExtension {}
impl Versioned for Api {}
impl Versioned for Buffer {}
impl Versioned for Frame {}

impl Versioned for Metadata {
    const SIZE: usize = offset_of!(Metadata, traits) + size_of::<u32>();
}

pub fn handler() -> usize {
    handle as *const () as usize
}

/// `None` if the pointer is null, or the structure is too short.
#[allow(unsafe_code)]
unsafe fn checked<'a, T: Versioned>(pointer: *const T) -> Option<&'a T> {
    // SAFETY: the caller has it from XLA, so it is null or points to as many
    // bytes as its first word says.
    unsafe { (!pointer.is_null() && *pointer.cast::<usize>() >= T::SIZE).then(|| &*pointer) }
}

/// To an interface that it can't read it gives no answer, not even its version,
/// and so XLA never calls it again.
#[allow(unsafe_code)]
unsafe extern "C" fn handle(frame: *const Frame) -> *const c_void {
    // SAFETY: XLA passes its own structures, and has the same layout of them
    // throughout a major version.
    unsafe {
        let Some(frame) = checked(frame) else {
            return ptr::null();
        };
        let Some(api) = checked(frame.api).filter(|api| api.version.numbers[0] == VERSION[0])
        else {
            return ptr::null();
        };
        let served = match checked(frame.head.extension) {
            Some(extension) if extension.kind == METADATA => {
                describe(frame.head.extension.cast(), api)
            }
            _ => exchange(frame),
        };
        if served.is_some() {
            return ptr::null();
        }
        let head = Head {
            size: size_of::<NewError>(),
            extension: ptr::null(),
        };
        let message =
            c"this version of JAX calls ergode in a way that ergode doesn't know".as_ptr();
        (api.create_error)(&NewError {
            head,
            message,
            code: INVALID_ARGUMENT,
        })
    }
}

#[allow(unsafe_code)]
unsafe fn describe(extension: *const MetadataExtension, api: &Api) -> Option<()> {
    // SAFETY: XLA lends the metadata to be written.
    unsafe {
        let metadata = checked(extension)?.metadata;
        checked(metadata)?;
        // All that is used here was in the earlier minor versions too.
        (*metadata).version.numbers = VERSION.min(api.version.numbers);
        (*metadata).traits = 0;
    }
    Some(())
}

#[allow(unsafe_code)]
unsafe fn exchange(frame: &Frame) -> Option<()> {
    let Frame {
        stage: EXECUTE,
        operands,
        results,
        ..
    } = frame
    else {
        return None;
    };
    // SAFETY: each buffer has the type and length that it is read as, and
    // `_jax.py` passes the address of a burst. The thread that owns the burst
    // does nothing but wait for the loop, whose calls come one at a time.
    unsafe {
        let burst = &mut *(*operands.data::<u64>(0, UNSIGNED, &[])? as *mut Burst);
        let dimension = burst.dimension();
        let dims = [dimension as i64];
        let log_density = *operands.data(1, DOUBLE, &[])?;
        let gradient = slice::from_raw_parts(operands.data(2, DOUBLE, &dims)?, dimension);
        let next = slice::from_raw_parts_mut(results.data(0, DOUBLE, &dims)?, dimension);
        let goes_on = results.data(1, BOOLEAN, &[])?;
        *goes_on = burst.tell(log_density, gradient, next);
    }
    Some(())
}

impl Buffers {
    /// The elements of a buffer, if it is there and has this type and shape.
    #[allow(unsafe_code)]
    unsafe fn data<T>(&self, index: usize, kind: i32, dims: &[i64]) -> Option<*mut T> {
        // A list of another size would have moved what follows it in the frame.
        if self.head.size != size_of::<Buffers>() || index as i64 >= self.count {
            return None;
        }
        // SAFETY: both of its arrays have `count` entries, and a buffer has
        // `rank` dimensions.
        unsafe {
            let buffer =
                (*self.kinds.add(index) == BUFFER).then(|| checked(*self.buffers.add(index)))??;
            let has_shape = buffer.rank == dims.len() as i64
                && (0..dims.len()).all(|at| *buffer.dims.add(at) == dims[at]);
            (buffer.kind == kind && has_shape).then_some(buffer.data.cast())
        }
    }
}
