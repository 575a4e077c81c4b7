//! `print`. A trace keeps each line with its symbols, to be shown once machine
//! code has given them values.

use ergode_lang::{Message, Type};

use super::expression::Arguments;
use super::show::show_message;
use super::{Arithmetic, Key, Machine};
use crate::fault::{Outcome, Severity};
use crate::scalar::Op;
use crate::tape::{Tape, print_text};
use crate::value::{Scalar, Value};

/// With more, printing takes far longer than interpreting.
const MAX_LINES: usize = 100_000;

/// The lines that a trace would print, in order.
#[derive(Default)]
pub struct Prints {
    texts: Vec<String>,
    lines: Vec<Line>,
    /// What they need the values of.
    pub symbols: Vec<Scalar>,
}

struct Line {
    /// The first is the condition under which it is printed.
    parts: Arguments,
    types: Vec<Type>,
    /// Where its symbols start among them all.
    first: usize,
}

impl Prints {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Prints them, given the value of each symbol by its number.
    #[cold]
    pub fn print(&self, number: impl Fn(usize) -> f64) {
        let mut text = String::new();
        let texts: Vec<_> = self.texts.iter().map(String::as_str).collect();
        for line in &self.lines {
            let mut numbers = (line.first..).map(&number);
            let mut parts = line.parts.iter().map(|it| it.with_numbers(&mut numbers));
            if parts.next() != Some(Value::Scalar(Scalar::ZERO)) {
                let parts: Arguments = parts.collect();
                text += &show_message(&Tape::default(), &texts, &line.types, &parts);
                text.push('\n');
            }
        }
        // Even an empty write takes the stream's lock, which a forked child may
        // never get.
        if !text.is_empty() {
            print_text(&text);
        }
    }
}

impl<'p, A: Arithmetic> Machine<'p, A> {
    pub(super) fn print(&mut self, key: Key, message: &'p Message) -> Outcome<()> {
        let mut parts = self.eval_parts(message)?;
        let Some(prints) = &mut self.prints else {
            let texts = &self.texts;
            let line = |arithmetic: &A| show_message(arithmetic, texts, &message.types, &parts);
            return self.arithmetic.print(line);
        };
        if prints.lines.len() == MAX_LINES {
            let message = format!("one evaluation prints over {MAX_LINES} lines");
            return Err(Severity::Untraceable.fault(message));
        }
        let first = prints.symbols.len();
        parts.insert(0, Value::Scalar(self.branches.guard));
        for (number, part) in parts.iter().enumerate() {
            // Showing a value must not give it an adjoint.
            let freeze = |symbol| {
                let operands = [symbol, Scalar::ZERO, Scalar::ZERO];
                self.arithmetic
                    .apply(key.part(number), Op::Freeze, operands)
            };
            prints.symbols.extend(part.symbols().map(freeze));
        }
        let new = self.texts[prints.texts.len()..].iter();
        prints.texts.extend(new.map(|&text| text.to_owned()));
        prints.lines.push(Line {
            parts,
            types: message.types.clone(),
            first,
        });
        Ok(())
    }

    /// A trace that fails or never ends shows none of its lines, just when they
    /// are most wanted. So it gives way to the interpreter, which does.
    #[cold]
    pub fn require_nothing_to_print(&self) -> Outcome<()> {
        if self.prints.as_ref().is_none_or(Prints::is_empty) {
            return Ok(());
        }
        Err(Severity::Untraceable.fault("the program prints, and then fails or loops for long"))
    }
}
