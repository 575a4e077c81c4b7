//! Named arrays of numbers, read from Stan JSON, R dump or a table, and
//! checked against their declarations.
//!
//! A file may hold anything beside the variables that a program declares. So
//! only a syntax error stops a reader: what is wrong with one variable is kept,
//! and reported if the program asks for that variable.

mod cells;
mod complete;
mod json;
mod rdump;
mod table;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use cells::{Notation, quoted};
pub use complete::Coding;
pub(crate) use complete::{upper_bound, variable_in};

/// The deepest nesting of brackets that a data file may have. It bounds the
/// readers' recursion.
const MAX_NESTING: usize = 64;

pub const NO_MISSING_VALUES: &str =
    "Stan has no missing values, so drop or fill the missing entries";

/// Values for a program's `data` block, or starting values for its parameters.
#[derive(Clone, Debug, Default)]
pub struct Data {
    variables: FxHashMap<String, Result<Array, Flaw>>,
    /// The value of every element of some variables that are not given.
    fills: FxHashMap<String, f64>,
}

/// Why data can't be read or doesn't fit its declaration. It displays as a full
/// message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataError(String);

/// Values with the last index running fastest.
#[derive(Clone, Debug, Default)]
struct Array {
    dims: Vec<usize>,
    values: Vec<f64>,
    /// If there are any, the values are codes for them, from 1.
    labels: Vec<String>,
}

/// Why a variable is not an array of numbers.
#[derive(Clone, Debug)]
struct Flaw {
    /// The element at fault, counted from 0; empty for the whole variable.
    index: Vec<usize>,
    /// Completes a sentence whose subject is the element.
    complaint: String,
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

impl Data {
    /// Reads Stan JSON: one object, with a number or nested lists of numbers
    /// for each variable.
    pub fn from_json(bytes: &[u8]) -> Result<Data, DataError> {
        json::read(without_bom(bytes))
    }

    /// Reads what R's `dump` and RStan's `stan_rdump` write.
    pub fn from_rdump(text: &str) -> Result<Data, DataError> {
        rdump::read(text.trim_start_matches('\u{feff}'))
    }

    /// Reads one variable, whose value is a number or a list as in JSON.
    pub fn from_assignment(name: &str, value: &str) -> Result<Data, DataError> {
        let data = json::read(format!("{{\"{name}\": {value}}}").as_bytes());
        data.ok().filter(|data| data.names().eq([name])).ok_or_else(|| {
            let value = quoted(value);
            DataError(format!("`{name}` is given as {value}; write a number such as 0.5, or a list such as [1,2]"))
        })
    }

    /// Reads R dump if the file's name ends in `.R`, `.rdump` or `.dump`, a table if
    /// it ends in `.csv` or `.tsv`, and Stan JSON otherwise.
    pub fn from_file(path: &Path) -> Result<Data, DataError> {
        let unreadable = |why| DataError(format!("can't read {}: {why}", path.display()));
        Data::from_bytes(path, &std::fs::read(path).map_err(unreadable)?)
    }

    /// The same, given the contents of the file.
    pub fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Data, DataError> {
        let name = path.display();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let data = if let Some(cause) = other_format(bytes) {
            Err(DataError(cause.into()))
        } else if matches!(extension.to_str(), Some("r" | "rdump" | "dump")) {
            Data::from_rdump(&String::from_utf8_lossy(bytes))
        } else if matches!(extension.to_str(), Some("csv" | "tsv")) {
            table::read(without_bom(bytes), &name.to_string())
        } else {
            Data::from_json(bytes)
        };
        data.map_err(|why| DataError(format!("{name}: {why}")))
    }

    /// Sets a variable. `dims` is empty for a scalar, and the last index runs
    /// fastest in `values`. A complex value has a last dimension of 2. A tuple
    /// is set member by member, as `t.1` and so on, with the dimensions of any
    /// arrays around it first.
    pub fn insert(&mut self, name: impl Into<String>, dims: &[usize], values: impl Into<Vec<f64>>) {
        self.variables
            .insert(name.into(), Array::new(dims.to_vec(), values.into()));
    }

