//! The arithmetic that knows its symbols' values, and records operations for a
//! reverse sweep.
//!
//! It simplifies, batches and compiles nothing, which makes it the oracle for
//! all that does.

mod diagnosis;

use std::io::Write;

use ergode_lang::Span;

use crate::arithmetic::{Arithmetic, Key};
use crate::fault::{Fault, Outcome};
use crate::routine::switches::is_decision;
use crate::routine::{Backward, Operation};
use crate::scalar::{Exprs, Id, Numbers, Op, pullback};
use crate::value::{Scalar, Symbol};
use diagnosis::Diagnosis;

/// A symbol's row is its place on the tape.
#[derive(Default)]
pub struct Tape {
    values: Vec<f64>,
    steps: Vec<TapeStep>,
    /// The symbols added to the log density, and the sum of everything that
    /// was.
    terms: Vec<Scalar>,
    total: f64,
    diagnosis: Option<Diagnosis>,
    keeps_decisions: bool,
    is_oracle: bool,
    /// What routines and the diagnosis keep.
    other_bytes: usize,
}

enum TapeStep {
    Given,
    Apply(Op, [Scalar; 3]),
    /// The first result of a routine; the others follow as `Given`.
    Routine(Box<TapedCall>),
}

struct TapedCall {
    operation: Operation,
    inputs: Vec<Vec<Scalar>>,
    scratch: Vec<f64>,
}

impl Tape {
    /// A tape that faults at the first term or adjoint that is not finite, and
    /// prints nothing.
    pub fn explaining() -> Self {
        Tape {
            diagnosis: Some(Diagnosis::default()),
            ..Tape::default()
        }
    }

    /// A tape under which no machine code takes over the interpreter's loops.
    pub fn oracle() -> Self {
        Tape {
            is_oracle: true,
            ..Tape::default()
        }
    }

    /// A tape that records comparisons too, and prints nothing.
    pub fn keeping_decisions() -> Self {
        Tape {
            keeps_decisions: true,
            ..Tape::default()
        }
    }

    /// An expression for each row, given those of the first rows. The last of
    /// `inputs` stands for no row, but for what a routine makes from the first
    /// `varying` of them. The results of other routines become constants.
    pub fn expressions(&self, exprs: &mut Exprs, inputs: &[Id], varying: usize) -> Vec<Id> {
        let (&unknown, inputs) = inputs
            .split_last()
            .expect("there is an input for what is not known");
        let mut rows: Vec<(Id, bool)> = (0..)
            .zip(inputs)
            .map(|(row, &id)| (id, row < varying))
            .collect();
        let mut call_varies = false;
        for (step, &value) in self.steps.iter().zip(&self.values).skip(inputs.len()) {
            let row = |scalar: &Scalar| scalar.symbol().map(|symbol| rows[symbol.row as usize]);
            let varies = |scalar: &Scalar| row(scalar).is_some_and(|(_, varies)| varies);
            if let TapeStep::Routine(call) = step {
                call_varies = call.inputs.iter().flatten().any(varies);
            }
            rows.push(match step {
                TapeStep::Apply(op, operands) => {
                    let ids = operands.map(|x| {
                        row(&x).map_or_else(|| exprs.constant(x.as_number()), |row| row.0)
                    });
                    (exprs.apply(*op, ids), operands.iter().any(varies))
                }
                _ if call_varies => (unknown, true),
                _ => (exprs.constant(value), false),
            });
        }
        rows.into_iter().map(|(id, _)| id).collect()
    }

    pub fn given(&mut self, values: &[f64]) -> Vec<Scalar> {
        values
            .iter()
            .map(|&value| self.push(TapeStep::Given, value))
            .collect()
    }

    pub fn log_density(&self) -> f64 {
        self.total
    }

    /// Writes the derivatives of the log density by the first values on the
    /// tape.
    pub fn gradient(mut self, gradient: &mut [f64]) -> Outcome<()> {
        let terms = std::mem::take(&mut self.terms);
        gradient.copy_from_slice(&self.adjoints(&terms, gradient.len())?);
        Ok(())
    }

