//! The tables in which checks print their results.

use std::fmt;

/// Writes rows under their titles, and then an empty line. The first column is
/// aligned on the left, and the others on the right.
pub fn table<const WIDTH: usize>(
    f: &mut fmt::Formatter,
    titles: [&str; WIDTH],
    rows: impl IntoIterator<Item = [String; WIDTH]>,
) -> fmt::Result {
    /// A longer cell can't line up anyway.
    const WIDEST: usize = 60;
    let lines = Vec::from_iter([titles.map(String::from)].into_iter().chain(rows));
    let widest = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: [usize; WIDTH] =
        std::array::from_fn(|column| widest(column).unwrap_or(0).min(WIDEST));
    for line in &lines {
        let mut text = format!("{:1$}", line[0], widths[0]);
        for (cell, width) in line.iter().zip(widths).skip(1) {
            text += &format!("  {cell:>width$}");
        }
        writeln!(f, "{}", text.trim_end().replace(char::is_control, "?"))?;
    }
    writeln!(f)
}

/// The rows to print: all if they are few or `{:#}` asks for them, and otherwise those
/// of most `interest`, after a line which says that they are `which`.
pub fn selection<'a, T>(
    f: &mut fmt::Formatter,
    rows: &'a [T],
    interest: fn(&T) -> f64,
    which: &str,
) -> Result<Vec<&'a T>, fmt::Error> {
    const SHOWN: usize = 24;
    let mut shown = Vec::from_iter(rows);
    if !f.alternate() && rows.len() > SHOWN {
        shown.sort_by(|a, b| interest(b).total_cmp(&interest(a)));
        shown.truncate(SHOWN);
        let count = rows.len();
        writeln!(f, "These {SHOWN} of {count} {which}. `--all` lists each.")?;
    }
    Ok(shown)
}

/// To four significant digits, or to the last whole one.
pub fn short(value: f64) -> String {
    match value.abs().log10().floor() {
        _ if value == 0.0 || !value.is_finite() => value.to_string(),
        magnitude @ -4.0..9.0 => format!("{value:.0$}", (3.0 - magnitude).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}
