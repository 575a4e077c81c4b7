//! Reads one chain of Stan CSV, as ergode, CmdStan and RStan write it.
//!
//! A first pass finds where each row lies. Then each block of columns is read from where the last one ended
//! in every row, so even a file far larger than memory is parsed only once.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::columns::{Columns, transposed};
use crate::head::Settings;
use crate::twins::twins;
use crate::{Error, Header};

/// No double needs more bytes than this, so it is a safe first guess of how much of a row to read.
const FIELD_BYTES: u64 = 26;

/// Which rows of a file to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rows {
    Draws,
    /// Those of a run that made so many, whatever the file says.
    Made(u64),
    /// The draws that a line break follows, as a run that did not finish may have cut the last one short.
    Ended,
    /// Those of a saved warm-up too.
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct CsvChain {
    path: PathBuf,
    names: Arc<[String]>,
    /// The bytes of each draw that are still to be read.
    rows: Vec<Range<u64>>,
    /// The first column still to be read.
    column: usize,
}

/// A column's part of the latest row.
#[derive(Clone, Default)]
struct Field {
    value: f64,
    /// Where its text and its separator lie.
    bytes: Range<usize>,
    /// An earlier one that is likely to have the same text.
    twin: Option<usize>,
}

impl CsvChain {
    pub fn open(path: &Path, wanted: Rows) -> Result<(Header, CsvChain), Error> {
        let lines = Lines::scan(path).map_err(Error::reading(path))?;
        let columns = column_names(&lines.names).map_err(|problem| Error::about(path, problem))?;
        let settings = Settings(lines.settings.iter().map(|(key, value)| (&key[..], &value[..])).collect());
        let header = settings.header(columns);
        // CmdStan makes no warm-up for fixed parameters, whatever its settings say.
        let saved_warmup =
            settings.flag("save_warmup") && header.columns.iter().any(|name| name == "stepsize__");
        let warmup = settings.thinned(&["num_warmup", "warmup"]).filter(|_| saved_warmup).unwrap_or(0);
        let mut rows = lines.rows;
        if wanted != Rows::All {
            rows.drain(..lines.adapted_after.unwrap_or(warmup as usize).min(rows.len()));
        }
        // A last line with no end may stop in the middle of a number, unless it is the last that was planned.
        let planned = if let Rows::Made(draws) = wanted { Some(draws) } else { header.draws };
        let is_last = wanted != Rows::Ended && planned.is_none_or(|draws| draws <= rows.len() as u64);
        if lines.unended_fields.is_some_and(|fields| fields < header.columns.len() || !is_last) {
            rows.pop();
        }
        let names = header.columns.as_slice().into();
        Ok((header, CsvChain { path: path.into(), names, rows, column: 0 }))
    }