    /// The derivatives of a sum of terms by the first `len` values on the tape.
    pub fn adjoints(&mut self, terms: &[Scalar], len: usize) -> Outcome<Vec<f64>> {
        let mut adjoints = vec![0.0; self.values.len()];
        for symbol in terms.iter().filter_map(|term| term.symbol()) {
            adjoints[symbol.row as usize] += 1.0;
        }
        let mut parts = Vec::new();
        let mut steps = std::mem::take(&mut self.steps);
        for (at, step) in steps.iter_mut().enumerate().rev() {
            match step {
                &mut TapeStep::Apply(op, operands) if adjoints[at] != 0.0 => {
                    let numbers = operands.map(|operand| self.number(operand));
                    for index in
                        (0..op.arity()).filter(|&i| op.differentiates(i) && operands[i].is_symbol())
                    {
                        let part = pullback(
                            &mut Numbers,
                            op,
                            numbers,
                            self.values[at],
                            index,
                            adjoints[at],
                        );
                        parts.push((operands[index], part));
                    }
                }
                TapeStep::Routine(call) => self.pull_routine(call, at, &adjoints, &mut parts),
                _ => {}
            }
            for (scalar, part) in parts.drain(..) {
                let Some(symbol) = scalar.symbol() else {
                    continue;
                };
                if !part.is_finite()
                    && let Some(diagnosis) = &self.diagnosis
                {
                    return Err(diagnosis.blame_gradient(at, part, self.number(scalar)));
                }
                adjoints[symbol.row as usize] += part;
            }
        }
        self.steps = steps;
        adjoints.truncate(len);
        Ok(adjoints)
    }

    fn pull_routine(
        &self,
        call: &mut TapedCall,
        at: usize,
        adjoints: &[f64],
        parts: &mut Vec<(Scalar, f64)>,
    ) {
        let routine = call.operation.routine();
        let output = &self.values[at..][..routine.outputs()];
        let output_adjoint = &adjoints[at..][..routine.outputs()];
        if output_adjoint.iter().all(|&adjoint| adjoint == 0.0) {
            return;
        }
        let numbers = self.numbers(&call.inputs);
        let inputs: Vec<_> = numbers.iter().map(Vec::as_slice).collect();
        for (index, input) in call
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| input.iter().any(|x| x.is_symbol()))
        {
            let mut adjoint = vec![0.0; input.len()];
            let pass = Backward {
                inputs: &inputs,
                output,
                output_adjoint,
                scratch: &mut call.scratch,
            };
            routine.backward(pass, index, &mut adjoint);
            parts.extend(input.iter().copied().zip(adjoint));
        }
    }

    fn push(&mut self, step: TapeStep, value: f64) -> Scalar {
        self.steps.push(step);
        self.values.push(value);
        Symbol::flat(self.values.len() as u32 - 1).into()
    }

    pub fn number(&self, scalar: Scalar) -> f64 {
        scalar.symbol().map_or(scalar.as_number(), |symbol| {
            self.values[symbol.row as usize]
        })
    }

    fn numbers(&self, inputs: &[Vec<Scalar>]) -> Vec<Vec<f64>> {
        inputs
            .iter()
            .map(|input| input.iter().map(|&scalar| self.number(scalar)).collect())
            .collect()
    }
}

impl Arithmetic for Tape {
    /// A step, its value and its adjoint.
    const OPERATION_BYTES: usize = size_of::<TapeStep>() + 2 * size_of::<f64>();

    #[inline]
    fn footprint(&self) -> usize {
        Self::OPERATION_BYTES * self.steps.len() + size_of_val(&self.terms[..]) + self.other_bytes
    }

    fn value(&self, symbol: Symbol) -> Option<f64> {
        Some(self.values[symbol.row as usize])
    }

    #[inline]
    fn allows_procedures(&self) -> bool {
        !self.is_oracle && self.diagnosis.is_none()
    }

    fn has_symbols(&self) -> bool {
        !self.values.is_empty()
    }

    fn apply(&mut self, _: Key, op: Op, operands: [Scalar; 3]) -> Scalar {
        let numbers = operands.map(|operand| self.number(operand));
        let value = op.eval(numbers);
        let constant = !(0..3).any(|index| op.differentiates(index) && operands[index].is_symbol());
        if let Some(diagnosis) = &mut self.diagnosis {
            let row = self.values.len();
            let results = if constant { row..row } else { row..row + 1 };
            diagnosis.note_use(operands.into_iter().zip(numbers), results);
            if op.gives_truth() {
                diagnosis.note_choice(if is_decision(op) { &operands[..2] } else { &[] });
                self.other_bytes += Diagnosis::ENTRY_BYTES;
            }
        }
        if !constant {
            return self.push(TapeStep::Apply(op, operands), value);
        }
        if self.keeps_decisions && is_decision(op) {
            self.push(TapeStep::Apply(op, operands), value);
        }
        value.into()
    }

    fn addends(&self, symbol: Symbol) -> Option<[Scalar; 2]> {
        if let TapeStep::Apply(Op::Add, [a, b, _]) = self.steps[symbol.row as usize] {
            Some([a, b])
        } else {
            None
        }
    }

