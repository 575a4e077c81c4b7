//! The program and data that a command works on.

use std::path::PathBuf;

use super::terminal::tell;
use crate::data::{assignment, read_sources};
use crate::{Error, Model, Program, Terms};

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
        let data = read_sources(&self.data)?;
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
