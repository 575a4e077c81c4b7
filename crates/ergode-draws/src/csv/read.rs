//! Reads Stan CSV, as ergode, CmdStan and RStan write it.
//!
//! A first pass finds where each row lies. Then each block of columns is read
//! from where the last one ended in every row, so even a file far larger than
//! memory is parsed only once.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::input::Rereadable;
use super::{comments, names};
use crate::columns::{BLOCK_VALUES, Columns, transposed};
use crate::duplicates::originals;
use crate::preamble::FileSettings;
use crate::table::{DrawTable, Grouping};
use crate::{Error, Header};

/// No double needs more bytes than this, so it is a safe first guess of how
/// much of a row to read.
const FIELD_BYTES: u64 = 26;
const BUFFER_BYTES: usize = 1 << 13;

/// Which rows of a file to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WantedRows {
    Draws,
    /// Those of a run that made so many, whatever the file says.
    Made(u64),
    /// The draws that a line break follows, as a run that did not finish may
    /// have cut the last one short.
    Ended,
    /// Those of a saved warm-up too.
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct CsvChain {
    input: Rereadable,
    /// The line of names, which is split only for a message, since a wide fit
    /// has many.
    names: Arc<[u8]>,
    width: usize,
    /// The places among those of the columns that hold draws.
    kept: Arc<[usize]>,
    /// The bytes of each draw that are still to be read.
    rows: Vec<Range<u64>>,
    /// The first column still to be read.
    column: usize,
}

/// A column's part of the latest row.
#[derive(Clone, Default)]
struct ParsedField {
    value: f64,
    /// Where its text and its separator lie.
    bytes: Range<usize>,
    /// An earlier one that is likely to have the same text.
    original: Option<usize>,
}

impl CsvChain {
    /// There is at least one chain.
    pub fn open(path: &Path, wanted: WantedRows) -> Result<(Header, Vec<CsvChain>), Error> {
        let input = Rereadable::open(path).map_err(Error::reading(path))?;
        let lines = Lines::scan(&input).map_err(Error::reading(path))?;
        let columns = names::parse(&lines.names).map_err(|problem| Error::about(path, problem))?;
        if lines.repeats_names {
            let problem = "its line of column names comes again, as when files are joined; give each chain's own file";
            return Err(Error::about(path, problem));
        }
        let settings = FileSettings(
            lines
                .settings
                .iter()
                .map(|(key, value)| (&key[..], &value[..]))
                .collect(),
        );
        let mut header = settings.header(columns);
        for comment in &lines.sampler_comments {
            comments::add(comment, &mut header).map_err(|problem| Error::about(path, problem))?;
        }
        // CmdStan makes no warm-up for fixed parameters, whatever its settings
        // say.
        let saved_warmup =
            settings.flag("save_warmup") && header.columns.iter().any(|name| name == "stepsize__");
        let warmup = settings
            .thinned(&["num_warmup", "warmup"])
            .filter(|_| saved_warmup)
            .unwrap_or(0);
        let mut rows = lines.rows;
        if wanted != WantedRows::All {
            rows.drain(
                ..lines
                    .adapted_after
                    .unwrap_or(warmup as usize)
                    .min(rows.len()),
            );
        }
        // A last line with no end may stop in the middle of a number, unless it
        // is the last that was planned.
        let planned = if let WantedRows::Made(draws) = wanted {
            Some(draws)
        } else {
            header.draws
        };
        let is_last =
            wanted != WantedRows::Ended && planned.is_none_or(|draws| draws <= rows.len() as u64);
        if lines
            .unended_fields
            .is_some_and(|fields| fields < header.columns.len() || !is_last)
        {
            rows.pop();
        }
        let names = lines.names.into();
        let width = header.columns.len();
        let whole = CsvChain {
            input,
            names,
            width,
            kept: (0..width).collect(),
            rows,
            column: 0,
        };
        let is_one_chain = settings.text(&["id", "chain_id"]).is_some();
        let chains = match Grouping::find(&whole, &header.columns, is_one_chain)? {
            None => vec![whole],
            Some(grouping) => {
                header.columns = grouping.kept_names(&header.columns);
                let kept = grouping.kept.into();
                let chain = |rows: &Vec<usize>| whole.part(rows, &kept);
                grouping.chains.iter().map(chain).collect()
            }
        };
        crate::names::check(&header.columns).map_err(|problem| Error::about(path, problem))?;
        Ok((header, chains))
    }

