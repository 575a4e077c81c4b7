//! Specialised copies of functions.
//!
//! Stan decides which terms of a density to drop from the static types of its
//! arguments, so a function that drops constants gets one instance for each
//! pattern of data and parameters.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::frame::{Access, Frame, Place};
use super::overload::{Fit, Passed};
use super::{Checker, Origin};
use crate::limits;
use crate::names::Suffix;
use crate::problem::{Limit, Problem, Result};
use crate::program::{Body, Combine, Family, Function, FunctionId, Lift, Type};
use crate::source::Span;
use crate::syntax;

/// A function, and how one call uses it.
pub(super) struct Callee<'a> {
    pub function: &'a syntax::Function<'a>,
    pub fit: Fit,
    pub drops_constants: bool,
}

impl Callee<'_> {
    fn suffix(&self) -> Suffix {
        Suffix::of(self.function.name.text)
    }

    fn combine(&self) -> Combine {
        match (self.fit.element_result(self.function), self.suffix()) {
            (None, _) => Combine::Discard,
            (_, Suffix::Density | Suffix::LogCdf) => Combine::Sum,
            (_, Suffix::Cdf) => Combine::Product,
            (Some(element), _) => Combine::Collect(element.stored_rank() as u8),
        }
    }

    /// The type of the whole call.
    pub fn result(&self) -> Option<Type> {
        let element = self.fit.element_result(self.function)?;
        Some(if let Combine::Collect(_) = self.combine() {
            self.fit.collected(element)
        } else {
            element
        })
    }
}

#[derive(Default)]
pub(super) struct Instances<'a> {
    ids: FxHashMap<InstanceKey, FunctionId>,
    /// By id: its definition, and how its arguments are passed. An intrinsic's
    /// vary.
    callees: Vec<(&'a syntax::Function<'a>, SmallVec<[Passed; 8]>)>,
    /// The instances whose bodies have been checked. They come in order of id.
    functions: Vec<Function>,
    /// The rest, also in order of id, each with the origins of its arguments.
    requested: VecDeque<(Callee<'a>, Vec<Origin>)>,
}

#[derive(PartialEq, Eq, Hash)]
struct InstanceKey {
    definition: Span,
    /// How each is passed, and whether it counts as a parameter.
    arguments: SmallVec<[(Passed, bool); 5]>,
    drops_constants: bool,
}

impl<'a> Instances<'a> {
    pub fn request(
        &mut self,
        mut callee: Callee<'a>,
        origins: impl Iterator<Item = Origin>,
        span: Span,
    ) -> Result<FunctionId> {
        callee.drops_constants |= callee.suffix() == Suffix::Lp;
        let mut key = InstanceKey {
            definition: callee.function.header,
            arguments: SmallVec::new(),
            drops_constants: callee.drops_constants,
        };
        // Intrinsics take values of any type, so one instance serves every
        // call.
        if !matches!(callee.function.body, syntax::Body::Intrinsic(_)) {
            let are_parameters =
                origins.map(|origin| callee.drops_constants && origin == Origin::Parameter);
            key.arguments = callee
                .fit
                .arguments
                .iter()
                .copied()
                .zip(are_parameters)
                .collect();
        }
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        if self.ids.len() == limits::FUNCTIONS {
            return Err(Problem::OverLimit(Limit::Functions).at(span));
        }
        let origins =
            key.arguments
                .iter()
                .zip(&callee.function.parameters)
                .map(|(argument, parameter)| match argument {
                    (_, true) => Origin::Parameter,
                    _ if parameter.data_only => Origin::Data,
                    _ => Origin::Argument,
                });
        let origins = origins.collect();
        self.callees
            .push((callee.function, callee.fit.arguments.clone()));
        self.requested.push_back((callee, origins));
        let id = FunctionId(self.ids.len() as u32);
        self.ids.insert(key, id);
        Ok(id)
    }

    pub fn callee(&self, id: FunctionId) -> (&'a syntax::Function<'a>, &[Passed]) {
        let (function, passed) = &self.callees[id.0 as usize];
        (function, passed)
    }

    pub fn into_functions(self) -> Vec<Function> {
        self.functions
    }
}

impl<'a> Checker<'a> {
    /// Checks the body of each instance asked for so far, and of those that
    /// they ask for in turn.
    pub(super) fn check_requested_instances(&mut self) -> Result<()> {
        while let Some((callee, origins)) = self.instances.requested.pop_front() {
            let function = self.instance(&callee, &origins)?;
            self.instances.functions.push(function);
        }
        Ok(())
    }