    fn paired_operands(&self, symbols: [Symbol; 2]) -> Option<Vec<[Scalar; 2]>> {
        match symbols.map(|symbol| &self.steps[symbol.row as usize]) {
            [TapeStep::Apply(p, a), TapeStep::Apply(q, b)] if p == q => {
                Some((0..p.arity()).map(|i| [a[i], b[i]]).collect())
            }
            _ => None,
        }
    }

    fn routine(
        &mut self,
        _: Key,
        operation: &Operation,
        inputs: &[&[Scalar]],
    ) -> Outcome<Vec<Scalar>> {
        let inputs = inputs
            .iter()
            .map(|input| input.to_vec())
            .collect::<Vec<_>>();
        let first = self.steps.len();
        let numbers = self.numbers(&inputs);
        if let Some(diagnosis) = &mut self.diagnosis {
            let operands = inputs
                .iter()
                .flatten()
                .copied()
                .zip(numbers.iter().flatten().copied());
            diagnosis.note_use(operands, first..first + operation.routine().outputs());
            diagnosis.note_choice(&[]);
        }
        let (output, scratch) = operation.eval(&numbers)?;
        let symbols = self.given(&output);
        self.other_bytes +=
            size_of::<f64>() * (inputs.iter().map(Vec::len).sum::<usize>() + scratch.len());
        if let Some(step) = self.steps.get_mut(first) {
            *step = TapeStep::Routine(Box::new(TapedCall {
                operation: operation.clone(),
                inputs,
                scratch,
            }));
        }
        Ok(symbols)
    }

    fn fail_if(&mut self, _: Key, _: Scalar, _: &Fault) {
        unreachable!("a tape knows every condition")
    }

    fn add_term(&mut self, term: Scalar) -> Outcome<()> {
        let value = self.number(term);
        if !value.is_finite()
            && let Some(diagnosis) = &mut self.diagnosis
        {
            diagnosis.note_use([(term, value)], 0..0);
            return Err(diagnosis.blame_term(value));
        }
        self.total += value;
        self.terms
            .extend(Some(term).filter(|term| term.is_symbol()));
        Ok(())
    }

    fn target(&mut self, _: Key) -> Outcome<Scalar> {
        if !self.has_symbols() {
            return Ok(self.total.into());
        }
        // The sum so far replaces its terms, so that reading it again and again
        // stays linear.
        let terms = std::mem::take(&mut self.terms);
        let sum = terms.into_iter().fold(Scalar::ZERO, |sum, term| {
            self.push(
                TapeStep::Apply(Op::Add, [sum, term, Scalar::ZERO]),
                self.total,
            )
        });
        let total = self.push(
            TapeStep::Apply(Op::Add, [sum, Scalar::ZERO, Scalar::ZERO]),
            self.total,
        );
        self.terms.push(total);
        Ok(total)
    }

    fn print(&mut self, line: impl FnOnce(&Self) -> String) -> Outcome<()> {
        if self.diagnosis.is_none() && !self.keeps_decisions {
            print_text(&(line(self) + "\n"));
        }
        Ok(())
    }

    fn enter(&mut self, statement: Span) {
        if let Some(diagnosis) = &mut self.diagnosis {
            diagnosis.enter(self.values.len(), statement);
            self.other_bytes += Diagnosis::ENTRY_BYTES;
        }
    }

    fn note_not_finite(&mut self, call: impl FnOnce(&Self) -> String) {
        if self
            .diagnosis
            .as_ref()
            .is_some_and(|diagnosis| !diagnosis.has_not_finite_call())
        {
            let call = call(self);
            if let Some(diagnosis) = &mut self.diagnosis {
                diagnosis.note_not_finite(call);
            }
        }
    }
}

static PRINTER: std::sync::OnceLock<fn(&str)> = std::sync::OnceLock::new();

/// Writes whole lines where `print` does.
pub fn print_text(text: &str) {
    match PRINTER.get() {
        Some(print) => print(text),
        // A closed stream is no reason to stop a run.
        None => drop(std::io::stderr().write_all(text.as_bytes())),
    }
}

/// From now on `print` gives its lines to this function, and not to standard
/// error. Only the first call counts.
pub fn print_with(printer: fn(&str)) {
    PRINTER.get_or_init(|| printer);
}

/// From now on `print` writes to standard output, as in CmdStan.
pub fn print_to_stdout() {
    print_with(|text| drop(std::io::stdout().write_all(text.as_bytes())));
}
