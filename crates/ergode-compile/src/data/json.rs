//! Stan JSON, streamed into one flat vector for each variable, or for each
//! member of a tuple.

use std::collections::BTreeMap;

use jiter::{Jiter, JiterError, Peek};

use super::{Array, Data, DataError, Flaw, MAX_NESTING, non_finite};

pub(super) fn read(text: &[u8]) -> Result<Data, DataError> {
    let mut reader = JsonReader {
        text,
        start: 0,
        jiter: Jiter::new(text),
        depth: 0,
    };
    if reader.jiter.peek().ok() != Some(Peek::Object) {
        let problem = if text.windows(2).take(200).any(|pair| pair == b"<-") {
            "this looks like R dump, not JSON; give the file a name that ends in .R"
        } else if reader.jiter.peek().ok() == Some(Peek::Array) {
            r#"expected a JSON object, but this is a list; write a data frame by columns, with `to_dict("list")` in pandas or `dataframe = "columns"` in jsonlite"#
        } else {
            r#"expected a JSON object with an entry for each variable, such as {"N": 2, "y": [1.5, 3]}"#
        };
        return Err(DataError::syntax(text, reader.offset(), problem));
    }
    let mut data = Data::default();
    let owned = |key: Option<&[u8]>| key.map(|key| String::from_utf8_lossy(key).into_owned());
    let mut key = reader.step(|jiter| jiter.next_object_bytes().map(owned))?;
    while let Some(name) = key {
        let mut variable = JsonVariable::default();
        let peek = reader.step(Jiter::peek)?;
        reader.value(peek, &mut variable)?;
        variable.define(name, &mut data);
        key = reader.step(|jiter| jiter.next_key_bytes().map(owned))?;
    }
    reader.step(Jiter::finish)?;
    Ok(data)
}

struct JsonReader<'a> {
    text: &'a [u8],
    /// Where in `text` the input of `jiter` starts.
    start: usize,
    jiter: Jiter<'a>,
    /// How many objects are open inside the outermost.
    depth: usize,
}

impl<'a> JsonReader<'a> {
    fn offset(&self) -> usize {
        self.start + self.jiter.current_index()
    }

    #[inline(always)]
    fn step<T>(
        &mut self,
        step: impl FnOnce(&mut Jiter<'a>) -> Result<T, JiterError>,
    ) -> Result<T, DataError> {
        step(&mut self.jiter).map_err(|error| {
            let problem = format_args!("not valid JSON: {}", error.error_type);
            DataError::syntax(self.text, self.start + error.index, problem)
        })
    }

    fn value(&mut self, peek: Peek, variable: &mut JsonVariable) -> Result<(), DataError> {
        match peek {
            Peek::Array | Peek::Object if variable.index.len() + self.depth >= MAX_NESTING => {
                return Err(DataError::too_deep(self.text, self.offset()));
            }
            Peek::Array => self.list(variable)?,
            Peek::Object => self.object(variable)?,
            Peek::String => {
                let text = self
                    .step(|jiter| Ok(String::from_utf8_lossy(jiter.known_bytes()?).into_owned()))?;
                variable.word(&text, || Flaw::text(&text));
            }
            _ => match self.bare_word() {
                Some(word) => variable.word(word, || Flaw::missing_value(word)),
                None => variable.push(self.step(|jiter| jiter.known_float(peek))?),
            },
        }
        Ok(())
    }

    /// Consumes an unquoted constant. jiter knows too few spellings of these,
    /// so it restarts after the word.
    fn bare_word(&mut self) -> Option<&'a str> {
        let rest = &self.text[self.offset()..];
        let sign = match rest.first() {
            Some(b'-' | b'+') => 1,
            _ => 0,
        };
        let letters = rest[sign..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic())
            .count();
        if letters == 0 {
            return None;
        }
        let word = str::from_utf8(&rest[..sign + letters]).ok()?;
        if !matches!(word, "true" | "false" | "null" | "NA") && non_finite(word).is_none() {
            return None;
        }
        self.start = self.offset() + word.len();
        self.jiter = Jiter::new(&self.text[self.start..]);
        Some(word)
    }

    fn list(&mut self, variable: &mut JsonVariable) -> Result<(), DataError> {
        let depth = variable.open();
        let mut next = self.step(Jiter::known_array)?;
        while let Some(peek) = next {
            // Nearly all of a file is numbers in lists.
            match self.text[self.offset()..] {
                [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                    variable.push(self.step(|jiter| jiter.known_float(peek))?)
                }
                _ => self.value(peek, variable)?,
            }
            variable.index[depth] += 1;
            next = self.step(Jiter::array_step)?;
        }
        variable.close();
        Ok(())
    }

