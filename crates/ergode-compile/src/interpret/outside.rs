//! Calls of a program's functions from outside the program.

use ergode_lang::{FunctionId, NodeId, Type};

use super::{Machine, tuple};
use crate::fault::Outcome;
use crate::tape::Tape;
use crate::value::{Scalar, Value};

impl Machine<'_, Tape> {
    /// The leaves of the result, given those of the arguments.
    pub fn call_from_outside(
        &mut self,
        function: FunctionId,
        arguments: &[Value],
        result: Option<Type>,
    ) -> Outcome<Vec<Value>> {
        let value = self.call(NodeId(0), function, arguments)?;
        match result {
            None => Ok(Vec::new()),
            Some(ty) if ty.has_members() => (0..ty.leaf_count())
                .map(|leaf| tuple::unpack(&value, leaf, Scalar::number))
                .collect(),
            Some(_) => Ok(vec![value]),
        }
    }
}
