//! Saying why a point has no density, in the program's own terms. All of it is
//! slow, as it runs the interpreter.

use ergode_lang::{Span, Variable};

use crate::fault::{Error, Fault, Outcome, Severity};
use crate::instance::{Instance, on_deep_stack};
use crate::interpret::Machine;
use crate::tape::Tape;
use crate::value::{Scalar, Symbol, subscript};

/// The most characters of a statement that a sentence quotes.
const QUOTED: usize = 80;

/// Why a point was rejected.
#[derive(Debug, Clone)]
pub struct Rejection {
    /// The statement's text, file and line.
    pub statement: String,
    pub reason: String,
    /// A bound that the statement needs, and that a parameter's declaration
    /// lacks.
    pub bound: Option<Bound>,
}

#[derive(Debug, Clone)]
pub struct Bound {
    pub parameter: String,
    pub is_lower: bool,
    pub limit: f64,
}

/// Why the log density or its gradient is rejected or not finite at a point, if
/// it is.
pub fn explain(instance: &Instance, point: &[f64]) -> Option<Error> {
    let explained = on_deep_stack(|| {
        let mut gradient = vec![0.0; point.len()];
        let Err(fault) = instance.interpret(Tape::explaining(), point, Some(&mut gradient)) else {
            return Ok(None);
        };
        let missing = missing_value(instance, point);
        Ok(missing.or_else(|| Some(instance.render(&fault))))
    });
    explained.unwrap_or_else(|fault| Some(instance.render(&fault)))
}

fn examine<'p>(instance: &'p Instance, point: &[f64]) -> (Machine<'p, Tape>, Outcome<()>) {
    let mut machine = instance.machine(Tape::explaining(), Scalar::ZERO);
    let free = machine.arithmetic.given(point);
    let outcome = machine.run_density(&free);
    (machine, outcome)
}

/// Why a point has no density, given another that has one.
pub fn rejection(instance: &Instance, rejected: &[f64], accepted: &[f64]) -> Option<Rejection> {
    let (machine, outcome) = examine(instance, rejected);
    let fault = outcome.err()?;
    let span = fault.span?;
    let diagnosis = machine.arithmetic.diagnosis();
    Some(Rejection {
        statement: quote(instance, diagnosis.statement_at(span).unwrap_or(span)),
        reason: diagnosis.call.clone().unwrap_or(fault.sentence()),
        bound: missing_bound(instance, &machine, accepted),
    })
}

fn quote(instance: &Instance, statement: Span) -> String {
    let sources = &instance.program().sources;
    let mut text = sources
        .text(statement)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if let Some((end, _)) = text.char_indices().nth(QUOTED) {
        text.replace_range(end.., "...");
    }
    format!(
        "`{}` ({}:{})",
        text.trim_end_matches(';'),
        sources.name(statement),
        sources.line(statement)
    )
}

/// The bound that would have prevented a machine's fault: a parameter was
/// compared with a number, and is on its other side at the accepted point.
fn missing_bound(
    instance: &Instance,
    machine: &Machine<'_, Tape>,
    accepted: &[f64],
) -> Option<Bound> {
    let tape = &machine.arithmetic;
    let parameters = &instance.program().parameters.variables;
    let cause = tape.cause()?;
    let element = |row: u32| {
        let scalar = Scalar::from(Symbol::flat(row));
        let offset = |it: &Variable| {
            machine
                .get(it.slot)
                .scalars()
                .iter()
                .position(|&x| x == scalar)
        };
        parameters
            .iter()
            .find_map(|variable| Some((variable, offset(variable)?, tape.number(scalar))))
    };
    let operand = |&row: &u32| tape.deciding_operand(row, cause.limit);
    let (variable, offset, value) =
        std::iter::successors(Some(cause.row), operand).find_map(element)?;

    let (machine, outcome) = examine(instance, accepted);
    outcome.ok()?;
    let scalar = machine.get(variable.slot).scalars()[offset];
    let inside = machine.arithmetic.number(scalar);
    let is_lower = value < cause.limit;
    let is_between = |limit: &f64| (limit - value) * (inside - limit) > 0.0;
    // A statement on many data stops at the first that it fails, which may
    // not be the nearest.
    let comparisons = machine.arithmetic.diagnosis().comparisons.iter();
    let alike = comparisons.filter(|it| {
        it.statement == cause.statement
            && scalar.symbol().is_some_and(|symbol| symbol.row == it.row)
    });
    let first = Some(cause.limit).filter(|&limit| is_between(&limit) || limit == inside)?;
    let tighter = if is_lower { f64::max } else { f64::min };
    let limit = alike
        .map(|it| it.limit)
        .filter(is_between)
        .fold(first, tighter);
    Some(Bound {
        parameter: variable.name.clone(),
        is_lower,
        limit,
    })
}

/// An error that names an element of the data, if its being NaN is what
/// leaves a point without a density.
///
/// Each NaN in the data becomes a symbol, so that the tape can follow it,
/// through the transformed data too.
fn missing_value(instance: &Instance, point: &[f64]) -> Option<Error> {
    let mut machine = instance.machine(Tape::explaining(), Scalar::ZERO);
    let mut elements = Vec::new();
    for variable in instance
        .program()
        .data
        .variables
        .iter()
        .flat_map(Variable::leaves)
    {
        let mut value = machine.get(variable.slot).clone();
        for offset in 0..value.scalars().len() {
            if value.scalars()[offset].as_number().is_nan() {
                value.scalars_mut()[offset] = machine.arithmetic.given(&[f64::NAN])[0];
                elements.push((variable, offset));
            }
        }
        machine.bind(variable.slot, value);
    }
    if elements.is_empty() {
        return None;
    }
    machine
        .run_block(&instance.program().transformed_data)
        .ok()?;
    let free = machine.arithmetic.given(point);
    let fault = machine
        .run_density(&free)
        .err()
        .filter(|fault| fault.severity == Severity::Reject)?;
    let &(variable, offset) = elements.get(machine.arithmetic.diagnosis().nan? as usize)?;
    let element = format!(
        "{}{}",
        variable.name,
        subscript(machine.get(variable.slot).dims(), offset)
    );
    let message = format!("`{element}` is NaN; {}", crate::data::NO_MISSING_VALUES);
    Some(
        instance
            .render(&Fault {
                message,
                function: None,
                ..*fault
            })
            .about_data(),
    )
}
