//! The blocks of a program: how their variables get values and are checked.

use ergode_lang::{Base, Expr, ProgramBlock, Transform, Type, Variable};

use super::columns::Piece;
use super::uses::Uses;
use super::{Arithmetic, Machine, complex, count};
use crate::data::Data;
use crate::fault::{Outcome, Severity};
use crate::value::{Dims, Scalar, Value};

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub fn load_data(&mut self, mut data: Data) -> Outcome<()> {
        let program = self.program;
        program
            .data
            .variables
            .iter()
            .try_for_each(|variable| self.load(variable, &mut data))?;
        self.run_block(&program.transformed_data)
    }

    /// Runs the statements of a block, and checks its variables.
    pub fn run_block(&mut self, block: &'p ProgramBlock) -> Outcome<()> {
        self.run(&block.statements)?;
        let mut variables = block.variables.iter();
        variables.try_for_each(|variable| self.check_declared(variable))
    }

    /// Checks a variable at the end of its block.
    pub(super) fn check_declared(&mut self, variable: &'p Variable) -> Outcome<()> {
        self.check(variable)?;
        if self.cases.are_possible() {
            self.note_simplexes(std::slice::from_ref(variable));
        }
        Ok(())
    }

    /// Runs everything that the log density needs, from the free values of the
    /// parameters.
    pub fn run_density(&mut self, free: &[Scalar]) -> Outcome<()> {
        self.set_parameters(free)?;
        self.run_block(&self.program.transformed_parameters)?;
        self.run_block(&self.program.model)
    }

    pub fn set_parameters(&mut self, mut free: &[Scalar]) -> Outcome<()> {
        for variable in &self.program.parameters.variables {
            let len = self.free_len(variable)?;
            self.constrain(variable, &free[..len])?;
            free = &free[len..];
        }
        if A::BATCHES && self.program.has_int_parameters() {
            self.note_parameters()
        } else {
            Ok(())
        }
    }

    /// Gives a parameter its value from `data`, and returns its free values.
    pub fn unconstrain(&mut self, variable: &'p Variable, data: &mut Data) -> Outcome<Vec<Scalar>> {
        self.load(variable, data)?;
        self.free_values(variable)
    }

    /// Those of a parameter that has its value.
    pub fn free_values(&mut self, variable: &'p Variable) -> Outcome<Vec<Scalar>> {
        let free = variable
            .leaves()
            .into_iter()
            .map(|leaf| self.unconstrain_leaf(leaf));
        let free = free.collect::<Outcome<Vec<_>>>()?;
        let mut scalars = Vec::new();
        for Piece {
            leaf, depth, cell, ..
        } in self.pieces(variable, false)?
        {
            scalars.extend(free[leaf].cell(depth, cell).scalars());
        }
        Ok(scalars)
    }

    pub fn unconstrain_leaf(&mut self, variable: &'p Variable) -> Outcome<Value> {
        let free = match transform(variable) {
            Some(transform) => self.eval_for(variable, &transform.unconstrain)?,
            None => self.get(variable.slot).clone(),
        };
        let dims = self.free_dims(variable)?;
        swap_matrix_order(variable, free.reshaped(&dims))
    }

    pub fn constrain(&mut self, variable: &'p Variable, mut free: &[Scalar]) -> Outcome<()> {
        let leaves = variable.leaves();
        let dims = leaves
            .iter()
            .map(|leaf| self.free_dims(leaf))
            .collect::<Outcome<Vec<_>>>()?;
        let mut own: Vec<_> = dims
            .iter()
            .map(|dims| vec![Scalar::ZERO; dims.iter().product()])
            .collect();
        for Piece {
            leaf, depth, cell, ..
        } in self.pieces(variable, false)?
        {
            let len = dims[leaf][depth..].iter().product();
            let given = free;
            own[leaf][cell * len..][..len].copy_from_slice(&given[..len]);
            free = &given[len..];
        }
        let mut parts = leaves.into_iter().zip(dims).zip(own);
        parts.try_for_each(|((leaf, dims), free)| self.constrain_leaf(leaf, dims, free))
    }

    fn constrain_leaf(
        &mut self,
        variable: &'p Variable,
        mut dims: Dims,
        free: Vec<Scalar>,
    ) -> Outcome<()> {
        self.arithmetic.enter(variable.span);
        let ty = free_type(variable);
        if ty.real().base == Base::Matrix {
            dims.swap(ty.rank() - 2, ty.rank() - 1);
        }
        self.bind(
            variable.slot,
            swap_matrix_order(variable, Value::new(&dims, free))?,
        );
        if let Some(transform) = transform(variable) {
            let value = self.eval_for(variable, &transform.constrain)?;
            let dims = self.sizes(&variable.sizes)?;
            if value.scalars().len() != count(&dims)? {
                let message = format!("{} cannot have size {dims:?}", variable.name);
                return Err(Severity::Fatal.fault(message).at(variable.span));
            }
            self.bind(variable.slot, value.reshaped(&dims));
        }
        Ok(())
    }

    /// A parameter's lower and upper bound, if one is finite, all its elements
    /// share them, and no other parameter moves them.
    pub fn fixed_bounds(&mut self, variable: &'p Variable) -> Option<[f64; 2]> {
        let mut uses = Uses::default();
        for bound in variable.constraint.as_ref()?.bounds.iter().flatten() {
            uses.add_expr(bound);
        }
        let mut parameters = self.program.parameters.variables.iter();
        if parameters.any(|it| uses.touched.contains(&it.slot)) {
            return None;
        }
        let bounds = self.bounds(variable).ok()?;
        let ends = bounds.first()?.map(Scalar::as_number);
        let is_shared = bounds.iter().all(|it| *it == bounds[0]);
        (is_shared && ends.iter().any(|end| end.is_finite())).then_some(ends)
    }

    pub fn scalar_count(&mut self, variable: &'p Variable) -> Outcome<usize> {
        variable
            .leaves()
            .into_iter()
            .map(|leaf| count(&self.dims(leaf)?))
            .sum()
    }

    /// How many free values a parameter has.
    pub fn free_len(&mut self, variable: &'p Variable) -> Outcome<usize> {
        variable
            .leaves()
            .into_iter()
            .map(|leaf| count(&self.free_dims(leaf)?))
            .sum()
    }

    pub fn free_dims(&mut self, variable: &'p Variable) -> Outcome<Dims> {
        self.checked_sizes(
            variable,
            transform(variable).map_or(&variable.sizes, |transform| &transform.free_sizes),
        )
    }

    pub fn dims(&mut self, variable: &'p Variable) -> Outcome<Dims> {
        self.checked_sizes(variable, &variable.sizes)
    }

    fn checked_sizes(&mut self, variable: &Variable, sizes: &'p [Expr]) -> Outcome<Dims> {
        self.sizes(sizes)
            .and_then(|dims| count(&dims).map(|_| dims))
            .map_err(|fault| fault.at(variable.span))
    }

    fn load(&mut self, variable: &'p Variable, data: &mut Data) -> Outcome<()> {
        variable
            .leaves()
            .into_iter()
            .try_for_each(|leaf| self.load_leaf(leaf, data))
    }

    fn load_leaf(&mut self, variable: &'p Variable, data: &mut Data) -> Outcome<()> {
        let dims = self.dims(variable)?;
        let numbers = data.take(&variable.name, &dims, variable.ty.base == Base::Int);
        let numbers =
            numbers.map_err(|error| Severity::Fatal.fault(error.to_string()).at(variable.span))?;
        self.bind(
            variable.slot,
            Value::new(&dims, numbers.into_iter().map(Scalar::from).collect()),
        );
        self.check(variable)
    }

    pub fn check(&mut self, variable: &'p Variable) -> Outcome<()> {
        variable
            .members
            .iter()
            .try_for_each(|member| self.check(member))?;
        let check = variable
            .constraint
            .as_ref()
            .and_then(|constraint| constraint.check.as_ref());
        let Some(check) = check else { return Ok(()) };
        self.arithmetic.enter(variable.span);
        self.eval_for(variable, check).map(drop)
    }

    /// Evaluates part of a constraint, blaming the variable instead of the
    /// library's function.
    fn eval_for(&mut self, variable: &Variable, expr: &'p Expr) -> Outcome<Value> {
        self.eval(expr).map_err(|mut fault| {
            fault.message = format!("{}{}: {}", variable.name, fault.element, fault.message);
            fault.function = None;
            fault.span = Some(variable.span);
            fault
        })
    }
}

fn transform(variable: &Variable) -> Option<&Transform> {
    variable.constraint.as_ref()?.transform.as_ref()
}

fn free_type(variable: &Variable) -> Type {
    transform(variable).map_or(variable.ty, |transform| transform.free_type)
}

/// Transposes free values that are matrices, which the unconstrained vector
/// holds column by column.
fn swap_matrix_order(variable: &Variable, free: Value) -> Outcome<Value> {
    match free_type(variable).base {
        Base::Matrix => Ok(free.transposed()),
        Base::ComplexMatrix => complex::join(
            &complex::part(&free, 0).transposed(),
            &complex::part(&free, 1).transposed(),
        ),
        _ => Ok(free),
    }
}