    /// Those of its rows and columns, before any is read.
    fn part(&self, rows: &[usize], kept: &Arc<[usize]>) -> CsvChain {
        let rows = rows.iter().map(|&row| self.rows[row].clone()).collect();
        CsvChain {
            input: self.input.clone(),
            names: self.names.clone(),
            kept: kept.clone(),
            rows,
            ..*self
        }
    }

    /// From the start of the first row to the end of the last, before any is
    /// read.
    pub fn bytes(&self) -> Range<u64> {
        self.rows
            .first()
            .zip(self.rows.last())
            .map_or(0..0, |(first, last)| first.start..last.end)
    }

    pub fn last_row(mut self) -> Result<Vec<f64>, Error> {
        self.rows.drain(..self.rows.len().saturating_sub(1));
        self.next(self.width)
    }

    fn error_at_byte(&self, offset: u64, problem: String) -> Error {
        let advice = if self.width == 1 {
            "; if a title stands above the names, remove it"
        } else {
            ""
        };
        let before = self
            .input
            .reader(BUFFER_BYTES)
            .map(|file| file.take(offset + 1).split(b'\n').count());
        Error::about(
            &self.input.path,
            format_args!("line {}: {problem}{advice}", before.unwrap_or(0)),
        )
    }

    /// Parses the next `fields`, and returns the number of bytes used,
    /// separators included.
    fn parse(&self, text: &[u8], fields: &mut [ParsedField]) -> Result<usize, String> {
        let width = self.width;
        let mut used = 0;
        let mut column = self.column;
        for index in 0..fields.len() {
            let Some(rest) = text.get(used..).filter(|rest| !rest.is_empty()) else {
                return Err(format!(
                    "the row has {column} values, but the header has {width}"
                ));
            };
            let original = fields[index].original.map(|original| &fields[original]);
            let (value, length) =
                match original.filter(|original| rest.starts_with(&text[original.bytes.clone()])) {
                    Some(original) => (original.value, original.bytes.len() - 1),
                    None => first_number(rest).map_err(|field| {
                        let field: String = String::from_utf8_lossy(field)
                            .trim()
                            .chars()
                            .take(40)
                            .collect();
                        let names = names::parse(&self.names).expect("it was read before");
                        format!(
                            "`{}` is {field:?}, which is not a number",
                            names[column].escape_debug()
                        )
                    })?,
                };
            fields[index].value = value;
            fields[index].bytes = used..used + length + 1;
            used += length + 1;
            column += 1;
        }
        let is_filled = |&byte: &u8| byte != b',' && !byte.is_ascii_whitespace();
        if column == width && text.iter().skip(used).any(is_filled) {
            return Err(format!("the row has more values than the header's {width}"));
        }
        Ok(used.min(text.len()))
    }

    /// The next `count` columns of the file, row by row.
    fn read(&mut self, count: usize) -> Result<Vec<f64>, Error> {
        let draws = self.rows.len();
        let last = self.column + count == self.width;
        let mut file = self
            .input
            .reader(BUFFER_BYTES)
            .map_err(Error::reading(&self.input.path))?;
        let mut values = Vec::with_capacity(count * draws);
        let mut text = Vec::new();
        let mut position = 0;
        let mut fields = vec![ParsedField::default(); count];
        for draw in 0..draws {
            let Range { start, end } = self.rows[draw];
            let guess = if last {
                end - start
            } else {
                (end - start).min(count as u64 * FIELD_BYTES)
            };
            let mut read = || {
                file.seek_relative(start as i64 - position as i64)?;
                text.resize(guess as usize, 0);
                file.read_exact(&mut text)?;
                if guess < end - start && commas(&text) < count {
                    file.by_ref()
                        .take(end - start - guess)
                        .read_to_end(&mut text)?;
                }
                Ok(start + text.len() as u64)
            };
            position = read().map_err(Error::reading(&self.input.path))?;
            let used = self.parse(&text, &mut fields);
            self.rows[draw].start +=
                used.map_err(|problem| self.error_at_byte(start.min(end - 1), problem))? as u64;
            values.extend(fields.iter().map(|field| field.value));
            if draw == 0 {
                for (index, original) in originals(&values).into_iter().enumerate() {
                    // Short numbers are as quickly read again.
                    fields[index].original =
                        (original < index && fields[original].bytes.len() > 8).then_some(original);
                }
            }
        }
        self.column += count;
        Ok(values)
    }
}