    /// Sets a variable from a column of text in the table called `source`. If its
    /// cells are not numbers, an `int` gets codes for them in their sorted order.
    pub fn insert_text(&mut self, name: impl Into<String>, cells: &[String], source: &str) {
        let cells = cells.iter().map(String::as_bytes);
        let place = |row: usize| format!("row {} of {source}", row + 1);
        self.variables
            .insert(name.into(), Notation::default().column(cells, place));
    }

    /// Sets an `int` variable to `codes`, which count from 1 among the `labels`.
    pub fn insert_labelled(
        &mut self,
        name: impl Into<String>,
        codes: &[usize],
        labels: Vec<String>,
    ) {
        let array = match codes
            .iter()
            .position(|code| !(1..=labels.len()).contains(code))
        {
            Some(row) => Err(Flaw {
                index: vec![row],
                ..Flaw::missing_value("missing")
            }),
            None => Ok(Array {
                dims: vec![codes.len()],
                values: codes.iter().map(|&code| code as f64).collect(),
                labels,
            }),
        };
        self.variables.insert(name.into(), array);
    }

    /// Sets a column of the table called `source` that has no value in a row,
    /// counted from 0. A program that declares it is refused.
    pub fn insert_missing(&mut self, name: impl Into<String>, row: usize, source: &str) {
        let flaw = Flaw {
            index: vec![row],
            complaint: format!(
                "(row {} of {source}) is missing; {NO_MISSING_VALUES}",
                row + 1
            ),
        };
        self.variables.insert(name.into(), Err(flaw));
    }

    /// Sets a variable that is not an array of numbers. A program that declares
    /// it is refused with `complaint`, which completes a sentence whose subject
    /// is the variable.
    pub fn insert_flaw(&mut self, name: impl Into<String>, complaint: impl Into<String>) {
        self.variables
            .insert(name.into(), Err(Flaw::new(complaint)));
    }

    /// Gives every element of a variable this value, whatever its size, unless it
    /// is set.
    pub fn fill(&mut self, name: impl Into<String>, value: f64) {
        self.fills.insert(name.into(), value);
    }

    /// Sets every variable of `other`.
    pub fn merge(&mut self, other: Data) {
        self.variables.extend(other.variables);
    }

    /// Whether a variable of this name was given and has not been taken.
    pub fn contains(&self, name: &str) -> bool {
        self.variables.contains_key(name) || self.variables.keys().any(|key| whole_of(key) == name)
    }

    /// The sizes of a variable that is an array of numbers.
    pub fn dims(&self, name: &str) -> Option<&[usize]> {
        Some(&self.variables.get(name)?.as_ref().ok()?.dims)
    }

    /// Its numbers, with the last index fastest.
    pub fn values(&self, name: &str) -> Option<&[f64]> {
        Some(&self.variables.get(name)?.as_ref().ok()?.values)
    }

    /// Changes one of those.
    ///
    /// # Panics
    /// Unless there is such a number.
    pub fn set_element(&mut self, name: &str, offset: usize, value: f64) {
        let array = self.variables.get_mut(name).and_then(|it| it.as_mut().ok());
        array.expect("the variable is an array").values[offset] = value;
    }

    /// The names of the variables that have not been taken, in no particular
    /// order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables
            .keys()
            .map(|key| whole_of(key))
            .collect::<FxHashSet<_>>()
            .into_iter()
    }

    /// Removes a variable and returns its values, last index fastest, if they
    /// fit the declaration.
    pub fn take(
        &mut self,
        name: &str,
        dims: &[usize],
        integer: bool,
    ) -> Result<Vec<f64>, DataError> {
        let array = match self.variables.remove(name) {
            Some(array) => array,
            None if dims.contains(&0) => return Ok(Vec::new()),
            None if let Some(&value) = self.fills.get(name) => {
                return Ok(vec![value; dims.iter().product()]);
            }
            None => return Err(self.missing(name, dims)),
        };
        array
            .and_then(|array| array.conform(dims, integer))
            .map_err(|flaw| flaw.about(name))
    }

