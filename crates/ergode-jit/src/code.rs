//! A compiled program, and the one place where it is entered.

#![allow(unsafe_code)]

mod parts;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

use crate::executable::ExecutableMemory;
use crate::ir::{Order, Program};
use crate::lower::lower;
use crate::workspace::Workspace;
use crate::{Error, Isa, portable, verify};
pub use parts::Parts;

/// The workspace, data, tables and constant pool, then the first trip and the
/// one past the last. On x86-64 the convention is System V's everywhere, so
/// that Windows needs no code of its own.
#[cfg(target_arch = "x86_64")]
type EntryPoint = unsafe extern "sysv64" fn(*mut f64, *const f64, *const u32, *const f64, u64, u64);
#[cfg(not(target_arch = "x86_64"))]
type EntryPoint = unsafe extern "C" fn(*mut f64, *const f64, *const u32, *const f64, u64, u64);

/// What a back end makes: position-independent functions of type
/// [`EntryPoint`].
#[derive(Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    offsets: Vec<usize>,
    pub pool: Vec<f64>,
}

impl Image {
    /// Starts a function on the next cache line.
    pub fn start_function(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(64), 0);
        self.offsets.push(self.bytes.len());
    }
}

/// Machine code with the constants that it reads.
pub struct Code {
    isa: Isa,
    functions: Vec<Function>,
    concurrent: Vec<Range<usize>>,
    workspace: usize,
    data: Workspace,
    tables: Vec<u32>,
    pool: Workspace,
    /// Owns what `functions` point to.
    _memory: ExecutableMemory,
}

struct Function {
    entry: EntryPoint,
    /// The fewest trips of any block that runs a range of them.
    trips: u32,
}

impl Code {
    /// Checks a program and compiles it for an instruction set that this
    /// processor has.
    pub fn compile(program: Program, isa: Isa) -> Result<Code, Error> {
        if isa > Isa::best() {
            return Err(Error::Unavailable(isa));
        }
        verify::verify(&program, isa)?;
        let functions = program
            .functions
            .iter()
            .map(|function| lower(&program, function, isa));
        let Image {
            bytes,
            offsets,
            pool,
        } = match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 | Isa::Avx512 => crate::x86::compile(functions, isa)?,
            _ => portable::compile(functions)?,
        };
        let memory = ExecutableMemory::new(&bytes)?;
        let functions = program
            .functions
            .iter()
            .zip(offsets)
            .map(|(function, offset)| {
                let ranged = function
                    .blocks
                    .iter()
                    .filter(|block| block.order != Order::All);
                Function {
                    // SAFETY: A back end put a function of this signature at
                    // this offset.
                    entry: unsafe {
                        std::mem::transmute::<*const u8, EntryPoint>(memory.start().add(offset))
                    },
                    trips: ranged.map(|block| block.trips).min().unwrap_or(u32::MAX),
                }
            });
        Ok(Code {
            isa,
            functions: functions.collect(),
            concurrent: program.concurrent,
            workspace: program.workspace,
            data: Workspace::adopt(program.data),
            tables: program.tables,
            pool: Workspace::adopt(pool),
            _memory: memory,
        })
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// Runs a function. Its `Rising` and `Falling` blocks run the given trips.
    ///
    /// # Panics
    /// If there is no such function, the workspace is shorter than the program
    /// declared, or the range ends past the trips of one of those blocks.
    #[inline]
    pub fn run(&self, function: usize, workspace: &mut [f64], trips: Range<u32>) {
        self.require_room(workspace);
        // SAFETY: The workspace is long enough, and is borrowed whole.
        unsafe { self.enter(&self.functions[function], workspace.as_mut_ptr(), trips) }
    }

    #[inline]
    fn require_room(&self, workspace: &[f64]) {
        assert!(
            workspace.len() >= self.workspace,
            "the workspace is too short"
        );
    }

    /// # Safety
    /// The workspace must be as long as the program declared, and nothing else
    /// may write the slots that the function touches, or read those it writes.
    #[inline]
    unsafe fn enter(&self, function: &Function, workspace: *mut f64, trips: Range<u32>) {
        assert!(
            trips.end <= function.trips,
            "the range has more trips than a block"
        );
        let data = self.data.as_ptr();
        let tables = self.tables.as_ptr();
        let pool = self.pool.as_ptr();
        // SAFETY: The code lives as long as `self`, and the processor has its
        // instructions. The verifier showed that every trip of every block
        // stays within the data, the tables and a workspace of this length, and
        // no other trips run.
        unsafe {
            (function.entry)(
                workspace,
                data,
                tables,
                pool,
                trips.start.into(),
                trips.end.into(),
            )
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Code({} functions for {})",
            self.functions.len(),
            self.isa
        )
    }
}
