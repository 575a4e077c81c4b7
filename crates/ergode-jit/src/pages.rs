//! Advice to the system about memory that is about to be filled.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// Has the system supply the first pages of `room` in one call. A fault for
/// each would take as long as a cheap model's sampling. It changes no contents,
/// and does nothing where the system has no such advice.
///
/// Huge pages would be quicker still, but several times slower in a virtual
/// machine whose host has taken them back.
pub fn will_fill(room: &mut [MaybeUninit<f64>]) {
    #[cfg(target_os = "linux")]
    {
        // More than this may never be filled, if the run is stopped.
        const AT_ONCE: usize = 16 << 20;
        let page = region::page::size();
        let room = room.as_mut_ptr_range();
        let start = room.start.map_addr(|start| start.next_multiple_of(page));
        let len = room.end.addr().saturating_sub(start.addr()) / page * page;
        // SAFETY: These whole pages lie within `room`, and the advice doesn't
        // change what they hold.
        unsafe { libc::madvise(start.cast(), len.min(AT_ONCE), libc::MADV_POPULATE_WRITE) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = room;
}
