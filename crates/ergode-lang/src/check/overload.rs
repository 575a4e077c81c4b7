//! Matching the types of a call against a signature.

use smallvec::SmallVec;

use crate::program::{Base, Type};
use crate::syntax::{Function, Pattern};

/// How the arguments of a call fit one function.
pub(super) struct Fit {
    pub arguments: SmallVec<[Passed; 8]>,
    /// How many steps they take from int to real to complex.
    pub promotions: usize,
    /// The type of the container that the call maps over, with its dimensions
    /// only.
    pub mapped_over: Option<Type>,
}

/// How one argument reaches the body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Passed {
    /// Its type as the body sees it.
    pub ty: Type,
    /// How many of its dimensions are mapped over.
    pub mapped: u8,
}

pub(super) fn fit(function: &Function, types: &[Type]) -> Option<Fit> {
    if function.parameters.len() == types.len() {
        fit_start(function, types)
    } else {
        None
    }
}

/// Fits as many parameters as there are types.
pub(super) fn fit_start(function: &Function, types: &[Type]) -> Option<Fit> {
    let mut fit = Fit {
        arguments: SmallVec::new(),
        promotions: 0,
        mapped_over: None,
    };
    let mut has_reals = false;
    for (parameter, &ty) in function.parameters.iter().zip(types) {
        let passed = fit.pass(function, &parameter.pattern, ty)?;
        fit.promotions += promotions(ty, passed);
        if passed.mapped > 0 {
            // Only `each real` and `each complex` keep a vector or matrix as
            // such. Everything else maps into arrays.
            let container = match parameter.pattern {
                Pattern::Each(Base::Real) | Pattern::Complex(_) => ty.real().promoted(),
                _ => Type::REAL.array(passed.mapped),
            };
            // An array of ints goes with any container of reals that has its
            // rank.
            let is_ints = matches!(parameter.pattern, Pattern::Each(Base::Int));
            match fit.mapped_over {
                Some(earlier) if earlier.rank() != container.rank() => return None,
                Some(_) if is_ints => {}
                Some(earlier) if has_reals && earlier != container => return None,
                _ => fit.mapped_over = Some(container),
            }
            has_reals |= !is_ints;
        }
        fit.arguments.push(passed);
    }
    Some(fit)
}

/// Whether Stan has a signature of this function with exactly these types. It
/// lists those with an int wherever an elementwise function takes a real.
pub(super) fn has_signature(function: &Function, types: &[Type]) -> bool {
    fit(function, types).is_some_and(|fit| {
        function
            .parameters
            .iter()
            .zip(types)
            .zip(fit.arguments)
            .all(|((parameter, &ty), passed)| {
                matches!(parameter.pattern, Pattern::Each(_)) || promotions(ty, passed) == 0
            })
    })
}

fn promotions(ty: Type, passed: Passed) -> usize {
    passed.ty.width() - ty.width()
}

impl Fit {
    fn pass(&self, function: &Function, pattern: &Pattern, ty: Type) -> Option<Passed> {
        let whole = |seen: Type| {
            seen.accepts(ty).then_some(Passed {
                ty: seen,
                mapped: 0,
            })
        };
        match *pattern {
            Pattern::Exact(_) | Pattern::TypeOf { .. } | Pattern::Real(_) => {
                whole(self.named_type(function, pattern)?)
            }
            Pattern::Complex(ref real) => {
                let passed = self.pass(function, real, ty.real())?;
                Some(Passed {
                    ty: passed.ty.complex(),
                    ..passed
                })
            }
            Pattern::OneOf(ref choices) => choices
                .iter()
                .filter_map(|choice| self.pass(function, choice, ty))
                .min_by_key(|&passed| promotions(ty, passed)),
            _ if !ty.is_plain() => None,
            Pattern::Any => whole(ty),
            Pattern::Arrays(base) => whole(Type {
                base: base.unwrap_or(ty.base),
                ..ty
            })
            .filter(|_| ty.array_rank > 0),
            Pattern::Each(element) => elements(element, ty),
            Pattern::Sequence(element) => {
                let is_row = element == Base::Vector && ty.base == Base::RowVector;
                elements(
                    element,
                    if is_row {
                        Type {
                            base: element,
                            ..ty
                        }
                    } else {
                        ty
                    },
                )
                .filter(|passed| passed.mapped <= 1)
            }
        }
    }

    /// The type of a pattern that stands for just one.
    fn named_type(&self, function: &Function, pattern: &Pattern) -> Option<Type> {
        match *pattern {
            Pattern::Exact(ty) => Some(ty),
            Pattern::Complex(ref inner) => self.named_type(function, inner).map(Type::complex),
            Pattern::Real(ref inner) => self.named_type(function, inner).map(Type::real),
            Pattern::TypeOf {
                parameter,
                array_rank,
            } => {
                let position = function
                    .parameters
                    .iter()
                    .position(|other| other.name.text == parameter)?;
                Some(self.arguments.get(position)?.ty.array(array_rank))
            }
            _ => None,
        }
    }

    /// The type that the body returns, for one element.
    pub fn element_result(&self, function: &Function) -> Option<Type> {
        self.named_type(function, function.result.as_ref()?)
    }

    /// The type of the results for all the elements together.
    pub fn collected(&self, element: Type) -> Type {
        match self.mapped_over {
            None => element,
            Some(container) if element == Type::REAL => container,
            Some(container) if element == Type::COMPLEX => container.complex(),
            Some(container) => element.array(container.rank() as u8),
        }
    }
}

/// Sees `ty` as a container, of any depth, of `element`.
fn elements(element: Base, ty: Type) -> Option<Passed> {
    let mapped = match element {
        Base::Real => ty.rank() as u8,
        _ if element == ty.base => ty.array_rank,
        _ => return None,
    };
    Some(Passed {
        ty: Type::of(element),
        mapped,
    })
}
