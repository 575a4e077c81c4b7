//! What a tape keeps in order to say why a point has no density.

use ergode_lang::Span;
use rustc_hash::FxHashMap;

use super::{Tape, TapeStep};
use crate::fault::{Fault, Severity};
use crate::scalar::Op;
use crate::value::Scalar;
use ergode_jit::ir::Unary;

#[derive(Default)]
pub struct Diagnosis {
    /// Where on the tape each statement started.
    statements: Vec<(usize, Span)>,
    /// The running statement's first call with a result that is not finite, and
    /// the comparison that led to it.
    not_finite_call: Option<(String, Option<Comparison>)>,
    pub comparisons: Vec<Comparison>,
    /// The latest comparison, unless it was of another kind or a routine has
    /// run since.
    latest: Option<Comparison>,
    /// For each row that is NaN because an operand is, the row where that
    /// began.
    origins: FxHashMap<u32, u32>,
    /// The origin of the latest NaN that the running statement has used.
    pub nan: Option<u32>,
    /// The call that made a term of the log density not finite.
    pub call: Option<String>,
}

/// A comparison of a row with a finite number.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub statement: Span,
    pub row: u32,
    pub limit: f64,
}

impl Diagnosis {
    /// About how much memory a statement or an operation may add.
    pub(super) const ENTRY_BYTES: usize = size_of::<Comparison>();

    pub(super) fn enter(&mut self, row: usize, statement: Span) {
        self.statements.push((row, statement));
        self.not_finite_call = None;
        self.nan = None;
    }

    pub(super) fn note_not_finite(&mut self, call: String) {
        self.not_finite_call = Some((call, self.deciding()));
    }

    pub(super) fn has_not_finite_call(&self) -> bool {
        self.not_finite_call.is_some()
    }

    /// The latest comparison, if it was made by the running statement or by one
    /// around it.
    fn deciding(&self) -> Option<Comparison> {
        let (_, running) = self.statements.last()?;
        self.latest
            .filter(|comparison| comparison.statement.contains(*running))
    }

    /// The latest statement that holds a place.
    pub fn statement_at(&self, place: Span) -> Option<Span> {
        self.statements
            .iter()
            .rev()
            .map(|&(_, statement)| statement)
            .find(|statement| statement.contains(place))
    }

    /// Notes that some operands were used, with their values, to make any rows
    /// of `results`.
    pub(super) fn note_use(
        &mut self,
        operands: impl IntoIterator<Item = (Scalar, f64)>,
        results: std::ops::Range<usize>,
    ) {
        let mut nans = operands.into_iter().filter(|(_, value)| value.is_nan());
        if let Some(symbol) = nans.find_map(|(operand, _)| operand.symbol()) {
            let origin = self.origins.get(&symbol.row).copied().unwrap_or(symbol.row);
            self.nan = Some(origin);
            self.origins.extend(results.map(|row| (row as u32, origin)));
        }
    }

    /// Notes a choice on these operands, which is no comparison if there are
    /// not two.
    pub(super) fn note_choice(&mut self, operands: &[Scalar]) {
        let compared = |a: &Scalar, b: &Scalar| {
            let statement = self.statements.last()?.1;
            let limit = b.number().filter(|limit| limit.is_finite())?;
            Some(Comparison {
                statement,
                row: a.symbol()?.row,
                limit,
            })
        };
        self.latest = match operands {
            [a, b] => compared(a, b).or(compared(b, a)),
            _ => None,
        };
        self.comparisons.extend(self.latest);
    }

    pub(super) fn blame_term(&mut self, value: f64) -> Box<Fault> {
        let mut message = format!("this adds {value} to the log density");
        if let Some((call, comparison)) = self.not_finite_call.take() {
            message += &format!(": {call}");
            self.call = Some(call);
            // It is the cause, whichever statement made it.
            self.latest = comparison;
            self.statements
                .extend(comparison.map(|comparison| (usize::MAX, comparison.statement)));
        }
        Severity::Reject.fault(message)
    }

    pub(super) fn blame_gradient(&self, at: usize, part: f64, value: f64) -> Box<Fault> {
        let mut fault = Severity::Reject.fault(format!(
            "the derivative by a value of {value} is {part} here"
        ));
        fault.span = self
            .statements
            .iter()
            .rfind(|(start, _)| *start <= at)
            .map(|(_, span)| *span);
        fault
    }
}

impl Tape {
    pub fn diagnosis(&self) -> &Diagnosis {
        self.diagnosis
            .as_ref()
            .expect("the tape is one that explains")
    }

    /// After a fault, the comparison that brought it about. A logarithm or a
    /// root counts as one with zero.
    pub fn cause(&self) -> Option<Comparison> {
        let diagnosis = self.diagnosis();
        match diagnosis.nan.map(|row| &self.steps[row as usize]) {
            None => diagnosis.deciding(),
            Some(TapeStep::Apply(Op::LOG | Op::Pow | Op::Unary(Unary::Sqrt), [operand, ..])) => {
                let statement = diagnosis.statements.last()?.1;
                Some(Comparison {
                    statement,
                    row: operand.symbol()?.row,
                    limit: 0.0,
                })
            }
            Some(_) => None,
        }
    }

    /// The operand that puts a row on its side of a limit: the extreme of
    /// several, or a product's one negative factor.
    pub fn deciding_operand(&self, row: u32, limit: f64) -> Option<u32> {
        let TapeStep::Apply(op, [a, b, _]) = self.steps[row as usize] else {
            return None;
        };
        let decides = |&(own, other): &(Scalar, Scalar)| match op {
            Op::Min | Op::Max => self.number(own) == self.values[row as usize],
            Op::Multiply | Op::Divide => {
                limit == 0.0 && self.number(own) < 0.0 && self.number(other) > 0.0
            }
            _ => false,
        };
        Some([(a, b), (b, a)].into_iter().find(decides)?.0.symbol()?.row)
    }
}
