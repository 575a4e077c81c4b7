//! R dump: assignments of numbers, `c(...)`, ranges and
//! `structure(..., dim = ...)`.

use super::{Array, Data, DataError, Flaw, MAX_NESTING, unravel};

/// The most values that `a:b` and `numeric(n)` may stand for in one file, as a
/// few bytes can ask for any number.
const MAX_IMPLIED: usize = 200_000_000;

pub(super) fn read(text: &str) -> Result<Data, DataError> {
    let mut reader = DumpReader {
        text,
        rest: text,
        depth: 0,
        implied: 0,
    };
    let mut data = Data::default();
    while reader.peek().is_some() {
        let name = reader.assigned_name()?;
        let start = reader.rest;
        let array = match reader.variable() {
            Ok(variable) => variable.finish(),
            // A dump of a whole workspace may hold functions, formulas and
            // anything else.
            Err(error) => {
                reader.rest = start;
                reader.depth = 0;
                reader.skip_expression().ok_or_else(|| error.clone())?;
                Err(Flaw::new(format!("can't be read as numbers, at {error}")))
            }
        };
        data.define(name.to_owned(), array);
        reader.eat(";");
    }
    Ok(data)
}

#[derive(Clone)]
struct DumpReader<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
    implied: usize,
}

impl<'a> DumpReader<'a> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn expected(&self, what: &str) -> DataError {
        DataError::syntax(
            self.text.as_bytes(),
            self.offset(),
            format_args!("not valid R dump: expected {what}"),
        )
    }

    /// The next byte after any spaces and comments.
    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with('#') {
            self.rest = self
                .rest
                .split_once(['\n', '\r'])
                .map_or("", |(_, rest)| rest)
                .trim_ascii_start();
        }
        self.rest.bytes().next()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest;
        token
    }

    /// Consumes a name and the arrow after it.
    fn assigned_name(&mut self) -> Result<&'a str, DataError> {
        let name = self
            .name()?
            .ok_or_else(|| self.expected("a variable's name"))?;
        match name {
            _ if self.eat("<-") || self.eat("=") => Ok(name),
            "list" => Err(self
                .expected("`name <- value` for each variable; write it with `dump`, not `dput`")),
            _ => Err(self.expected(&format!("`<-` after `{name}`"))),
        }
    }

    fn is_at_next_variable(&mut self) -> bool {
        // Wording an error takes a pass over the text, so this makes none.
        let mut ahead = self.clone();
        matches!(ahead.peek(), None | Some(b';'))
            || (matches!(ahead.name(), Ok(Some(_))) && (ahead.eat("<-") || ahead.eat("=")))
    }

    fn variable(&mut self) -> Result<DumpVariable, DataError> {
        let mut variable = DumpVariable::default();
        self.value(&mut variable)?;
        if !self.is_at_next_variable() {
            self.peek();
            return Err(self.expected("the next variable"));
        }
        Ok(variable)
    }

    /// Passes over any R up to the next variable, unless its brackets or quotes
    /// don't pair up.
    fn skip_expression(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            match self.peek()? {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
                _ => {}
            }
            if self.name().ok()?.is_none() {
                self.advance(1);
            }
            let ends_line = self
                .rest
                .trim_start_matches([' ', '\t'])
                .starts_with(['\n', '\r', ';', '#']);
            if depth == 0 && (ends_line || self.rest.is_empty()) && self.is_at_next_variable() {
                return Some(());
            }
        }
    }

    /// Consumes a word or a quoted string, if one is next.
    fn name(&mut self) -> Result<Option<&'a str>, DataError> {
        let Some(first) = self.peek() else {
            return Ok(None);
        };
        if matches!(first, b'"' | b'\'' | b'`') {
            let mut escaped = false;
            let closes = |byte| {
                let closes = byte == first && !escaped;
                escaped = byte == b'\\' && !escaped;
                closes
            };
            let length = self.rest.bytes().skip(1).position(closes);
            let length = length.ok_or_else(|| self.expected("this quote to be closed"))?;
            return Ok(Some(&self.advance(length + 2)[1..=length]));
        }
        if first.is_ascii_digit() {
            return Ok(None);
        }
        let length = self
            .rest
            .find(|c: char| c.is_ascii() && !c.is_alphanumeric() && c != '.' && c != '_');
        Ok(Some(self.advance(length.unwrap_or(self.rest.len()))).filter(|word| !word.is_empty()))
    }

    /// Consumes a number, if one is next.
    fn number(&mut self) -> Option<f64> {
        self.peek();
        let start = self.rest;
        let sign = if self.eat("-") { -1.0 } else { 1.0 };
        self.eat("+");
        let mut previous = b' ';
        let length = self.rest.bytes().take_while(|&byte| {
            let in_exponent = matches!((previous, byte), (b'e' | b'E' | b'p', b'-' | b'+'));
            previous = byte;
            byte.is_ascii_alphanumeric() || byte == b'.' || in_exponent
        });
        let token = self.advance(length.count());
        let token = token.strip_suffix('L').unwrap_or(token);
        let value = token.parse().ok().or_else(|| hexadecimal(token));
        if value.is_none() {
            self.rest = start;
        }
        value.map(|value: f64| sign * value)
    }

    fn value(&mut self, variable: &mut DumpVariable) -> Result<(), DataError> {
        if let Some(first) = self.number() {
            if !self.eat(":") {
                variable.values.push(first);
                return Ok(());
            }
            let last = self
                .number()
                .ok_or_else(|| self.expected("a number after `:`"))?;
            let length = self.imply((last - first).abs().floor() + 1.0)?;
            variable
                .values
                .extend((0..length).map(|step| first + (step as f64).copysign(last - first)));
            return Ok(());
        }
        let quoted = matches!(self.peek(), Some(b'"' | b'\''));
        let word = self.name()?.ok_or_else(|| self.expected("a value"))?;
        match word {
            _ if quoted => variable.spoil(Flaw::text(word)),
            _ if self.eat("(") => self.call(word, variable)?,
            "TRUE" | "T" => variable.values.push(1.0),
            "FALSE" | "F" => variable.values.push(0.0),
            "NULL" => {}
            "NA" | "NA_integer_" | "NA_real_" | "NA_character_" => {
                variable.spoil(Flaw::missing_value("NA"))
            }
            _ => variable.spoil(Flaw::new(format!("is `{word}`, not a number"))),
        }
        Ok(())
    }

    fn call(&mut self, function: &str, variable: &mut DumpVariable) -> Result<(), DataError> {
        match function {
            "c" | "as.integer" | "as.numeric" | "as.double" => {
                self.arguments(|this, _| this.value(variable))
            }
            "integer" | "numeric" | "double" | "logical" => self.arguments(|this, _| {
                let length = this.number().ok_or_else(|| this.expected("a length"))?;
                variable
                    .values
                    .resize(variable.values.len() + this.imply(length)?, 0.0);
                Ok(())
            }),
            "structure" => self.arguments(|this, name| match name {
                None | Some(".Data") => this.value(variable),
                Some("dim" | ".Dim") => this.value(variable.dims.insert(Box::default())),
                Some(_) => this.value(&mut DumpVariable::default()),
            }),
            _ => {
                let fix = match function {
                    "list" => "make a data frame a matrix with `as.matrix`, and a list an array",
                    _ => "write plain vectors and arrays, with R's `dump`",
                };
                variable.spoil(Flaw::new(format!(
                    "is a call of `{function}`, which is not Stan data; {fix}"
                )));
                self.arguments(|this, _| this.value(&mut DumpVariable::default()))
            }
        }
    }

    /// Reads up to the closing parenthesis, calling `argument` at each value
    /// with its name.
    fn arguments(
        &mut self,
        mut argument: impl FnMut(&mut Self, Option<&str>) -> Result<(), DataError>,
    ) -> Result<(), DataError> {
        if self.depth == MAX_NESTING {
            return Err(DataError::too_deep(self.text.as_bytes(), self.offset()));
        }
        self.depth += 1;
        while !self.eat(")") {
            let start = self.rest;
            let name = self.name()?.filter(|_| self.eat("="));
            if name.is_none() {
                self.rest = start;
            }
            argument(self, name)?;
            if !self.eat(",") && self.peek() != Some(b')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Counts `length` values that the text stands for without spelling them
    /// out.
    fn imply(&mut self, length: f64) -> Result<usize, DataError> {
        if !(0.0..=(MAX_IMPLIED - self.implied) as f64).contains(&length) {
            return Err(self.expected(&format!(
                "ranges and zero vectors of 0 to {MAX_IMPLIED} values in all"
            )));
        }
        let refusal = |why| {
            DataError::syntax(
                self.text.as_bytes(),
                self.offset(),
                format_args!("these values {why}"),
            )
        };
        crate::resources::memory::require(2 * length as usize * size_of::<f64>())
            .map_err(refusal)?;
        self.implied += length as usize;
        Ok(length as usize)
    }
}

/// A variable as R holds it, with the first index running fastest.
#[derive(Default)]
struct DumpVariable {
    values: Vec<f64>,
    dims: Option<Box<DumpVariable>>,
    /// The first flaw, with its position in `values`.
    flaw: Option<(usize, Flaw)>,
}

impl DumpVariable {
    fn spoil(&mut self, flaw: Flaw) {
        self.flaw.get_or_insert((self.values.len(), flaw));
        self.values.push(f64::NAN);
    }

    fn finish(self) -> Result<Array, Flaw> {
        let dims = match self.dims {
            Some(dims) if dims.values.iter().any(|&dim| dim as usize as f64 != dim) => {
                return Err(Flaw::new("has dimensions that are not counts"));
            }
            Some(dims) => dims.values.iter().map(|&dim| dim as usize).collect(),
            None if self.values.len() == 1 => Vec::new(),
            None => vec![self.values.len()],
        };
        let array = Array::new(dims, self.values);
        match (self.flaw, array) {
            (None, array) => array.map(transpose),
            (Some((_, flaw)), Err(_)) => Err(flaw),
            (Some((position, flaw)), Ok(mut array)) => {
                array.dims.reverse();
                Err(Flaw {
                    index: unravel(position, &array.dims).into_iter().rev().collect(),
                    ..flaw
                })
            }
        }
    }
}

/// A number such as `0x1.8p+3`, which `dump` writes if it is told to be exact.
fn hexadecimal(token: &str) -> Option<f64> {
    let (digits, exponent) = token
        .strip_prefix("0x")
        .map(|rest| rest.split_once('p').unwrap_or((rest, "0")))?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent
        .parse::<i32>()
        .ok()?
        .checked_sub(i32::try_from(4 * fraction.len()).ok()?)?;
    Some(libm::ldexp(mantissa as f64, exponent))
}

/// Reorders values from first index fastest to last index fastest.
fn transpose(array: Array) -> Array {
    let Array { dims, values, .. } = &array;
    if dims.len() < 2 {
        return array;
    }
    let source = |mut position: usize| {
        dims.iter().rev().fold(0, |source, &dim| {
            let index = position % dim;
            position /= dim;
            source * dim + index
        })
    };
    Array {
        values: (0..values.len())
            .map(|position| values[source(position)])
            .collect(),
        ..array
    }
}
