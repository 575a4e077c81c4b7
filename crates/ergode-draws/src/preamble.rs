//! The settings and names that stand before the rows of a chain, in either
//! format.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use crate::{Approximation, Error, Header};

/// What a chain's file has beside its rows.
#[derive(PartialEq)]
pub(crate) struct Preamble<'a> {
    pub settings: Vec<(String, String)>,
    pub columns: Cow<'a, [String]>,
}

impl<'a> Preamble<'a> {
    pub fn new(settings: &[(&str, String)], header: &'a Header) -> Preamble<'a> {
        let known = [
            ("num_samples", header.draws.map(|draws| draws.to_string())),
            ("max_depth", header.max_depth.map(|depth| depth.to_string())),
            (
                "parameter_columns",
                header.parameters.map(|count| count.to_string()),
            ),
            (
                "integer_parameters",
                header.integer_parameters.then(|| "true".into()),
            ),
            ("biased", header.bias.clone()),
        ];
        let known = known.into_iter().chain(
            header
                .approximation
                .iter()
                .flat_map(Approximation::comments),
        );
        let known = known.filter_map(|(key, value)| Some((key, value?)));
        let settings = settings
            .iter()
            .cloned()
            .chain(known)
            .map(|(key, value)| (key.into(), value))
            .collect();
        Preamble {
            settings,
            columns: Cow::Borrowed(&header.columns),
        }
    }

    pub fn header(self) -> Header {
        let settings = FileSettings(
            self.settings
                .iter()
                .map(|(key, value)| (&key[..], &value[..]))
                .collect(),
        );
        settings.header(self.columns.into_owned())
    }

    /// Refuses to add this preamble's rows to a file that has other columns.
    pub fn require_columns(&self, columns: &[String], file: &Path) -> Result<(), Error> {
        let unlike = || Error::about(file, "its columns differ from those of this model");
        if *self.columns == *columns {
            Ok(())
        } else {
            Err(unlike())
        }
    }
}

/// The settings of a file, some of which go by several names.
pub(crate) struct FileSettings<'a>(pub HashMap<&'a str, &'a str>);

impl FileSettings<'_> {
    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.0.get(key)).copied()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.text(&[key])
            .is_some_and(|text| text == "1" || text.eq_ignore_ascii_case("true"))
    }

    fn count(&self, keys: &[&str]) -> Option<u64> {
        self.text(keys)?.parse().ok()
    }

    /// The rows that a number of iterations gave.
    pub fn thinned(&self, keys: &[&str]) -> Option<u64> {
        Some(
            self.count(keys)?
                .div_ceil(self.count(&["thin"]).unwrap_or(1).max(1)),
        )
    }

    pub fn header(&self, columns: Vec<String>) -> Header {
        Header {
            labels: crate::Labels::default(),
            parameters: self
                .count(&["parameter_columns"])
                .map(|count| count as usize),
            integer_parameters: self.flag("integer_parameters"),
            draws: self.thinned(&["num_samples"]),
            unfinished: false,
            max_depth: self
                .count(&["max_depth", "max_treedepth"])
                .map(|depth| depth as u32),
            bias: self
                .text(&["biased"])
                .map(|why| why.replace(char::is_control, "?")),
            notes: Vec::new(),
            problems: Vec::new(),
            unsaved: None,
            approximation: Approximation::from_comments(|key| self.text(&[key])),
            columns,
        }
    }
}
