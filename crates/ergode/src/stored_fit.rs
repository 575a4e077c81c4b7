//! Finding again the program and the data that a fit's folder was made from.

use std::path::{Path, PathBuf};

use ergode_draws::{DATA_FILE, INIT_FILE, PROGRAM_FILE};

use crate::data::{assignment, read_sources};
use crate::{Data, Error, Model, Program, Record, Terms};

/// A fit's folder, and what its `run.json` says.
pub struct StoredFit {
    path: PathBuf,
    record: Record,
}

impl StoredFit {
    pub fn open(path: impl Into<PathBuf>) -> Result<StoredFit, Error> {
        let path = path.into();
        Ok(StoredFit {
            record: Record::read(&path)?,
            path,
        })
    }

    /// Compiles its program with its data, and checks that neither has changed. Any
    /// `data` that is given replaces the fit's own copy, or the files that it was
    /// read from.
    pub fn model(&self, data: Option<Data>) -> Result<Model, Error> {
        let Some(program) = self.program_file()? else {
            return Err(self.refusal("it holds no Stan program"));
        };
        let program = Program::from_file(program, &self.include_paths())?;
        let data = match data {
            Some(data) => data,
            None => match self.data_sources()? {
                sources if sources.is_empty() && program.has_data() => {
                    return Err(
                        self.refusal("it doesn't say where its data is; give that with --data")
                    );
                }
                sources => read_sources(&sources)?,
            },
        };
        let model = program.compile(data, self.model_seed(), Terms::default())?;
        let recorded = match &self.record.resumption {
            Some(resumption) => Some(resumption.inputs.clone()),
            None => serde_json::from_value(self.record.settings["inputs"].clone()).ok(),
        };
        let engine = self.record.resumption.as_ref().map(|it| &it.engine);
        let is_same_engine = engine == Some(&crate::sampler::engine()?);
        let changes =
            |then| crate::inputs::changes_of_posterior(then, model.compiled(), is_same_engine);
        match recorded
            .filter(|inputs| !inputs.is_empty())
            .and_then(changes)
        {
            Some(names) => Err(self.refusal(&format!("there has been a change in {names}"))),
            None => Ok(model),
        }
    }

    fn refusal(&self, why: &str) -> Error {
        Error::Data(format!("can't use {}: {why}", self.path.display()).into())
    }

    /// Outside the command line, a model has a seed of its own, which by default is 0.
    pub(crate) fn model_seed(&self) -> u64 {
        match self.record.settings["program"].is_string() {
            true => self.record.seed,
            false => 0,
        }
    }

    pub(crate) fn program_file(&self) -> Result<Option<PathBuf>, Error> {
        match self.own_copy(PROGRAM_FILE) {
            None => self.recorded_file("program", "--model"),
            copy => Ok(copy),
        }
    }

    pub(crate) fn init_file(&self) -> Result<Option<PathBuf>, Error> {
        match self.own_copy(INIT_FILE) {
            None => self.recorded_file("init", "--init"),
            copy => Ok(copy),
        }
    }

    pub(crate) fn include_paths(&self) -> Vec<PathBuf> {
        let folders = self.record.settings["include_paths"].as_str();
        let folders = folders.into_iter().flat_map(|list| list.split(','));
        folders.flat_map(|folder| self.places(folder)).collect()
    }

    pub(crate) fn data_sources(&self) -> Result<Vec<PathBuf>, Error> {
        if let Some(copy) = self.own_copy(DATA_FILE) {
            return Ok(vec![copy]);
        }
        let recorded = &self.record.settings["data"];
        let sources = recorded
            .as_array()
            .map_or(std::slice::from_ref(recorded), Vec::as_slice);
        let sources = sources.iter().filter_map(|source| source.as_str());
        sources.map(|source| self.find(source, "--data")).collect()
    }

    /// The file that a setting names. `option` is the way to give its new place.
    fn recorded_file(&self, setting: &str, option: &str) -> Result<Option<PathBuf>, Error> {
        let path = self.record.settings[setting].as_str();
        path.map(|path| self.find(path, option)).transpose()
    }

    fn own_copy(&self, name: &str) -> Option<PathBuf> {
        Some(self.path.join(name)).filter(|path| path.exists())
    }

    /// The project may have moved as a whole.
    fn places(&self, path: &str) -> [PathBuf; 2] {
        let directory = self.record.settings["directory"]
            .as_str()
            .unwrap_or_default();
        [Path::new(directory).join(path), path.into()]
    }

    fn find(&self, path: &str, option: &str) -> Result<PathBuf, Error> {
        let why = match assignment(Path::new(path)) {
            Some((name, "")) => {
                format!("it doesn't keep the value of `{name}`; give all the data again")
            }
            _ => format!("{path} is no longer there; give its place"),
        };
        let found = self.places(path).into_iter().find(|place| place.exists());
        found.ok_or_else(|| self.refusal(&format!("{why} with {option}")))
    }
}
