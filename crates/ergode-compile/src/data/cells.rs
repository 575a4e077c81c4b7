//! What a column of cells holds: numbers, or else labels.
//!
//! A column that could be read in two ways is refused, since a number that was
//! taken for a label, or a thousand that was taken for one, would go unnoticed.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::{Array, Flaw, NO_MISSING_VALUES};

/// How spreadsheets, R, pandas, Stata and databases write a missing value.
const MISSING: [&str; 4] = ["NA", "#N/A", ".", "<NA>"];
const MISSING_IN_ANY_CASE: [&str; 3] = ["NaN", "NULL", "N/A"];

/// What the cells of a whole table show about its numbers.
#[derive(Clone, Copy, Default)]
pub struct Notation {
    /// Whether a cell has a comma, or a point, that can only mark decimals.
    pub has_decimal_comma: bool,
    pub has_decimal_point: bool,
    /// Whether its delimiter is that of countries which write decimal commas.
    pub has_semicolons: bool,
}

enum Cell<'a> {
    Number(f64),
    Label(&'a str),
}

impl Notation {
    pub fn learn(&mut self, cell: &[u8]) {
        let text = str::from_utf8(cell).unwrap_or_default().trim();
        for (mark, is_seen) in [
            (',', &mut self.has_decimal_comma),
            ('.', &mut self.has_decimal_point),
        ] {
            *is_seen = *is_seen
                || (text.contains(mark) && !may_be_thousands(text, mark) && number(text).is_some());
        }
    }

    /// An error completes a sentence about the cell.
    fn read(self, cell: &[u8]) -> Result<Cell<'_>, String> {
        let Ok(text) = str::from_utf8(cell).map(str::trim) else {
            return Err("is not UTF-8 text; save the table as UTF-8".into());
        };
        let is_one_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        let doubts_comma = !self.has_decimal_comma || self.has_decimal_point;
        let doubts_point =
            (self.has_decimal_comma || self.has_semicolons) && !self.has_decimal_point;
        if text.is_empty() {
            Err(format!("is empty; {NO_MISSING_VALUES}"))
        } else if MISSING.contains(&text) || is_one_of(&MISSING_IN_ANY_CASE) {
            Err(format!("is {text}; {NO_MISSING_VALUES}"))
        } else if is_one_of(&["true", "false"]) {
            Ok(Cell::Number(is_one_of(&["true"]).into()))
        } else if (doubts_comma && may_be_thousands(text, ','))
            || (doubts_point && may_be_thousands(text, '.'))
        {
            Err(format!(
                "is {text}, which may have decimals or thousands; save the table with commas \
                 between its columns, a point before decimals, and no mark between thousands"
            ))
        } else if let Some(number) = number(text) {
            Ok(Cell::Number(number))
        } else if is_formatted_number(text) {
            Err(format!(
                "is {}; write it as a plain number, with no unit and no mark between thousands",
                quoted(text)
            ))
        } else {
            Ok(Cell::Label(text))
        }
    }

    /// A column's values. Labels get codes in their sorted order. `place` says
    /// where a row is, such as "line 3 of a.csv".
    pub fn column<'a>(
        self,
        cells: impl Iterator<Item = &'a [u8]>,
        place: impl Fn(usize) -> String,
    ) -> Result<Array, Flaw> {
        let flaw = |row: usize, complaint: String| Flaw {
            index: vec![row],
            complaint: format!("({}) {complaint}", place(row)),
        };
        let mut numbers = Vec::new();
        let mut labels = Vec::new();
        let mut first_label = None;
        for (row, cell) in cells.enumerate() {
            match self.read(cell).map_err(|complaint| flaw(row, complaint))? {
                Cell::Number(number) => numbers.push(number),
                Cell::Label(label) => {
                    first_label.get_or_insert(row);
                    labels.push(label);
                }
            }
            if let Some(row) = first_label.filter(|_| !numbers.is_empty()) {
                let complaint = format!(
                    "is {}, but the column also has numbers; make them all numbers, or all words",
                    quoted(labels[0])
                );
                return Err(flaw(row, complaint));
            }
        }
        if labels.is_empty() {
            return Array::new(vec![numbers.len()], numbers);
        }
        let sorted: BTreeSet<&str> = labels.iter().copied().collect();
        let sorted = Vec::from_iter(sorted);
        if let Some([first, second]) = look_alikes(&sorted) {
            let row = labels
                .iter()
                .position(|&label| label == second)
                .unwrap_or(0);
            let complaint = format!(
                "is {}, but another row has {}; spell them alike, or if they do differ, give the column as numbers",
                quoted(second),
                quoted(first)
            );
            return Err(flaw(row, complaint));
        }
        let code = |label| sorted.partition_point(|other| other <= label) as f64;
        Ok(Array {
            dims: vec![labels.len()],
            values: labels.iter().map(code).collect(),
            labels: sorted.iter().map(|&label| label.into()).collect(),
        })
    }
}

/// Two labels that differ only in letter case, spaces, a last full stop, or how
/// their letters are encoded. Short ones such as the genotypes Aa and aa may.
fn look_alikes<'a>(labels: &[&'a str]) -> Option<[&'a str; 2]> {
    let mut seen = FxHashMap::default();
    let mut long = labels.iter().filter(|label| label.chars().count() > 2);
    long.find_map(|&label| {
        let letters = label.trim_end_matches('.').nfkc();
        let letters = letters.filter(|it| !it.is_whitespace() && !it.is_control());
        let folded = String::from_iter(letters.flat_map(char::to_lowercase));
        Some([seen.insert(folded, label)?, label])
    })
}

/// With either mark before its decimals.
fn number(text: &str) -> Option<f64> {
    let respelt = || text.replacen(',', ".", 1).replace('−', "-").parse().ok();
    text.parse().ok().or_else(respelt)
}

/// As 1,234 may be.
fn may_be_thousands(text: &str, mark: char) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let Some((whole, rest)) = text.trim_start_matches(['+', '-', '−']).split_once(mark) else {
        return false;
    };
    (1..=3).contains(&whole.len())
        && rest.len() == 3
        && !whole.starts_with('0')
        && digits(whole)
        && digits(rest)
}

/// Such as 12%, $1,200, (3.5) or 1 000.
fn is_formatted_number(text: &str) -> bool {
    let is_decoration = |it: char| it.is_whitespace() || "$€£¥%()'’\"=+".contains(it);
    let core = text.trim_matches(|it| is_decoration(it) || "-−".contains(it));
    let is_digit = |it: char| it.is_ascii_digit();
    let is_mark = |it: char| it.is_whitespace() || ".,'’_".contains(it);
    // Dates such as 1.2.2024 are labels.
    let groups = || core.split(is_mark);
    let mut inner = groups().skip(1).take(groups().count().saturating_sub(2));
    core.contains(is_digit)
        && core.chars().all(|it| is_digit(it) || is_mark(it))
        && inner.all(|group| group.len() == 3)
}

pub fn quoted(text: &str) -> String {
    format!("{:?}", String::from_iter(text.chars().take(40)))
}
