//! Stan's types, and promotion between them.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// A type without its sizes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    pub base: Base,
    pub array_rank: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Base {
    Int,
    Real,
    Vector,
    RowVector,
    Matrix,
    Complex,
    ComplexVector,
    ComplexRowVector,
    ComplexMatrix,
    Tuple(Members),
}

/// The types in a tuple, as the number of their list. It is in bytes so that a
/// [`Type`] stays a few bytes with no padding: the checker copies them
/// constantly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Members([u8; 4]);

/// Each distinct list of members, kept once for the life of the process.
#[derive(Default)]
struct Lists {
    by_number: Vec<&'static [Type]>,
    numbers: HashMap<&'static [Type], Members>,
}

fn lists() -> MutexGuard<'static, Lists> {
    static LISTS: LazyLock<Mutex<Lists>> = LazyLock::new(Mutex::default);
    LISTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A constraint that has a type name of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Structure {
    Ordered,
    PositiveOrdered,
    Simplex,
    UnitVector,
    SumToZero,
    CholeskyFactorCorr,
    CholeskyFactorCov,
    CorrMatrix,
    CovMatrix,
    StochasticColumn,
    StochasticRow,
}

impl Deref for Members {
    type Target = [Type];

    fn deref(&self) -> &[Type] {
        lists().by_number[u32::from_ne_bytes(self.0) as usize]
    }
}

/// Each real base, with its complex counterpart.
const COUNTERPARTS: [(Base, Base); 4] = [
    (Base::Real, Base::Complex),
    (Base::Vector, Base::ComplexVector),
    (Base::RowVector, Base::ComplexRowVector),
    (Base::Matrix, Base::ComplexMatrix),
];

impl Type {
    pub const INT: Type = Type::of(Base::Int);
    pub const REAL: Type = Type::of(Base::Real);
    pub const VECTOR: Type = Type::of(Base::Vector);
    pub const ROW_VECTOR: Type = Type::of(Base::RowVector);
    pub const MATRIX: Type = Type::of(Base::Matrix);
    pub const COMPLEX: Type = Type::of(Base::Complex);

    pub const fn of(base: Base) -> Type {
        Type {
            base,
            array_rank: 0,
        }
    }

    pub fn tuple(members: Vec<Type>) -> Type {
        let Lists { by_number, numbers } = &mut *lists();
        Type::of(Base::Tuple(
            numbers.get(&members[..]).copied().unwrap_or_else(|| {
                let list = &*members.leak();
                let number = Members((by_number.len() as u32).to_ne_bytes());
                by_number.push(list);
                numbers.insert(list, number);
                number
            }),
        ))
    }

    /// An array of this type, with `rank` more dimensions.
    pub const fn array(self, rank: u8) -> Type {
        Type {
            base: self.base,
            array_rank: self.array_rank + rank,
        }
    }

    /// Whether it is a tuple or an array of them.
    pub fn has_members(self) -> bool {
        matches!(self.base, Base::Tuple(_))
    }

    /// The types of the values that stand for this one at run time, in order. A
    /// tuple is its members, and an array of tuples is an array for each
    /// member. Any other type is its own only leaf.
    pub fn leaves(self) -> Vec<Type> {
        match self.base {
            Base::Tuple(members) => members
                .iter()
                .flat_map(|member| member.array(self.array_rank).leaves())
                .collect(),
            _ => vec![self],
        }
    }

    pub fn leaf_count(self) -> usize {
        match self.base {
            Base::Tuple(members) => members.iter().map(|member| member.leaf_count()).sum(),
            _ => 1,
        }
    }

    /// Whether it holds nothing but ints.
    pub fn is_discrete(self) -> bool {
        match self.base {
            Base::Tuple(members) => members.iter().all(|member| member.is_discrete()),
            base => base == Base::Int,
        }
    }

    pub fn is_complex(self) -> bool {
        matches!(
            self.base,
            Base::Complex | Base::ComplexVector | Base::ComplexRowVector | Base::ComplexMatrix
        )
    }

