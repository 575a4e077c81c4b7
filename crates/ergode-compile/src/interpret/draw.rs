//! The steps that make a draw, and their division between a trace and the
//! interpreter.
//!
//! A trace suits code with a fixed shape. Under random control flow no two
//! draws have one shape, so a statement that would need an assumption is
//! *deferred*: the interpreter runs it after the traced code, and soon has
//! procedures for its loops. So is any later step whose order with a deferred
//! one matters. Random draws do not depend on the order of the work.

use std::collections::BTreeSet;

use ergode_lang::{Program, Slot, Span, Statement, Variable};

use super::uses::Uses;
use super::{Arithmetic, Machine};
use crate::fault::{Outcome, Severity};
use crate::value::{Scalar, Value};

/// How many random draws, and elements of tables to look up in, a statement
/// may take to trace: so many, and so many more for each column. Tracing more
/// costs memory and gains little, as they are done a lane at a time.
const ALLOWANCE: usize = 20_000;
const ALLOWANCE_BY_COLUMN: usize = 8;

#[derive(Clone, Copy)]
enum Step<'p> {
    Run(&'p Statement),
    Check(&'p Variable),
    /// Appends a variable's columns.
    Write(&'p Variable),
}

/// The numbers of the steps that can't be traced.
pub type Obstacles = BTreeSet<usize>;

/// What a trace leaves to the interpreter.
#[derive(Default)]
pub struct Deferred {
    /// The number of each step, and of the columns before it.
    steps: Vec<[usize; 2]>,
    /// The variables that they use, as the trace left them.
    variables: Vec<(Slot, Value)>,
}

/// The columns of a block follow its checks, so a fault leaves none of them.
fn steps(program: &Program) -> impl Iterator<Item = Step<'_>> {
    let blocks = [
        &program.transformed_parameters,
        &program.generated_quantities,
    ];
    let later = blocks.into_iter().flat_map(|block| {
        let statements = block.statements.iter().map(Step::Run);
        let checks = block.variables.iter().map(Step::Check);
        let writes = block.variables.iter().map(Step::Write);
        statements.chain(checks).chain(writes)
    });
    let parameters = program.parameters.variables.iter();
    parameters.map(Step::Write).chain(later)
}

impl Step<'_> {
    fn uses(self) -> Uses {
        fn add_variable(uses: &mut Uses, variable: &Variable, is_checked: bool) {
            if variable.members.is_empty() {
                uses.touched.insert(variable.slot);
            }
            let constraint = variable.constraint.as_ref().filter(|_| is_checked);
            if let Some(check) = constraint.and_then(|it| it.check.as_ref()) {
                uses.add_expr(check);
            }
            for member in &variable.members {
                add_variable(uses, member, is_checked);
            }
        }
        let mut uses = Uses::default();
        match self {
            Step::Run(statement) => uses.add_statement(statement),
            Step::Check(variable) => add_variable(&mut uses, variable, true),
            Step::Write(variable) => add_variable(&mut uses, variable, false),
        }
        uses
    }
}

impl Deferred {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Where its statements are.
    pub fn places(&self, program: &Program) -> impl Iterator<Item = Span> {
        self.steps(program).filter_map(|(step, _)| match step {
            Step::Run(statement) => Some(statement.span),
            _ => None,
        })
    }

    /// Each step, and the number of columns before it.
    fn steps<'p>(&self, program: &'p Program) -> impl Iterator<Item = (Step<'p>, usize)> {
        let mut all = steps(program).enumerate();
        self.steps.iter().map(move |&[number, first]| {
            let (_, step) = all.find(|it| it.0 == number).expect("they are in order");
            (step, first)
        })
    }

    /// The symbols whose values the steps need, in order.
    pub fn symbols(&self) -> impl Iterator<Item = Scalar> {
        self.variables.iter().flat_map(|(_, value)| value.symbols())
    }
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    fn take_step(&mut self, step: Step<'p>, columns: &mut Vec<Scalar>) -> Outcome<()> {
        match step {
            Step::Run(statement) => self.run(std::slice::from_ref(statement)).map(drop),
            Step::Check(variable) => self.check_declared(variable),
            Step::Write(variable) => self.write_columns(variable, columns),
        }
    }

    /// Appends the columns of a draw, up to any fault.
    pub fn run_draw(&mut self, free: &[Scalar], columns: &mut Vec<Scalar>) -> Outcome<()> {
        self.set_parameters(free)?;
        steps(self.program).try_for_each(|step| self.take_step(step, columns))
    }

    /// Traces a draw of `len` columns, but for its obstacles and what must follow
    /// them. If it meets further obstacles it adds them, and the trace is then
    /// of no use.
    pub fn trace_draw(
        &mut self,
        free: &[Scalar],
        len: usize,
        columns: &mut Vec<Scalar>,
        obstacles: &mut Obstacles,
    ) -> Outcome<Deferred> {
        self.set_parameters(free)?;
        let mut deferred = Deferred::default();
        let mut pending = Uses::default();
        for (number, step) in steps(self.program).enumerate() {
            let first = columns.len();
            let must_wait = !deferred.is_empty() && pending.conflict(&step.uses());
            if !must_wait && !obstacles.contains(&number) {
                self.limits.allowance = Some(ALLOWANCE + ALLOWANCE_BY_COLUMN * len);
                match self.take_step(step, columns) {
                    Ok(()) => continue,
                    Err(fault) if fault.severity != Severity::Untraceable => return Err(fault),
                    Err(_) => obstacles.insert(number),
                };
                self.recover();
            }
            if let Step::Write(variable) = step {
                columns.resize(first + self.scalar_count(variable)?, Scalar::ZERO);
            }
            pending.extend(step.uses());
            deferred.steps.push([number, first]);
        }
        let mut slots = Vec::from_iter(pending.touched);
        slots.sort_by_key(|slot| slot.0);
        let variable = |slot| (slot, self.get(slot).clone());
        deferred.variables = slots.into_iter().map(variable).collect();
        Ok(deferred)
    }

    /// Completes a row, given the `numbers` of the deferred steps' symbols. A
    /// fault leaves NaN in the columns of the blocks that it stopped.
    pub fn finish_draw(
        &mut self,
        deferred: &Deferred,
        mut numbers: impl Iterator<Item = f64>,
        row: &mut [f64],
    ) -> Outcome<()> {
        for (slot, value) in &deferred.variables {
            self.bind(*slot, value.with_numbers(&mut numbers));
        }
        let mut columns = Vec::new();
        for (step, first) in deferred.steps(self.program) {
            columns.clear();
            let outcome = self.take_step(step, &mut columns);
            outcome.inspect_err(|_| row[first..].fill(f64::NAN))?;
            for (column, value) in row[first..].iter_mut().zip(&columns) {
                *column = value.as_number();
            }
        }
        Ok(())
    }
}