    /// A name that was probably meant as this one. R users write `n.obs` where Stan
    /// needs `n_obs`.
    fn alike(&self, name: &str) -> Option<&str> {
        let is_alike = |other: &&str| other.replace('.', "_").eq_ignore_ascii_case(name);
        self.names().filter(is_alike).min()
    }

    fn missing(&self, name: &str, dims: &[usize]) -> DataError {
        let hint = match self.alike(name) {
            Some(other) => {
                format!("the data has `{other}`, but names must match exactly, in letter case too")
            }
            None if whole_of(name) != name => {
                r#"a tuple is an object such as {"1": 2.5, "2": [1, 0]}"#.into()
            }
            None => format!("the program declares it as {}", shape(dims)),
        };
        DataError(format!("`{name}` is missing from the data; {hint}"))
    }

    /// Adds a variable from a file, where a second value under one name is a
    /// mistake.
    fn define(&mut self, name: String, array: Result<Array, Flaw>) {
        let repeated = self.variables.contains_key(&name);
        let array = if repeated {
            Err(Flaw::new("is given more than once; keep only one"))
        } else {
            array
        };
        self.variables.insert(name, array);
    }
}

impl Array {
    fn new(dims: Vec<usize>, mut values: Vec<f64>) -> Result<Array, Flaw> {
        if size(&dims) != Some(values.len()) {
            let count = values.len();
            let shape = shape(&dims);
            return Err(Flaw::new(format!(
                "has {count} values, but its dimensions describe {shape}"
            )));
        }
        values.shrink_to_fit();
        Ok(Array {
            dims,
            values,
            labels: Vec::new(),
        })
    }

    fn conform(self, dims: &[usize], integer: bool) -> Result<Vec<f64>, Flaw> {
        if let Some(label) = self.labels.first().filter(|_| !integer) {
            return Err(Flaw::new(format!(
                "has text such as {}; declare it as an array of `int` to have that coded as 1, 2, 3...",
                quoted(label)
            )));
        }
        // Writers can't show the shape of an empty array, and R can't tell a
        // scalar from a vector of one.
        let shapeless = self.values.len() <= 1 && size(dims) == Some(self.values.len());
        if self.dims != dims && !shapeless {
            return Err(self.wrong_shape(dims));
        }
        if integer
            && let Some(at) = self
                .values
                .iter()
                .position(|&value| f64::from(value as i32) != value)
        {
            let value = self.values[at];
            let cause = if value.fract() == 0.0 {
                "which is too large for Stan's 32-bit `int`; declare it `real`"
            } else {
                "but is declared `int`; give a whole number, or declare it `real`"
            };
            return Err(Flaw {
                index: unravel(at, dims),
                complaint: format!("is {value}, {cause}"),
            });
        }
        Ok(self.values)
    }

    fn wrong_shape(&self, dims: &[usize]) -> Flaw {
        let hint = if self.dims.iter().rev().eq(dims) {
            "it looks transposed (the first index is the outermost list, so a matrix is a list of rows)"
        } else if self.dims.len() != dims.len() && size(dims) == Some(self.values.len()) {
            "the number of values is right, but not the number of dimensions"
        } else if self.dims.len() == dims.len() {
            "check the variables that give its size"
        } else {
            "check its declaration"
        };
        Flaw::new(format!(
            "is declared as {}, but the data has {}; {hint}",
            shape(dims),
            shape(&self.dims)
        ))
    }
}

impl Flaw {
    fn new(complaint: impl Into<String>) -> Flaw {
        Flaw {
            index: Vec::new(),
            complaint: complaint.into(),
        }
    }

