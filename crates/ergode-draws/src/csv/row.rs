//! Turns a row of numbers into a line of text.

use crate::duplicates::originals;

/// Numbers are spelt this many at a time, and then copied. Copying digits that
/// were just stored would stall.
const BATCH: usize = 16;

/// What the rows of one chain have in common.
#[derive(Debug, Default)]
pub(crate) struct RowText {
    originals: Vec<usize>,
    /// Where each field of the current row starts.
    starts: Vec<usize>,
}

enum FieldText<'a> {
    Whole(i32),
    SameAs(usize),
    Digits(&'a str),
}

impl RowText {
    /// Adds a line, with the fewest digits that read back as the same doubles.
    pub fn push(&mut self, text: &mut Vec<u8>, row: &[f64]) {
        if self.originals.len() != row.len() {
            self.originals = originals(row);
            self.starts = vec![0; row.len() + 1];
        }
        self.starts[0] = text.len();
        for first in (0..row.len()).step_by(BATCH) {
            let columns = first..row.len().min(first + BATCH);
            let mut buffers = [(); BATCH].map(|()| zmij::Buffer::new());
            let mut fields = [const { FieldText::Whole(0) }; BATCH];
            for ((column, buffer), field) in columns.clone().zip(&mut buffers).zip(&mut fields) {
                let value = row[column];
                let original = self.originals[column];
                *field = match value as i32 {
                    whole if f64::from(whole).to_bits() == value.to_bits() => {
                        FieldText::Whole(whole)
                    }
                    _ if original < column && row[original].to_bits() == value.to_bits() => {
                        FieldText::SameAs(original)
                    }
                    _ => FieldText::Digits(if value.is_nan() {
                        "nan"
                    } else {
                        buffer.format(value)
                    }),
                };
            }
            for (column, field) in columns.zip(&fields) {
                match *field {
                    FieldText::Whole(digit @ 0..10) => text.push(b'0' + digit as u8),
                    FieldText::Whole(whole) => {
                        text.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes())
                    }
                    FieldText::SameAs(original) => text
                        .extend_from_within(self.starts[original]..self.starts[original + 1] - 1),
                    FieldText::Digits(digits) => text.extend_from_slice(digits.as_bytes()),
                }
                text.push(b',');
                self.starts[column + 1] = text.len();
            }
        }
        if let Some(last) = text.last_mut() {
            *last = b'\n';
        }
    }
}
