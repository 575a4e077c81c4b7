//! The program and data that a command works on.

use std::path::PathBuf;

use crate::{Data, Error, Model, Program, Terms};

#[derive(clap::Args)]
pub struct Input {
    /// A Stan program
    pub model: PathBuf,
    /// Its data, as Stan JSON or R dump (.R)
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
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
        let data = self.data.as_deref().map(Data::from_file).transpose()?;
        self.program()?
            .compile(data.unwrap_or_default(), seed, terms)
    }
}