    fn missing_value(spelling: &str) -> Flaw {
        Flaw::new(format!("is {spelling}; {NO_MISSING_VALUES}"))
    }

    fn uneven_member() -> Flaw {
        Flaw::new(
            "is missing from a tuple or repeated in one; give each member once in every tuple",
        )
    }

    fn text(text: &str) -> Flaw {
        let fix = if text.trim().parse::<f64>().is_ok() {
            "write it without quotes"
        } else if text.starts_with('[') {
            "write it as a list, such as with NumPy's `tolist()`"
        } else {
            "Stan takes only numbers, so code categories as 1, 2, 3..."
        };
        Flaw::new(format!("is the string {}; {fix}", quoted(text)))
    }

    fn about(&self, name: &str) -> DataError {
        let indices: Vec<_> = self
            .index
            .iter()
            .map(|index| (index + 1).to_string())
            .collect();
        let brackets = if indices.is_empty() {
            String::new()
        } else {
            format!("[{}]", indices.join(", "))
        };
        DataError(format!("`{name}{brackets}` {}", self.complaint))
    }
}

impl DataError {
    fn syntax(text: &[u8], offset: usize, problem: impl fmt::Display) -> DataError {
        let before = String::from_utf8_lossy(&text[..offset.min(text.len())]);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        DataError(format!("line {line}, column {column}: {problem}"))
    }

    fn too_deep(text: &[u8], offset: usize) -> DataError {
        DataError::syntax(
            text,
            offset,
            format_args!("brackets are nested more than {MAX_NESTING} deep"),
        )
    }
}

impl fmt::Display for DataError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for DataError {}

/// Why a file can't be read, if its first bytes show that it is not plain text.
fn other_format(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x1f, 0x8b, ..] => {
            "the file is compressed with gzip; decompress it first, or if R saved it, write it as JSON"
        }
        [b'P', b'K', 3, 4, ..] => {
            "the file is a zip archive or a spreadsheet; save the table as CSV"
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            "the file is Parquet, which only serves as a program's data"
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', ..] => {
            "the file is Feather or Arrow; save the table as Parquet or CSV"
        }
        [0xfd, b'7', b'z', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            "the file is compressed; decompress it first"
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..] => {
            "the file is UTF-16; save it as UTF-8"
        }
        _ => return None,
    })
}

/// The variable that a tuple's member such as `t.2.1` belongs to. Any other
/// name is its own.
fn whole_of(name: &str) -> &str {
    match name.split_once('.') {
        Some((whole, members))
            if members
                .split('.')
                .all(|number| number.parse::<usize>().is_ok()) =>
        {
            whole
        }
        _ => name,
    }
}

/// The number of elements, unless it overflows.
fn size(dims: &[usize]) -> Option<usize> {
    if dims.contains(&0) {
        Some(0)
    } else {
        dims.iter()
            .try_fold(1_usize, |size, &dim| size.checked_mul(dim))
    }
}

/// The indices of the element at `position`, where the last index runs fastest.
fn unravel(mut position: usize, dims: &[usize]) -> Vec<usize> {
    let mut index = vec![0; dims.len()];
    for (index, &dim) in index.iter_mut().zip(dims).rev() {
        *index = position % dim;
        position /= dim;
    }
    index
}

fn shape(dims: &[usize]) -> String {
    match dims {
        [] => "a single number".into(),
        [1] => "a list of 1 value".into(),
        [length] => format!("a list of {length} values"),
        _ => format!(
            "{} values",
            dims.iter()
                .map(usize::to_string)
                .collect::<Vec<_>>()
                .join(" x ")
        ),
    }
}

/// The value of NaN or an infinity, in the spellings of Python, R, JavaScript
/// and C.
fn non_finite(word: &str) -> Option<f64> {
    let spelled = word.bytes().all(|byte| !byte.is_ascii_digit());
    word.parse().ok().filter(|_| spelled)
}