    fn object(&mut self, variable: &mut JsonVariable) -> Result<(), DataError> {
        let visits = variable.values.len();
        variable.push(f64::NAN);
        variable.objects += 1;
        let member_number =
            |key: Option<&[u8]>| key.map(|key| str::from_utf8(key).ok()?.parse().ok());
        let mut next = self.step(|jiter| jiter.next_object_bytes().map(member_number))?;
        self.depth += 1;
        while let Some(number) = next {
            // What is under any other key is read and forgotten.
            let mut stray = JsonVariable::default();
            let member = number.map_or(&mut stray, |number| variable.member(number, visits));
            let peek = self.step(Jiter::peek)?;
            self.value(peek, member)?;
            next = self.step(|jiter| jiter.next_key_bytes().map(member_number))?;
        }
        self.depth -= 1;
        Ok(())
    }
}

/// A variable as far as it has been read. The first list at each depth sets the
/// length of the others.
#[derive(Default)]
struct JsonVariable {
    /// The position in each open list.
    index: Vec<usize>,
    lengths: Vec<Option<usize>>,
    values: Vec<f64>,
    flaw: Option<Flaw>,
    /// How many of `values` stand in for objects, which are tuples.
    objects: usize,
    /// Their members by number, each with how often it was given. Its index
    /// starts with the tuple's.
    members: BTreeMap<usize, (JsonVariable, usize)>,
}

impl JsonVariable {
    fn spoil(&mut self, flaw: impl FnOnce() -> Flaw) {
        self.flaw.get_or_insert_with(|| Flaw {
            index: self.index.clone(),
            ..flaw()
        });
    }

    /// Enters a list, and returns its depth.
    fn open(&mut self) -> usize {
        let depth = self.index.len();
        if depth == self.lengths.len() {
            if !self.values.is_empty() {
                self.spoil(|| Flaw::new("is a list, but the entries before it are numbers"));
            }
            self.lengths.push(None);
        }
        self.index.push(0);
        depth
    }

    fn close(&mut self) {
        let length = self.index.pop().expect("a list is open");
        let first = *self.lengths[self.index.len()].get_or_insert(length);
        if length != first {
            self.spoil(|| {
                let rule = "Stan's arrays can't be ragged";
                Flaw::new(format!(
                    "has length {length}, but the lists before it have length {first}; {rule}"
                ))
            });
        }
    }

    #[inline(always)]
    fn push(&mut self, value: f64) {
        if self.index.len() != self.lengths.len() {
            self.spoil(|| Flaw::new("is a number, but the entries before it are lists"));
        }
        if self.flaw.is_none() {
            self.values.push(value);
        }
    }

    fn word(&mut self, word: &str, otherwise: impl FnOnce() -> Flaw) {
        match (word, non_finite(word)) {
            (_, Some(value)) => self.push(value),
            ("true", _) => self.push(1.0),
            ("false", _) => self.push(0.0),
            ("NA", _) => self.spoil(|| Flaw::missing_value(word)),
            _ => self.spoil(otherwise),
        }
    }

    /// Starts on a member of the tuple that has `earlier` tuples before it.
    fn member(&mut self, number: usize, earlier: usize) -> &mut JsonVariable {
        let (member, given) = self.members.entry(number).or_default();
        member.index.clone_from(&self.index);
        member
            .lengths
            .resize(member.lengths.len().max(self.index.len()), None);
        if std::mem::replace(given, earlier + 1) != earlier {
            member.spoil(Flaw::uneven_member);
        }
        member
    }

    /// Adds it to the data, with any members as `name.1` and so on.
    fn define(mut self, name: String, data: &mut Data) {
        if self.objects > 0 && self.objects < self.values.len() {
            self.spoil(|| Flaw::new("is in a list that mixes objects and numbers"));
        }
        for (number, (mut member, given)) in std::mem::take(&mut self.members) {
            member.index.clear();
            for (length, outer) in member.lengths.iter_mut().zip(&self.lengths) {
                *length = *outer;
            }
            member.flaw = self.flaw.clone().or(member.flaw);
            if given != self.objects {
                member.spoil(Flaw::uneven_member);
            }
            member.define(format!("{name}.{number}"), data);
        }
        let array = match self.flaw {
            _ if self.objects > 0 => Err(Flaw::new(
                "is a JSON object, which only a tuple takes (from pandas, write `to_dict(\"list\")`, and in R make a data frame a matrix)",
            )),
            Some(flaw) => Err(flaw),
            None => Array::new(self.lengths.into_iter().flatten().collect(), self.values),
        };
        data.define(name, array);
    }
}