    /// From the start of the first row to the end of the last, before any is read.
    pub fn bytes(&self) -> Range<u64> {
        self.rows.first().zip(self.rows.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    pub fn last_row(mut self) -> Result<Vec<f64>, Error> {
        self.rows.drain(..self.rows.len().saturating_sub(1));
        self.next(self.names.len())
    }

    fn complain(&self, offset: u64, problem: String) -> Error {
        let before =
            File::open(&self.path).map(|file| BufReader::new(file.take(offset + 1)).split(b'\n').count());
        Error::about(&self.path, format_args!("line {}: {problem}", before.unwrap_or(0)))
    }

    /// Parses the next `fields`, and returns the number of bytes used, separators included.
    fn parse(&self, text: &[u8], fields: &mut [Field]) -> Result<usize, String> {
        let (names, mut used, mut column) = (&self.names, 0, self.column);
        for index in 0..fields.len() {
            let Some(rest) = text.get(used..).filter(|rest| !rest.is_empty()) else {
                return Err(format!("the row has {column} values, but the header has {}", names.len()));
            };
            let twin = fields[index].twin.map(|twin| &fields[twin]);
            let (value, length) = match twin.filter(|twin| rest.starts_with(&text[twin.bytes.clone()])) {
                Some(twin) => (twin.value, twin.bytes.len() - 1),
                None => first_number(rest).map_err(|field| {
                    let field: String = String::from_utf8_lossy(field).trim().chars().take(40).collect();
                    format!("`{}` is {field:?}, which is not a number", names[column].escape_debug())
                })?,
            };
            (fields[index].value, fields[index].bytes) = (value, used..used + length + 1);
            (used, column) = (used + length + 1, column + 1);
        }
        let is_filled = |&byte: &u8| byte != b',' && !byte.is_ascii_whitespace();
        if column == names.len() && text.iter().skip(used).any(is_filled) {
            return Err(format!("the row has more values than the header's {}", names.len()));
        }
        Ok(used.min(text.len()))
    }
}

impl Columns for CsvChain {
    fn draws(&self) -> usize {
        self.rows.len()
    }

    fn is_by_rows(&self) -> bool {
        true
    }

    fn next(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        let (draws, last) = (self.rows.len(), self.column + count == self.names.len());
        let mut file = BufReader::new(File::open(&self.path).map_err(Error::reading(&self.path))?);
        let (mut values, mut text, mut position) = (Vec::with_capacity(count * draws), Vec::new(), 0);
        let mut fields = vec![Field::default(); count];
        for draw in 0..draws {
            let Range { start, end } = self.rows[draw];
            let guess = if last { end - start } else { (end - start).min(count as u64 * FIELD_BYTES) };
            let mut read = || {
                file.seek_relative(start as i64 - position as i64)?;
                text.resize(guess as usize, 0);
                file.read_exact(&mut text)?;
                if guess < end - start && commas(&text) < count {
                    file.by_ref().take(end - start - guess).read_to_end(&mut text)?;
                }
                Ok(start + text.len() as u64)
            };
            position = read().map_err(Error::reading(&self.path))?;
            let used = self.parse(&text, &mut fields);
            self.rows[draw].start +=
                used.map_err(|problem| self.complain(start.min(end - 1), problem))? as u64;
            values.extend(fields.iter().map(|field| field.value));
            if draw == 0 {
                for (index, twin) in twins(&values).into_iter().enumerate() {
                    // Short numbers are as quickly read again.
                    fields[index].twin = (twin < index && fields[twin].bytes.len() > 8).then_some(twin);
                }
            }
        }
        self.column += count;
        Ok(transposed(&values, count, 0..count))
    }
}

/// The lines of a file, sorted by kind.
#[derive(Default)]
struct Lines {
    settings: HashMap<String, String>,
    names: String,
    rows: Vec<Range<u64>>,
    /// How many rows came before the comment that ends warm-up.
    adapted_after: Option<usize>,
    /// How many fields the last row has, if no line break follows it.
    unended_fields: Option<usize>,
}

impl Lines {
    fn scan(path: &Path) -> io::Result<Lines> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (mut lines, mut line, mut offset) = (Lines::default(), Vec::new(), 0);
        while file.read_until(b'\n', &mut line)? > 0 {
            let bytes = offset..offset + line.len() as u64;
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            // A spreadsheet's `#N/A` or `#DIV/0!` at the start of a row must not hide the row.
            let failed_cell =
                !lines.names.is_empty() && matches!(text, [b'#', b'A'..=b'Z', b'/' | b'A'..=b'Z', ..]);
            if let [b'#', comment @ ..] | [b'"', b'#', comment @ ..] = text
                && !failed_cell
                && !(lines.names.is_empty() && comment.contains(&b'\r'))
            {
                lines.comment(String::from_utf8_lossy(comment).trim());
            } else if text.iter().all(|&byte| byte == b',') {
                // Blank, or as a spreadsheet saves a blank.
            } else if lines.names.is_empty() {
                lines.names = String::from_utf8_lossy(text).into_owned();
            } else {
                lines.unended_fields = (!line.ends_with(b"\n")).then(|| commas(text) + 1);
                lines.rows.push(bytes.clone());
            }
            offset = bytes.end;
            line.clear();
        }
        Ok(lines)
    }

    fn comment(&mut self, comment: &str) {
        if comment.to_ascii_lowercase().starts_with("adaptation terminated") {
            self.adapted_after = Some(self.rows.len());
        } else if let Some((key, value)) = comment.split_once('=') {
            // CmdStan follows a value with "(Default)".
            let value = value.trim_start().split([' ', ',']).next().unwrap_or_default();
            self.settings.entry(key.trim().to_ascii_lowercase()).or_insert(value.into());
        }
    }
}

/// Splits the header, whose names R and pandas may have quoted.
fn column_names(line: &str) -> Result<Vec<String>, &'static str> {
    let mut quoted = false;
    let separates = |c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    };
    let fields = line.trim_end_matches(',').split(separates);
    let names: Vec<String> = fields.map(|name| spelt(name.trim().trim_matches('"'))).collect();
    if line.starts_with("PAR1") {
        Err("this is Parquet, so its name must end in .parquet")
    } else if line.contains('\0') {
        Err("not Stan CSV, or saved as UTF-16; it must be UTF-8 text")
    } else if line.contains('\r') {
        Err("its lines end in CR alone; save it with LF or CRLF")
    } else if line.is_empty() || names.iter().all(|name| number(name.as_bytes()).is_some()) {
        Err("not Stan CSV: there is no line of column names")
    } else if line.contains([';', '\t', '|']) && names.len() == 1 {
        Err("not Stan CSV: its columns must be separated by commas")
    } else if names.iter().any(String::is_empty) {
        Err("a column has no name; if it numbers the rows, save the file without it")
    } else if let [first, second, ..] = &names[..]
        && [first, second].map(|name| name.to_ascii_lowercase().replace(['_', ' ', '.', '-'], ""))
            == ["lp", "acceptstat"]
        && [first, second] != ["lp__", "accept_stat__"]
    {
        Err(
            "the sampler's columns have been renamed, which would hide divergences; they must start `lp__,accept_stat__`",
        )
    } else {
        Ok(names)
    }
}

