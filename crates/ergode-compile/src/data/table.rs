//! Reads CSV and TSV, in which each column is a variable.

use csv::{ByteRecord, ReaderBuilder};

use super::cells::Notation;
use super::{Data, DataError};

/// Of two that fit equally well, the later is taken.
const DELIMITERS: [u8; 4] = *b",|;\t";

/// So many rows show which delimiter a file has.
const SAMPLE_ROWS: usize = 20;

/// What a spreadsheet's last row is called if it adds up the others.
const TOTALS: [&str; 4] = ["total", "totals", "sum", "grand total"];

/// A line that has something in it, or several if a cell has line breaks.
struct Row {
    line: usize,
    cells: ByteRecord,
}

impl Row {
    /// Without the empty cells at its end.
    fn width(&self) -> usize {
        let is_filled = |&column: &usize| !self.cell(column).trim_ascii().is_empty();
        (0..self.cells.len())
            .rfind(is_filled)
            .map_or(0, |last| last + 1)
    }

    fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).unwrap_or_default()
    }
}

/// `file` is its name, for messages about cells.
pub fn read(text: &[u8], file: &str) -> Result<Data, DataError> {
    let delimiter = delimiter(text);
    let all = Vec::from_iter(rows(text, delimiter));
    // Titles and notes above the table have one cell.
    let is_wide = |row: &Row| row.width() > 1;
    let header = all.iter().position(is_wide).unwrap_or(0);
    let Some((header, rows)) = all[header..].split_first() else {
        return Err(DataError("the file is empty".into()));
    };
    if rows.is_empty() {
        return Err(DataError("the table has no rows under its names".into()));
    }
    check_shape(header, rows)?;
    let mut notation = Notation {
        has_semicolons: delimiter == b';',
        ..Notation::default()
    };
    for cell in rows.iter().flat_map(|row| &row.cells) {
        notation.learn(cell);
    }
    let mut data = Data::default();
    for column in 0..header.width() {
        let name = String::from_utf8_lossy(header.cell(column));
        let cells = rows.iter().map(|row| row.cell(column));
        let place =
            |row: usize| format!("line {}, column {} of {file}", rows[row].line, column + 1);
        data.define(name.trim().into(), notation.column(cells, place));
    }
    Ok(data)
}

/// All but the blank ones, and the comments above the first.
fn rows(text: &[u8], delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true);
    let mut line = 1;
    let mut counted = 0;
    // Bytes in memory, read flexibly, have no errors.
    let records = builder.from_reader(text).into_byte_records().flatten();
    let rows = records.map(move |cells| {
        let start = cells.position().map_or(0, |place| place.byte() as usize);
        let start = start
            + text[start..]
                .iter()
                .take_while(|byte| b"\r\n".contains(byte))
                .count();
        let ends_line = |&at: &usize| {
            text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))
        };
        line += (counted..start).filter(ends_line).count();
        counted = start;
        Row { line, cells }
    });
    // In a table of one column, an empty cell is a missing value.
    let rows =
        rows.filter(|row| row.width() > 0 || (row.cells.len() == 1 && row.cell(0).is_empty()));
    let is_remark = |row: &Row| {
        let first = row.cell(0);
        first.starts_with(b"sep=") || (first.starts_with(b"#") && first.trim_ascii() != b"#")
    };
    rows.skip_while(is_remark)
}

/// The one that gives the most rows as many cells as the first that it divides.
fn delimiter(text: &[u8]) -> u8 {
    let score = |&delimiter: &u8| {
        let lengths = rows(text, delimiter)
            .take(SAMPLE_ROWS)
            .map(|row| row.cells.len());
        let lengths = Vec::from_iter(lengths.skip_while(|&len| len < 2));
        lengths.iter().filter(|&&len| len == lengths[0]).count()
    };
    // A single column of decimal commas is divided by none.
    let is_one_column = |&delimiter: &u8| {
        let first = rows(text, delimiter).find(|row| row.width() > 1);
        first.is_none_or(|row| {
            row.cell(0)
                .trim_ascii()
                .iter()
                .all(|byte| b"+-0123456789".contains(byte))
                && !row.cell(0).is_empty()
        })
    };
    let candidates = DELIMITERS.into_iter().filter(|it| !is_one_column(it));
    candidates.max_by_key(score).unwrap_or(b'\t')
}

fn check_shape(header: &Row, rows: &[Row]) -> Result<(), DataError> {
    let refuse =
        |row: &Row, problem: String| Err(DataError(format!("line {}: {problem}", row.line)));
    let width = header.width();
    let name = String::from_utf8_lossy(header.cell(0));
    if name
        .trim_start()
        .starts_with(|it: char| it.is_ascii_digit() || it == '-')
        && width == 1
    {
        return refuse(
            header,
            "the first row must have the names of the columns".into(),
        );
    }
    if let Some(row) = rows.iter().find(|row| row.width() > width) {
        let problem = format!(
            "it has {} cells, but line {} names only {width}; give every column a name, and put \
             quotes around any cell that has the delimiter in it",
            row.width(),
            header.line
        );
        return refuse(row, problem);
    }
    let mut pairs = std::iter::once(header).chain(rows).zip(rows);
    if width == 1
        && let Some((_, row)) = pairs.find(|(above, row)| row.line > above.line + 1)
    {
        let problem = "the line above is blank, which in a table of one column is a missing value; fill it or remove it";
        return refuse(row, problem.into());
    }
    let is_total = |row: &&Row| {
        let first = String::from_utf8_lossy(row.cell(0))
            .trim()
            .trim_end_matches(':')
            .to_lowercase();
        TOTALS.contains(&first.as_str())
    };
    let is_only_one = rows.iter().filter(is_total).count() == 1;
    match rows.last().filter(is_total) {
        Some(row) if is_only_one => {
            refuse(row, "this row seems to add up the others; remove it".into())
        }
        _ => Ok(()),
    }
}
