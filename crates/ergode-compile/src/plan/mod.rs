//! A plan: the loops, scalar code and routines that compute a term graph, in
//! order, on the slots of one workspace.
//!
//! This file has the types. `planner` makes a plan, and `verify` states what
//! must hold of one.

mod bodies;
mod calls;
mod cost;
mod flags;
mod inner_loops;
mod input;
mod planner;
mod print;
mod products;
mod pull;
mod recurrence;
mod unroll;
mod verify;
mod widen;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use bodies::{Bodies, Leaf};
use flags::{Conditions, NO_FLAGS};
pub use flags::{Flag, Flags};
pub use input::RoutineInput;
pub use planner::plan;

use crate::entity::{EntityVec, entity};
use crate::graph::Graph;
use crate::routine::Operation;
use crate::scalar::Id;
use crate::value::Scalar;

entity!(
    /// A place for one number in the workspace.
    SlotId, "slot"
);

entity!(
    /// A loop, or a list of calls, among those of one recurrence.
    MemberId, "member"
);

impl SlotId {
    /// The slot that lies so many further on.
    #[inline]
    pub fn plus(self, offset: u32) -> SlotId {
        SlotId(self.0 + offset)
    }
}

/// What a plan computes.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// The log density and its gradient.
    Density,
    /// The log density alone.
    Value,
    Values(&'a [Scalar]),
}

impl<'a> Goal<'a> {
    /// The values that are to be left in the workspace.
    fn outputs(self, graph: &'a Graph) -> &'a [Scalar] {
        match self {
            Goal::Density | Goal::Value => &graph.shown,
            Goal::Values(values) => values,
        }
    }
}

/// The workspace starts with the graph's inputs.
pub struct Plan {
    pub bodies: Bodies,
    /// Each with the first expression made after it: the ones that can depend
    /// on it.
    pub stages: Vec<(Stage, Id)>,
    /// How many slots hold values: a multiple of the lanes.
    pub slots: u32,
    /// A slot for padding lanes to read and write. The inputs come before it.
    pub spare: SlotId,
    pub constants: FxHashMap<Scalar, SlotId>,
    /// The log density less the terms in loops.
    pub target: Id,
    /// The checks outside loops.
    pub conditions: Conditions,
    /// Where the goal's values end up.
    pub outputs: Vec<SlotId>,
    /// The inputs that have no derivative.
    pub held: Range<usize>,
    /// Whether the log density is wanted, and whether its gradient is.
    pub needs_value: bool,
    pub differentiates: bool,
}

pub enum Stage {
    Store {
        slot: SlotId,
        value: Id,
    },
    Zero(Range<SlotId>),
    Loop(Loop),
    Routines(Vec<RoutineCall>),
    /// Loops and routines that feed each other. Each step runs some rows or
    /// calls of one member.
    Recurrence {
        members: EntityVec<MemberId, Stage>,
        steps: Vec<(MemberId, Range<u32>)>,
        /// Whether no row of a step waits for another.
        is_wide: bool,
    },
}

impl Stage {
    /// Those of a recurrence, or else the stage itself.
    fn members(&self) -> Vec<&Stage> {
        match self {
            Stage::Recurrence { members, .. } => members.values().collect(),
            _ => vec![self],
        }
    }
}

pub struct Loop {
    pub rows: usize,
    pub value: Id,
    pub flags: Flags,
    pub sink: Sink,
}

impl Loop {
    /// Its flags and its values.
    pub fn roots(&self) -> impl Iterator<Item = Id> + use<> {
        let mut values = vec![self.value];
        values.extend(self.outputs().into_iter().map(|(value, _)| value));
        self.flags.into_iter().chain(values)
    }

    /// The values that it stores or adds, each with a slot for each row.
    pub fn outputs(&self) -> Vec<(Id, &[SlotId])> {
        match &self.sink {
            Sink::Target => Vec::new(),
            Sink::Store(slots) | Sink::Add(slots) => vec![(self.value, slots)],
            Sink::Several(stores) => (stores.iter())
                .map(|(value, slots)| (*value, &slots[..]))
                .collect(),
        }
    }

    /// The slots that each of its loads reads.
    fn loads<'a>(&self, bodies: &'a Bodies) -> Vec<&'a [SlotId]> {
        let exprs = self.exprs(bodies).into_iter();
        exprs.filter_map(|id| bodies.slots(id)).collect()
    }

    /// The expressions that it computes for each row, and the uniform ones that
    /// those use, in order.
    pub fn exprs(&self, bodies: &Bodies) -> Vec<Id> {
        bodies
            .exprs
            .reach(self.roots(), |id| bodies.exprs.varies(id))
    }
}

/// Where the value of each row goes.
pub enum Sink {
    Target,
    Store(Vec<SlotId>),
    Add(Vec<SlotId>),
    /// It stores these values, and has none of its own. Only a member of a
    /// recurrence does.
    Several(Vec<(Id, Vec<SlotId>)>),
}

impl Sink {
    fn is_several(&self) -> bool {
        matches!(self, Sink::Several(_))
    }

    /// Those of the loop's own value.
    pub fn slots(&self) -> Option<&[SlotId]> {
        match self {
            Sink::Target | Sink::Several(_) => None,
            Sink::Store(slots) | Sink::Add(slots) => Some(slots),
        }
    }
}

#[derive(Clone)]
pub struct RoutineCall {
    pub operation: Operation,
    pub inputs: Vec<RoutineInput>,
    pub output: Range<usize>,
}
