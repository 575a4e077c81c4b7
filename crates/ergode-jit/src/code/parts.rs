//! Functions that threads run at once, in one workspace.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Code;

/// One run of a [`concurrent`](crate::ir::Program::concurrent) group.
pub struct Parts<'a> {
    code: &'a Code,
    functions: Range<usize>,
    workspace: *mut f64,
    /// A bit for each part that has been started.
    started: AtomicU64,
    _borrow: PhantomData<&'a mut [f64]>,
}

// SAFETY: The workspace is reached only by `run`, which says why threads may
// call it at once.
unsafe impl Sync for Parts<'_> {}

impl Code {
    /// Lends a workspace to a group's functions.
    ///
    /// # Panics
    /// If there is no such group, or the workspace is too short.
    pub fn parts<'a>(&'a self, group: usize, workspace: &'a mut [f64]) -> Parts<'a> {
        self.require_room(workspace);
        Parts {
            code: self,
            functions: self.concurrent[group].clone(),
            workspace: workspace.as_mut_ptr(),
            started: AtomicU64::new(0),
            _borrow: PhantomData,
        }
    }
}

impl Parts<'_> {
    /// The numbers that `run` takes.
    pub fn numbers(&self) -> Range<usize> {
        0..self.functions.len()
    }

    /// # Panics
    /// If there is no such part, or it has been run already.
    pub fn run(&self, part: usize) {
        let function = &self.code.functions[self.functions.clone()][part];
        let earlier = self.started.fetch_or(1 << part, Relaxed);
        assert!(earlier & 1 << part == 0, "a part runs once");
        // SAFETY: The workspace is long enough, and borrowed for as long as
        // `self` lives. No part runs twice, and the verifier showed that no
        // other part touches a slot that this one writes.
        unsafe { self.code.enter(function, self.workspace, 0..0) }
    }
}
