//! The program and data that a command works on.

use std::path::PathBuf;

use crate::{Data, Error, Model, Terms};

#[derive(clap::Args)]
pub struct Input {
    /// A Stan program
    pub model: PathBuf,
    /// Its data, as Stan JSON or R dump (.R)
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
}

impl Input {
    pub fn compile(&self, seed: u64) -> Result<Model, Error> {
        self.compile_with(seed, Terms::default())
    }

    pub fn compile_with(&self, seed: u64, terms: Terms) -> Result<Model, Error> {
        let data = self.data.as_deref().map(Data::from_file).transpose()?;
        Model::from_file_with(&self.model, data.unwrap_or_default(), seed, terms)
    }
}
