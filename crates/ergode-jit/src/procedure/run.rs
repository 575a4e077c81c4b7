//! Entering a procedure, and answering its requests.
//!
//! The code reaches a container through a *view*, which is a borrow of its
//! elements. The host can get at a container only by [`Containers::get`], and
//! each one that it gets is borrowed afresh before the code goes on.

#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::lower::lower;
use super::{Inst, MAX_RANK};
use crate::Error;
use crate::executable::ExecutableMemory;

/// The most containers, and the most arguments or results of a request.
const MAX_COUNT: usize = 1 << 20;

/// Doubles in row-major order.
pub trait Container {
    fn sizes(&self) -> &[usize];

    fn elements(&self) -> &[f64];

    /// `None` if they can't be written for now.
    fn elements_mut(&mut self) -> Option<&mut [f64]>;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct View {
    pub start: *const f64,
    /// How many elements may be read, and how many written.
    pub readable: usize,
    pub writable: usize,
    pub sizes: [usize; MAX_RANK],
}

/// What the code does with a container.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Nothing,
    Reads,
    Writes,
}

type HostEntry = extern "C" fn(*mut c_void, u64) -> u64;
type Entry = unsafe extern "C" fn(*mut View, *mut u64, *mut c_void, HostEntry);

/// The machine code of a list of instructions.
pub struct Procedure {
    memory: ExecutableMemory,
    /// By container.
    accesses: Vec<Access>,
    /// The most arguments or results of a request.
    cells: usize,
}

/// The containers of a running procedure, as its host sees them.
pub struct Containers<'a, C> {
    start: *mut C,
    accesses: &'a [Access],
    /// Those whose views have lapsed.
    lapsed: SmallVec<[u32; 16]>,
    borrow: PhantomData<&'a mut [C]>,
}

struct State<'a, C, H> {
    containers: Containers<'a, C>,
    views: *mut View,
    cells: *mut [u64],
    host: H,
    /// Machine code can't be unwound, so a panic waits here until it returns.
    panic: Option<Box<dyn Any + Send>>,
}

impl Procedure {
    /// Compiles instructions that work on so many containers.
    pub fn compile(body: &[Inst], containers: usize) -> Result<Procedure, Error> {
        let invalid = |inst, reason| Error::Invalid {
            function: 0,
            block: 0,
            inst,
            reason,
        };
        if containers > MAX_COUNT {
            return Err(invalid(0, "there are too many containers"));
        }
        let mut placed = FxHashSet::default();
        for (at, inst) in body.iter().enumerate() {
            if matches!(inst, &Inst::Place(label) if !placed.insert(label)) {
                return Err(invalid(at, "a label is placed twice"));
            }
        }
        let mut accesses = vec![Access::Nothing; containers];
        let mut cells = 0;
        for (at, inst) in body.iter().enumerate() {
            let (labels, used) = match inst {
                Inst::Jump(label) => (std::slice::from_ref(label), None),
                Inst::Branch(.., labels) => (&labels[..], None),
                Inst::Size(_, container, axis) => {
                    let rank = axis.map_or(1, |axis| axis.saturating_add(1));
                    (&[][..], Some((container, rank, Access::Reads)))
                }
                Inst::Load(_, element) | Inst::Store(element, _) => {
                    let access = match inst {
                        Inst::Load(..) => Access::Reads,
                        _ => Access::Writes,
                    };
                    let used = (&element.container, element.indices.len(), access);
                    (std::slice::from_ref(&element.otherwise), Some(used))
                }
                Inst::Ask(_, arguments, results) => {
                    cells = cells.max(arguments.len()).max(results.len());
                    continue;
                }
                _ => continue,
            };
            if !labels.iter().all(|label| placed.contains(label)) {
                return Err(invalid(at, "a label is never placed"));
            }
            let Some((&container, rank, access)) = used else {
                continue;
            };
            match accesses.get_mut(container as usize) {
                Some(known) if (1..=MAX_RANK).contains(&rank) => *known = access.max(*known),
                _ => return Err(invalid(at, "there is no such container or axis")),
            }
        }
        if cells > MAX_COUNT {
            return Err(invalid(0, "a request is too long"));
        }
        Ok(Procedure {
            memory: ExecutableMemory::new(&lower(body)?)?,
            accesses,
            cells,
        })
    }

