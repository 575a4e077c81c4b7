//! Doubles that start on a cache line.

use std::ops::{Deref, DerefMut};

/// The doubles in a cache line, and in the widest vector.
const LINE: usize = 8;

/// How many doubles lie between the start of `buffer` and the next cache line.
fn padding(buffer: &[f64]) -> usize {
    (buffer.as_ptr().addr() / size_of::<f64>()).wrapping_neg() % LINE
}

/// Zeroed doubles, aligned to 64 bytes so that no aligned vector straddles two
/// cache lines.
#[derive(Debug)]
pub struct Workspace {
    buffer: Vec<f64>,
    start: usize,
}

impl Workspace {
    pub fn new(len: usize) -> Workspace {
        let mut buffer = vec![0.0; len + LINE - 1];
        let start = padding(&buffer);
        buffer.truncate(start + len);
        Workspace { buffer, start }
    }

    /// Takes over a vector and aligns it in place. One too large for a core's
    /// caches is left as it is: it is read at the speed of memory either way,
    /// and growing it might copy it.
    pub(crate) fn adopt(mut buffer: Vec<f64>) -> Workspace {
        const CACHED: usize = 1 << 20;
        let len = buffer.len();
        if len > CACHED {
            return Workspace { buffer, start: 0 };
        }
        buffer.reserve_exact(LINE - 1);
        let start = padding(&buffer);
        buffer.resize(start + len, 0.0);
        buffer.copy_within(..len, start);
        Workspace { buffer, start }
    }
}

impl Clone for Workspace {
    fn clone(&self) -> Workspace {
        let mut copy = Workspace::new(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Workspace {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.buffer[self.start..]
    }
}

impl DerefMut for Workspace {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.buffer[self.start..]
    }
}
