//! The program and data that a command works on.

use std::path::{Path, PathBuf};

use crate::{Data, Error, Folder, Format, Model, Sampler, Terms};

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

    /// Has a run record its files, and keep the variables that were asked for.
    pub fn labelled<'a>(&self, sampler: Sampler<'a>, keep: Option<&[String]>) -> Sampler<'a> {
        let mut sampler = sampler.label("program", self.model.display());
        if let Ok(directory) = std::env::current_dir() {
            sampler = sampler.label("directory", directory.display());
        }
        if let Some(path) = &self.data {
            sampler = sampler.label("data", path.display());
        }
        keep.into_iter().fold(sampler, |sampler, names| sampler.keep(names.iter().map(|name| name.trim())))
    }

    /// Claims `output`, or else a fresh folder named after the model and the `kind` of result.
    pub fn folder(&self, output: Option<&Path>, kind: &str, format: Format) -> Result<Folder, Error> {
        let name = self.model.file_stem().unwrap_or_default().to_string_lossy();
        Ok(output
            .map_or_else(|| Folder::fresh(&format!("{name}-{kind}")), Folder::create)?
            .with_format(format))
    }
}