    /// How many containers it works on.
    pub fn containers(&self) -> usize {
        self.accesses.len()
    }

    /// Runs to the end, or until the host answers a request with `false`. The
    /// host finds a request's arguments in the cells, and leaves its results
    /// there. It may panic.
    ///
    /// # Panics
    /// If the number of containers is wrong.
    pub fn run<C, H>(&self, containers: &mut [C], host: H)
    where
        C: Container,
        H: FnMut(u32, &mut [u64], &mut Containers<'_, C>) -> bool,
    {
        assert_eq!(containers.len(), self.accesses.len());
        let mut views: SmallVec<[View; 8]> = smallvec![View::EMPTY; containers.len()];
        let mut cells: SmallVec<[u64; 16]> = smallvec![0; self.cells];
        let views = views.as_mut_ptr();
        let cells: *mut [u64] = &mut cells[..];
        let mut state = State {
            containers: Containers {
                start: containers.as_mut_ptr(),
                accesses: &self.accesses,
                lapsed: SmallVec::new(),
                borrow: PhantomData,
            },
            views,
            cells,
            host,
            panic: None,
        };
        (0..self.accesses.len()).for_each(|index| state.renew(index));
        // SAFETY: The memory holds a function of this signature. It names only
        // views and cells that `compile` counted, and checks each access
        // against the length in a view, all of which are in force while it
        // runs. It passes the state to `answer` and to nothing else.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.memory.start());
            entry(views, cells.cast(), (&raw mut state).cast(), answer::<C, H>);
        }
        if let Some(payload) = state.panic {
            resume_unwind(payload)
        }
    }
}

/// Returns 1 if the code is to stop, which it does without another access.
extern "C" fn answer<C, H>(state: *mut c_void, request: u64) -> u64
where
    C: Container,
    H: FnMut(u32, &mut [u64], &mut Containers<'_, C>) -> bool,
{
    // SAFETY: `run` passed its own state, and is waiting for the code.
    let state = unsafe { &mut *state.cast::<State<'_, C, H>>() };
    // SAFETY: These are `run`'s cells, which the code leaves alone meanwhile.
    let cells = unsafe { &mut *state.cells };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let goes_on = (state.host)(request as u32, cells, &mut state.containers);
        while let Some(index) = state.containers.lapsed.pop() {
            state.renew(index as usize);
        }
        goes_on
    }));
    let goes_on = outcome.unwrap_or_else(|payload| {
        state.panic = Some(payload);
        false
    });
    u64::from(!goes_on)
}

impl<C: Container, H> State<'_, C, H> {
    fn renew(&mut self, index: usize) {
        let access = self.containers.accesses[index];
        if access == Access::Nothing {
            return;
        }
        // SAFETY: There is a container and a view for each access, and the
        // host holds no borrow of either now.
        let (container, view) = unsafe {
            let container = &mut *self.containers.start.add(index);
            (container, &mut *self.views.add(index))
        };
        *view = View::EMPTY;
        for (size, &given) in view.sizes.iter_mut().zip(container.sizes()) {
            *size = given;
        }
        if access == Access::Writes
            && let Some(elements) = container.elements_mut()
        {
            view.readable = elements.len();
            view.writable = elements.len();
            view.start = elements.as_mut_ptr();
        } else {
            let elements = container.elements();
            view.readable = elements.len();
            view.start = elements.as_ptr();
        }
    }
}

impl View {
    const EMPTY: View = View {
        start: std::ptr::null(),
        readable: 0,
        writable: 0,
        sizes: [0; MAX_RANK],
    };
}

impl<C> Containers<'_, C> {
    /// # Panics
    /// If there is no such container.
    #[inline]
    pub fn get(&mut self, index: u32) -> &mut C {
        if self.accesses[index as usize] != Access::Nothing {
            self.lapsed.push(index);
        }
        // SAFETY: The index is in range, and the container's view is made
        // again before the code next uses it.
        unsafe { &mut *self.start.add(index as usize) }
    }
}
