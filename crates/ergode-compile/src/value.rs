//! The values that programs work on.
//!
//! Types are gone by now. Every container is a rectangular row-major tensor, so
//! a matrix is like an array of rows, and an `int` is a double that holds a
//! whole number.

use std::fmt;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use crate::entity::entity;

/// A number, or a symbol that stands for one, in the 64 bits of a double.
///
/// Symbols take the negative NaNs, so data needs no conversion and no more
/// room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Scalar(u64);

entity!(
    /// A table of operations.
    SiteId, "site"
);

impl SiteId {
    /// In a term graph, the site that holds the inputs.
    pub const INPUTS: SiteId = SiteId(0);
}

/// A row of a table of operations. What the tables are is up to whoever made
/// the symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub site: SiteId,
    pub row: u32,
}

impl Symbol {
    #[inline]
    pub fn new(site: SiteId, row: usize) -> Symbol {
        Symbol {
            site,
            row: row as u32,
        }
    }

    /// A row of the only table, for an arithmetic that has just one.
    #[inline]
    pub fn flat(row: u32) -> Symbol {
        Symbol {
            site: SiteId(0),
            row,
        }
    }
}

impl Scalar {
    pub const ZERO: Scalar = Scalar(0);
    pub const ONE: Scalar = Scalar(1f64.to_bits());
    pub const MAX_SITES: usize = (1 << 20) - 1;
    const FIRST_SYMBOL: u64 = f64::NEG_INFINITY.to_bits() + (1 << 32);

    #[inline]
    pub fn number(self) -> Option<f64> {
        (self.0 < Self::FIRST_SYMBOL).then(|| f64::from_bits(self.0))
    }

    #[inline]
    pub fn symbol(self) -> Option<Symbol> {
        let bits = self.0.checked_sub(Self::FIRST_SYMBOL)?;
        Some(Symbol {
            site: SiteId((bits >> 32) as u32),
            row: bits as u32,
        })
    }

    /// The number of a scalar that is known to be one. A symbol gives NaN.
    #[inline]
    pub fn as_number(self) -> f64 {
        f64::from_bits(self.0)
    }

    pub fn is_symbol(self) -> bool {
        self.symbol().is_some()
    }

    pub fn bits(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.symbol() {
            Some(Symbol { site, row }) => write!(f, "{site}[{row}]"),
            None => write!(f, "{}", self.as_number()),
        }
    }
}

impl From<f64> for Scalar {
    #[inline]
    fn from(number: f64) -> Self {
        Scalar(if number.is_nan() { f64::NAN } else { number }.to_bits())
    }
}

impl From<Symbol> for Scalar {
    #[inline]
    fn from(Symbol { site, row }: Symbol) -> Self {
        Scalar(Self::FIRST_SYMBOL + (u64::from(site.0) << 32) + u64::from(row))
    }
}

pub type Dims = SmallVec<[usize; 4]>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tensor {
    dims: Dims,
    scalars: Vec<Scalar>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Value {
    Scalar(Scalar),
    Tensor(Arc<Tensor>),
    /// An index into the interpreter's list of strings.
    Text(usize),
}

impl Value {
    pub const NOTHING: Value = Value::Scalar(Scalar::ZERO);

    pub fn new(dims: &[usize], scalars: Vec<Scalar>) -> Value {
        debug_assert_eq!(dims.iter().product::<usize>(), scalars.len());
        match dims {
            [] => Value::Scalar(scalars[0]),
            _ => Value::Tensor(Arc::new(Tensor {
                dims: Dims::from_slice(dims),
                scalars,
            })),
        }
    }

    #[inline]
    pub fn dims(&self) -> &[usize] {
        match self {
            Value::Tensor(tensor) => &tensor.dims,
            _ => &[],
        }
    }

    #[inline]
    pub fn scalars(&self) -> &[Scalar] {
        match self {
            Value::Scalar(scalar) => std::slice::from_ref(scalar),
            Value::Tensor(tensor) => &tensor.scalars,
            Value::Text(_) => &[],
        }
    }

    #[inline]
    pub fn scalars_mut(&mut self) -> &mut [Scalar] {
        match self {
            Value::Scalar(scalar) => std::slice::from_mut(scalar),
            Value::Tensor(tensor) => &mut Arc::make_mut(tensor).scalars,
            Value::Text(_) => &mut [],
        }
    }

    /// Its scalars, unless writing them would take a copy.
    pub fn unshared_scalars(&mut self) -> Option<&mut [Scalar]> {
        match self {
            Value::Tensor(tensor) => Some(&mut Arc::get_mut(tensor)?.scalars),
            other => Some(other.scalars_mut()),
        }
    }

    pub fn into_scalars(self) -> Vec<Scalar> {
        match self {
            Value::Tensor(tensor) => Arc::unwrap_or_clone(tensor).scalars,
            other => other.scalars().to_vec(),
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = Scalar> {
        self.scalars().iter().copied().filter(|it| it.is_symbol())
    }

    /// The same, with the next of `numbers` in the place of each symbol.
    pub fn with_numbers(&self, numbers: &mut impl Iterator<Item = f64>) -> Value {
        let mut value = self.clone();
        if self.symbols().next().is_some() {
            let symbols = value.scalars_mut().iter_mut().filter(|it| it.is_symbol());
            for (scalar, number) in symbols.zip(numbers) {
                *scalar = number.into();
            }
        }
        value
    }

    /// The same scalars under other dimensions.
    pub fn reshaped(self, dims: &[usize]) -> Value {
        if self.dims() == dims {
            return self;
        }
        Value::new(dims, self.into_scalars())
    }

    /// What is left after fixing the first `depth` indices, at the `index`th of
    /// their combinations.
    #[inline]
    pub fn cell(&self, depth: usize, index: usize) -> Value {
        let dims = &self.dims()[depth..];
        if dims.is_empty() {
            return Value::Scalar(self.scalars()[index]);
        }
        let len: usize = dims.iter().product();
        Value::new(dims, self.scalars()[index * len..][..len].to_vec())
    }

    /// With the last two dimensions swapped, if there are two.
    pub fn transposed(self) -> Value {
        let [outer @ .., rows, cols] = self.dims() else {
            return self;
        };
        let mut scalars = Vec::with_capacity(self.scalars().len());
        for matrix in self.scalars().chunks((rows * cols).max(1)) {
            (0..*cols).for_each(|col| scalars.extend(matrix[col..].iter().step_by(*cols)));
        }
        Value::new(&[outer, &[*cols, *rows]].concat(), scalars)
    }
}

/// The row-major offsets of all the elements, with the first index changing
/// fastest as in Stan CSV.
pub fn column_major_offsets(dims: &[usize]) -> impl Iterator<Item = usize> {
    (0..dims.iter().product()).map(move |mut position: usize| {
        dims.iter().fold(0, |offset, &size| {
            let index = position % size;
            position /= size;
            offset * size + index
        })
    })
}

/// The indices of the element at a row-major `offset`, as a program writes
/// them: `[2, 1]`.
pub fn subscript(dims: &[usize], mut offset: usize) -> String {
    let mut indices = vec![0; dims.len()];
    for (index, size) in indices.iter_mut().zip(dims).rev() {
        *index = offset % size + 1;
        offset /= size;
    }
    if dims.is_empty() {
        String::new()
    } else {
        format!("{indices:?}")
    }
}
