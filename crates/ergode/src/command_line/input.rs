//! The program and data that a command works on.

use std::path::{Path, PathBuf};

use super::terminal::tell;
use crate::{Data, Error, Model, Program, Terms, read_data};

#[derive(clap::Args)]
pub struct Input {
    /// A Stan program
    pub model: PathBuf,
    /// Its data: Stan JSON, R dump (.R), a table (.csv, .tsv, .parquet) or
    /// NAME=VALUE. Repeat it for more; later ones win
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    /// Folders in which to look for included files, separated by commas; the
    /// program's own comes last
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    pub include_paths: Vec<PathBuf>,
}

impl Input {
    pub fn program(&self) -> Result<Program, Error> {
        Program::from_file(&self.model, &self.include_paths)
    }

    pub fn compile(&self, seed: u64) -> Result<Model, Error> {
        self.compile_with(seed, Terms::default())
    }

    pub fn compile_with(&self, seed: u64, terms: Terms) -> Result<Model, Error> {
        let mut data = Data::default();
        for source in &self.data {
            data.merge(match assignment(source) {
                Some((name, value)) => Data::from_assignment(name, value)?,
                None => read_data(source)?,
            });
        }
        let program = self.program()?;
        // A misspelt name would otherwise leave another value in force.
        let mut assigned = self.data.iter().filter_map(|source| assignment(source));
        if let Some((name, _)) = assigned.find(|(name, _)| !program.declares_data(name)) {
            let problem = format!("--data gives `{name}`, but the data block has no such variable");
            return Err(Error::Usage(problem));
        }
        let model = program.compile(data, seed, terms)?;
        for sentence in model.coding_notes() {
            tell(format_args!("note: {sentence}"));
        }
        Ok(model)
    }

    /// What a fit records of where its data came from. It has no values, which may
    /// be confidential: `N=8` becomes `N=`.
    pub fn recorded_data(&self) -> Vec<String> {
        let recorded = |source: &PathBuf| match assignment(source) {
            Some((name, _)) => format!("{name}="),
            None => source.display().to_string(),
        };
        self.data.iter().map(recorded).collect()
    }
}

/// The name and the value of `NAME=VALUE`, unless a file is called that.
pub fn assignment(source: &Path) -> Option<(&str, &str)> {
    let (name, value) = source.to_str()?.split_once('=')?;
    let name = name.trim();
    let is_name = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
    (is_name && !source.exists()).then_some((name, value))
}
