//! A CSV file as CmdStan writes it, with comments among the rows and a chosen
//! number of digits.

use ergode_draws::CsvWriter;

use super::Outcome;
use crate::Problem;

/// A number of significant digits.
#[derive(Clone, Copy)]
pub(super) struct Digits(pub i32);

impl Digits {
    /// The double whose shortest spelling has no more digits. Ints keep all of
    /// theirs.
    #[inline]
    pub fn round(self, value: f64) -> f64 {
        const POWERS: [f64; 23] = {
            let mut powers = [1.0; 23];
            let mut index = 1;
            while index < powers.len() {
                powers[index] = 10.0 * powers[index - 1];
                index += 1;
            }
            powers
        };
        if self.0 > 16 || !value.is_finite() || f64::from(value as i32) == value {
            return value;
        }
        // These powers are exact, so scaling agrees with the text, which takes
        // several times as long.
        let shift = self.0 - 1 - value.abs().log10().floor() as i32;
        match usize::try_from(shift)
            .ok()
            .filter(|_| self.0 <= 12)
            .and_then(|shift| POWERS.get(shift))
        {
            Some(power) => (value * power).round_ties_even() / power,
            None => format!("{value:.*e}", self.0 as usize - 1)
                .parse()
                .unwrap_or(value),
        }
    }

    pub fn text(self, value: f64) -> String {
        format!("{:?}", self.round(value))
            .trim_end_matches(".0")
            .to_lowercase()
    }
}

pub(super) struct OutputFile {
    file: CsvWriter,
    pub digits: Digits,
    row: Vec<f64>,
}

impl OutputFile {
    pub fn create(path: &str, digits: Digits) -> Outcome<OutputFile> {
        Ok(OutputFile {
            file: CsvWriter::replace(path.into())?,
            digits,
            row: Vec::new(),
        })
    }

    pub fn comment(&mut self, lines: &str) {
        for line in lines.split('\n') {
            self.file.write_text(&format!("# {line}\n"));
        }
    }

    pub fn sampler_comments(&mut self, notes: &[String], problems: &[Problem]) {
        self.file
            .write_text(&ergode_draws::sampler_comments(notes, problems));
    }

    pub fn header(&mut self, columns: &[String]) {
        self.file.write_text(&(columns.join(",") + "\n"));
    }

    /// The method's own columns, and then the model's.
    pub fn row(&mut self, own: impl IntoIterator<Item = f64>, values: &[f64]) -> Outcome {
        self.row.clear();
        self.row.extend(
            own.into_iter()
                .chain(values.iter().copied())
                .map(|value| self.digits.round(value)),
        );
        Ok(self.file.write_row(&self.row)?)
    }

    pub fn finish(&mut self) -> Outcome {
        Ok(self.file.finish()?)
    }
}

#[test]
fn rounding_agrees_with_formatting() {
    for (digits, power) in (1..=18).flat_map(|digits| (-40..40).map(move |power| (digits, power))) {
        let value = -std::f64::consts::E * 7.3_f64.powi(power);
        let expected: f64 = format!("{value:.*e}", digits as usize - 1).parse().unwrap();
        assert_eq!(
            Digits(digits).round(value),
            expected,
            "{value} to {digits} digits"
        );
    }
    assert_eq!(
        [123456789.0, 0.123456, f64::NAN].map(|value| Digits(2).text(value)),
        ["123456789", "0.12", "nan"]
    );
}