    fn instance(&mut self, callee: &Callee<'a>, origins: &[Origin]) -> Result<Function> {
        let Callee {
            function,
            fit,
            drops_constants,
        } = callee;
        let name = function.name.text.to_owned();
        let from_library = function.header.in_library();
        let is_density = callee.suffix() == Suffix::Density;
        let family = if is_density && from_library {
            Family::of_density(&name)
        } else {
            None
        };
        let statements = match &function.body {
            syntax::Body::Statements(statements) => Some(statements),
            syntax::Body::Partwise => None,
            syntax::Body::Intrinsic(intrinsic) => {
                let body = Body::Intrinsic((*intrinsic).into());
                return Ok(Function {
                    name,
                    from_library,
                    is_density,
                    family,
                    slots: fit.arguments.len(),
                    lift: None,
                    body,
                });
            }
            syntax::Body::Absent | syntax::Body::Constant(_) => {
                unreachable!("`{name}` has no instances")
            }
        };
        let place = Place::Function {
            suffix: callee.suffix(),
            result: fit.element_result(function),
            from_library,
            drops_constants: *drops_constants,
            locals: origins.iter().copied().fold(Origin::Argument, Origin::max),
        };
        let outer = std::mem::replace(&mut self.frame, Frame::new(place));
        for ((parameter, passed), &origin) in
            function.parameters.iter().zip(&fit.arguments).zip(origins)
        {
            self.declare(parameter.name, passed.ty, origin, Access::ReadOnly)?;
        }
        let body = Body::Statements(match statements {
            Some(statements) => self.scope(statements)?,
            None => self.partwise(function, fit)?,
        });
        let slots = std::mem::replace(&mut self.frame, outer).slots();
        let lift = fit.mapped_over.map(|_| Lift {
            mapped: fit.arguments.iter().map(|passed| passed.mapped).collect(),
            combine: callee.combine(),
        });
        Ok(Function {
            name,
            from_library,
            is_density,
            family,
            slots,
            lift,
            body,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::definition::always_returns;
    use super::super::overload;
    use super::*;
    use crate::program::Base;
    use crate::source::Sources;
    use crate::{library, names};

    /// Every list of argument types that the function takes, up to arrays of
    /// rank 2.
    fn calls(function: &syntax::Function) -> Vec<Vec<Type>> {
        let bases = [
            Base::Int,
            Base::Real,
            Base::Vector,
            Base::RowVector,
            Base::Matrix,
        ];
        let plain = (0..3).flat_map(|rank| bases.map(|base| Type::of(base).array(rank)));
        let complex = plain
            .clone()
            .filter(|ty| !ty.is_discrete())
            .map(Type::complex);
        let types = plain.chain(complex).chain([syntax::STRING]);
        function
            .parameters
            .iter()
            .fold(vec![Vec::new()], |starts, parameter| {
                let is_string = parameter.pattern == syntax::Pattern::Exact(syntax::STRING);
                let tuple = match parameter.pattern {
                    syntax::Pattern::Exact(ty) if ty.has_members() => Some(ty),
                    _ => None,
                };
                let choices = types
                    .clone()
                    .chain(tuple)
                    .filter(|&ty| (ty == syntax::STRING) == is_string);
                let longer = starts
                    .iter()
                    .flat_map(|start| choices.clone().map(|ty| [&start[..], &[ty]].concat()));
                // Types that reach the body in the same way are one case, or
                // long lists would never end.
                let mut seen = std::collections::HashSet::new();
                let mut is_new = |fit: overload::Fit| seen.insert((fit.arguments, fit.mapped_over));
                longer
                    .filter(|types| overload::fit_start(function, types).is_some_and(&mut is_new))
                    .collect()
            })
    }

    #[test]
    fn every_function_of_stans_is_defined() {
        let is_defined =
            |name: &&str| names::is_higher_order(name) || !library::overloads(name).is_empty();
        assert_eq!(
            names::builtins()
                .filter(|name| !is_defined(name))
                .collect::<Vec<_>>(),
            [""; 0]
        );
    }

    #[test]
    fn every_library_entry_checks_at_every_type_that_it_takes() {
        let sources = Sources::new();
        let mut checker = Checker::new(&sources);
        for function in library::entries().map(library::definition) {
            let name = function.name.text;
            // A helper with a public name would take that name from programs.
            let is_stans = include_str!("../builtins.txt")
                .lines()
                .any(|builtin| builtin == name);
            let is_distribution = Suffix::of(name) != Suffix::None;
            assert!(
                name.starts_with('_') || is_stans || is_distribution,
                "{name} should be private"
            );
            match &function.body {
                syntax::Body::Statements(body) => {
                    assert!(function.result.is_none() || always_returns(body), "{name}")
                }
                syntax::Body::Absent => panic!("{name} has no body"),
                syntax::Body::Constant(_) => continue,
                syntax::Body::Intrinsic(_) | syntax::Body::Partwise => {}
            }
            let calls = calls(function);
            assert!(!calls.is_empty(), "{name} cannot be called");
            for types in calls {
                for (drops_constants, origin) in [
                    (false, Origin::Data),
                    (true, Origin::Data),
                    (true, Origin::Parameter),
                ] {
                    let fit = overload::fit(function, &types).unwrap();
                    let callee = Callee {
                        function,
                        fit,
                        drops_constants,
                    };
                    assert_eq!(
                        callee.result().is_some(),
                        function.result.is_some(),
                        "{name}"
                    );
                    if !drops_constants || callee.suffix() == Suffix::Density {
                        checker
                            .instances
                            .request(callee, types.iter().map(|_| origin), function.header)
                            .unwrap();
                    }
                }
            }
            if let Err(refusal) = checker.check_requested_instances() {
                panic!("{}", sources.render(&refusal.diagnostic()));
            }
        }
    }
}