/// Only the sampler's names end in two underscores, so their letter case can be put right.
fn spelt(name: &str) -> String {
    if name.ends_with("__") { name.to_ascii_lowercase() } else { name.into() }
}

fn commas(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b',').count()
}

/// The value and length of the first field, or the field if it is no number.
#[inline]
fn first_number(text: &[u8]) -> Result<(f64, usize), &[u8]> {
    match text {
        [digit @ b'0'..=b'9', b',', ..] => return Ok((f64::from(digit - b'0'), 1)),
        _ => {
            if let Ok((value, length)) = fast_float2::parse_partial(text)
                && text.get(length) == Some(&b',')
            {
                return Ok((value, length));
            }
        }
    }
    let field = text.split(|&byte| byte == b',').next().unwrap_or_default();
    Ok((number(field).ok_or(field)?, field.len()))
}

fn number(field: &[u8]) -> Option<f64> {
    let field = str::from_utf8(field).ok()?;
    field.parse().ok().or_else(|| match field.trim().trim_matches('"') {
        "NA" => Some(f64::NAN),
        bare => bare.parse().ok(),
    })
}

#[test]
fn blocks_of_any_width_read_the_same_values() {
    let path = std::env::temp_dir().join(format!("ergode-blocks-{}.csv", std::process::id()));
    let long = format!("2.{}", "0".repeat(100));
    std::fs::write(&path, format!("a,b,c,d\r\n1,{long},3,4\r\n# between\r\n5,6,7,8")).unwrap();
    for counts in [&[4][..], &[1, 1, 1, 1], &[2, 2], &[1, 3]] {
        let (_, mut chain) = CsvChain::open(&path, Rows::Draws).unwrap();
        let values: Vec<f64> = counts.iter().flat_map(|&count| chain.next(count).unwrap()).collect();
        assert_eq!(values, [1.0, 5.0, 2.0, 6.0, 3.0, 7.0, 4.0, 8.0]);
    }
    std::fs::remove_file(path).unwrap();
}
