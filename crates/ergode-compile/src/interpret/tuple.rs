//! The leaves of a tuple packed into one vector: for each its rank, its sizes
//! and then its scalars.
//!
//! The front end takes tuples apart, and needs them whole only as the result of
//! a function or of `?:`. As plain vectors, two results of one shape merge
//! under an undecided branch as any values do.

use super::count;
use crate::fault::{Outcome, Unknown};
use crate::value::{Dims, Scalar, Value};

pub fn pack(leaves: &[Value]) -> Value {
    let mut scalars = Vec::new();
    for leaf in leaves {
        let header = [leaf.dims().len()]
            .into_iter()
            .chain(leaf.dims().iter().copied());
        scalars.extend(header.map(|number| Scalar::from(number as f64)));
        scalars.extend(leaf.scalars());
    }
    Value::new(&[scalars.len()], scalars)
}

/// Leaf `number`, counted from 0. `known` gives the value of a size, if it has
/// one.
pub fn unpack(
    packed: &Value,
    number: usize,
    known: impl Fn(Scalar) -> Option<f64>,
) -> Outcome<Value> {
    let size = |&scalar| {
        known(scalar)
            .map(|size| size as usize)
            .ok_or_else(|| Unknown::Size.fault())
    };
    let mut dims = Dims::new();
    let mut scalars = &[][..];
    let mut rest = packed.scalars();
    for _ in 0..=number {
        let (sizes, after) = rest[1..].split_at(size(&rest[0])?);
        dims = sizes.iter().map(size).collect::<Outcome<_>>()?;
        (scalars, rest) = after.split_at(count(&dims)?);
    }
    Ok(Value::new(&dims, scalars.to_vec()))
}
