//! Memory that holds machine code. It is never writable and executable at once.

#![allow(unsafe_code)]

use region::{Allocation, Protection};

use crate::Error;

pub struct ExecutableMemory(Allocation);

// SAFETY: The pages are owned, and never change after `new`.
unsafe impl Send for ExecutableMemory {}
// SAFETY: As for `Send`.
unsafe impl Sync for ExecutableMemory {}

impl ExecutableMemory {
    pub fn new(code: &[u8]) -> Result<ExecutableMemory, Error> {
        let refused = |error| Error::Backend(format!("no executable memory: {error}"));
        let mut pages =
            region::alloc(code.len().max(1), Protection::READ_WRITE).map_err(refused)?;
        let start = pages.as_mut_ptr::<u8>();
        #[cfg(test)]
        assert!(region::query(start).is_ok_and(|fresh| !fresh.is_executable()));
        // SAFETY: The pages are fresh, at least as long as the code, and
        // referred to nowhere else.
        unsafe {
            start.copy_from_nonoverlapping(code.as_ptr(), code.len());
            region::protect(start, pages.len(), Protection::READ_EXECUTE).map_err(refused)?;
            #[cfg(not(target_arch = "x86_64"))]
            flush_instruction_cache(start, code.len());
        }
        Ok(ExecutableMemory(pages))
    }

    pub fn start(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

/// # Safety
/// The `len` bytes from `start` must be mapped.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn flush_instruction_cache(start: *mut u8, len: usize) {
    unsafe extern "system" {
        #[cfg(target_vendor = "apple")]
        fn sys_icache_invalidate(start: *mut u8, len: usize);
        #[cfg(windows)]
        fn FlushInstructionCache(process: isize, start: *mut u8, len: usize) -> i32;
        #[cfg(not(any(windows, target_vendor = "apple")))]
        fn __clear_cache(start: *mut u8, end: *mut u8);
    }
    // SAFETY: These only need the range to be mapped. On Windows, -1 is this
    // process.
    unsafe {
        #[cfg(target_vendor = "apple")]
        sys_icache_invalidate(start, len);
        #[cfg(windows)]
        FlushInstructionCache(-1, start, len);
        #[cfg(not(any(windows, target_vendor = "apple")))]
        __clear_cache(start, start.add(len));
    }
}