impl DrawTable for CsvChain {
    fn column(&self, index: usize) -> Result<Vec<f64>, Error> {
        let mut reader = self.clone();
        let block = (BLOCK_VALUES / self.draws().max(1)).max(1);
        for first in (0..index).step_by(block) {
            reader.next(block.min(index - first))?;
        }
        reader.next(1)
    }

    fn error_at(&self, row: usize, problem: String) -> Error {
        self.error_at_byte(self.rows[row].start, problem)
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
        let first = self.column;
        let kept = self.kept.clone();
        let (wanted, later) = kept[kept.partition_point(|&at| at < first)..].split_at(count);
        let width = later.first().unwrap_or(&self.width) - first;
        let mut values = transposed(&self.read(width)?, width, 0..width);
        let draws = self.draws();
        for (to, from) in wanted
            .iter()
            .map(|at| at - first)
            .enumerate()
            .filter(|(to, from)| to != from)
        {
            values.copy_within(from * draws..(from + 1) * draws, to * draws);
        }
        values.truncate(count * draws);
        Ok(values)
    }
}

/// The lines of a file, sorted by kind.
#[derive(Default)]
struct Lines {
    settings: HashMap<String, String>,
    sampler_comments: Vec<String>,
    names: Vec<u8>,
    repeats_names: bool,
    rows: Vec<Range<u64>>,
    /// How many rows came before the comment that ends warm-up.
    adapted_after: Option<usize>,
    /// How many fields the last row has, if no line break follows it.
    unended_fields: Option<usize>,
}

impl Lines {
    fn scan(input: &Rereadable) -> io::Result<Lines> {
        let mut file = input.reader(1 << 16)?;
        let mut lines = Lines::default();
        let mut line = Vec::new();
        let mut offset = 0;
        while file.read_until(b'\n', &mut line)? > 0 {
            let bytes = offset..offset + line.len() as u64;
            let text = line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&line)
                .trim_ascii();
            // A spreadsheet's `#N/A` or `#DIV/0!` at the start of a row must
            // not hide the row.
            let failed_cell = !lines.names.is_empty()
                && matches!(text, [b'#', b'A'..=b'Z', b'/' | b'A'..=b'Z', ..]);
            if let [b'#', comment @ ..] | [b'"', b'#', comment @ ..] = text
                && !failed_cell
                && !(lines.names.is_empty() && comment.contains(&b'\r'))
            {
                // One with no end may have been cut short.
                if line.ends_with(b"\n") {
                    lines.comment(String::from_utf8_lossy(comment).trim());
                }
            } else if text.iter().all(|&byte| byte == b',') {
                // Blank, or as a spreadsheet saves a blank.
            } else if lines.names.is_empty() {
                lines.names = text.into();
            } else if text == lines.names {
                lines.repeats_names = true;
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
        if comments::is_from_sampler(comment) {
            self.sampler_comments.push(comment.into());
        } else if comment
            .to_ascii_lowercase()
            .starts_with("adaptation terminated")
        {
            self.adapted_after = Some(self.rows.len());
        } else if let Some((key, value)) = comment.split_once('=') {
            // CmdStan follows a value with "(Default)".
            let value = value
                .trim_start()
                .split([' ', ','])
                .next()
                .unwrap_or_default();
            self.settings
                .entry(key.trim().to_ascii_lowercase())
                .or_insert(value.into());
        }
    }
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

pub(super) fn number(field: &[u8]) -> Option<f64> {
    let field = str::from_utf8(field).ok()?;
    field
        .parse()
        .ok()
        .or_else(|| match field.trim().trim_matches('"') {
            // As R and pandas write it.
            "NA" | "" => Some(f64::NAN),
            bare => bare.parse().ok(),
        })
}

#[test]
fn blocks_of_any_width_read_the_same_values() {
    let path = std::env::temp_dir().join(format!("ergode-blocks-{}.csv", std::process::id()));
    let long = format!("2.{}", "0".repeat(100));
    std::fs::write(
        &path,
        format!("a,b,c,d\r\n1,{long},3,4\r\n# between\r\n5,6,7,8"),
    )
    .unwrap();
    for counts in [&[4][..], &[1, 1, 1, 1], &[2, 2], &[1, 3]] {
        let mut chain = CsvChain::open(&path, WantedRows::Draws)
            .unwrap()
            .1
            .remove(0);
        let values: Vec<f64> = counts
            .iter()
            .flat_map(|&count| chain.next(count).unwrap())
            .collect();
        assert_eq!(values, [1.0, 5.0, 2.0, 6.0, 3.0, 7.0, 4.0, 8.0]);
    }
    std::fs::remove_file(path).unwrap();
}
