//! Looking up the library's functions that the interpreter treats specially.
//!
//! It is done once for each program, and nothing after it compares names.

use std::sync::Arc;

use ergode_lang::{Body, Family, Function, FunctionId, Program};

use super::callback::Callbacks;
use super::intrinsic::Intrinsic;
use super::padding::neutral_element;
use super::procedure::Procedures;
use crate::passes::Options;

/// The functions whose ints choose a part of a container, or its size.
const SLICERS: [&str; 7] = [
    "head",
    "tail",
    "segment",
    "row",
    "col",
    "rep_vector",
    "rep_array",
];

/// The functions that only pick or rearrange elements of their first argument.
const SELECTORS: [&str; 12] = [
    "head",
    "tail",
    "segment",
    "row",
    "col",
    "sub_row",
    "sub_col",
    "transpose",
    "to_vector",
    "to_row_vector",
    "to_matrix",
    "to_array_1d",
];

/// What the interpreter knows about a function besides its body.
#[derive(Clone, Copy)]
pub(super) struct Linkage {
    pub intrinsic: Option<Intrinsic>,
    /// Whether its int arguments pick from a container, or cut one.
    pub picks: bool,
    /// Whether its result is made of elements of its first argument.
    pub selects: bool,
    /// Whether it checks that its second argument is a simplex.
    pub checks_simplex: bool,
    /// The element that makes no difference to it, if it reduces a container.
    pub neutral: Option<f64>,
    pub is_sum: bool,
}

impl Linkage {
    fn of(function: &Function) -> Linkage {
        let name = function.name.as_str();
        let is_categorical = matches!(
            function.family,
            Some(Family::Categorical | Family::CategoricalLogit)
        );
        Linkage {
            intrinsic: match &function.body {
                Body::Intrinsic(name) => Some(Intrinsic::named(name)),
                Body::Statements(_) => None,
            },
            picks: is_categorical || (function.from_library && SLICERS.contains(&name)),
            selects: function.from_library && SELECTORS.contains(&name),
            checks_simplex: function.from_library && name == "_check_simplex",
            neutral: neutral_element(function),
            is_sum: function.from_library && name == "sum",
        }
    }
}

/// A program with its functions looked up.
pub struct Linked {
    pub program: Program,
    callees: Vec<Linkage>,
    pub(super) callbacks: Callbacks,
    pub(super) procedures: Procedures,
}

impl Linked {
    pub fn new(program: Program, options: Options) -> Arc<Self> {
        Arc::new_cyclic(|linked| Linked {
            callees: program.functions.iter().map(Linkage::of).collect(),
            procedures: Procedures::new(program.nodes, options.verify),
            program,
            callbacks: Callbacks::new(options.isa, linked.clone()),
        })
    }

    #[inline]
    pub(super) fn callee(&self, id: FunctionId) -> Linkage {
        self.callees[id.0 as usize]
    }
}