    /// Whether it is made of ints or reals, with no tuples and no complex
    /// numbers.
    pub fn is_plain(self) -> bool {
        !self.is_complex() && !self.has_members()
    }

    /// The same type with `real` in place of `int`.
    pub fn promoted(self) -> Type {
        if self.base == Base::Int {
            Type {
                base: Base::Real,
                ..self
            }
        } else {
            self
        }
    }

    /// The same type with complex numbers in place of ints or reals.
    pub fn complex(self) -> Type {
        let pair = COUNTERPARTS
            .iter()
            .find(|(real, _)| *real == self.promoted().base);
        pair.map_or(self, |&(_, base)| Type { base, ..self })
    }

    /// The same type with reals in place of complex numbers.
    pub fn real(self) -> Type {
        let pair = COUNTERPARTS
            .iter()
            .find(|(_, complex)| *complex == self.base);
        pair.map_or(self, |&(base, _)| Type { base, ..self })
    }

    /// Whether a value of type `other` can stand where this type is wanted.
    pub fn accepts(self, other: Type) -> bool {
        match (self.base, other.base) {
            _ if self.array_rank != other.array_rank => false,
            (Base::Tuple(_), _) => self.common(other) == Some(self),
            (Base::Real, Base::Int) => true,
            (base, given) => base == given || (self.is_complex() && self == other.complex()),
        }
    }

    /// The narrowest type that accepts both.
    pub fn common(self, other: Type) -> Option<Type> {
        match (self.base, other.base) {
            (Base::Tuple(a), Base::Tuple(b))
                if (a.len(), self.array_rank) == (b.len(), other.array_rank) =>
            {
                let members = a
                    .iter()
                    .zip(b.iter())
                    .map(|(a, &b)| a.common(b))
                    .collect::<Option<_>>()?;
                Some(Type::tuple(members).array(self.array_rank))
            }
            (Base::Tuple(_), _) | (_, Base::Tuple(_)) => None,
            _ if self.accepts(other) => Some(self),
            _ => other.accepts(self).then_some(other),
        }
    }

    /// The steps from int to real to complex that reach this type, summed over
    /// a tuple's members.
    pub(crate) fn width(self) -> usize {
        match self.base {
            Base::Tuple(members) => members.iter().map(|member| member.width()).sum(),
            Base::Int => 0,
            _ if self.is_complex() => 2,
            _ => 1,
        }
    }

    /// How many indices reach a scalar or a tuple.
    pub fn rank(self) -> usize {
        usize::from(self.array_rank)
            + match self.base {
                Base::Int | Base::Real | Base::Complex | Base::Tuple(_) => 0,
                Base::Vector | Base::RowVector | Base::ComplexVector | Base::ComplexRowVector => 1,
                Base::Matrix | Base::ComplexMatrix => 2,
            }
    }

    /// Its dimensions at run time, where the two parts of a complex number lie
    /// along a last one.
    pub fn stored_rank(self) -> usize {
        if self.is_complex() {
            self.rank() + 1
        } else {
            self.rank()
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.array_rank > 0 {
            write!(
                f,
                "array[{}] ",
                ",".repeat(usize::from(self.array_rank) - 1)
            )?;
        }
        f.write_str(match self.base {
            Base::Int => "int",
            Base::Real => "real",
            Base::Vector => "vector",
            Base::RowVector => "row_vector",
            Base::Matrix => "matrix",
            Base::Complex => "complex",
            Base::ComplexVector => "complex_vector",
            Base::ComplexRowVector => "complex_row_vector",
            Base::ComplexMatrix => "complex_matrix",
            Base::Tuple(members) => {
                let listed = members
                    .iter()
                    .map(Type::to_string)
                    .collect::<Vec<_>>()
                    .join(", ");
                return write!(
                    f,
                    "tuple({listed}{})",
                    if members.len() == 1 { "," } else { "" }
                );
            }
        })
    }
}
