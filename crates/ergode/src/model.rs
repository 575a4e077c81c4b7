//! A Stan program with its data, as a target.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use ergode_compile::{DeclaredAs, Evaluator, Options, budget_for, within_budget};
use ergode_jit::Isa;
use ergode_lang::Remark;
use ergode_sample::factors::Factors;
use ergode_sample::gibbs::{Conditionals, Integer};
use ergode_sample::{Defects, Marginal};

use crate::conditionals::{self, LazyConditionals};
use crate::defects::Watch;
use crate::derived::Derived;
use crate::factor_table::ProgramFactors;
use crate::field::{self, ProgramField};
use crate::marginal::{self, LazyMarginal};
use crate::{Curvature, Data, Density, Error, Minibatch, Target, TargetError, Variable};
use ergode_sample::field::{BlockCosts, Field};

/// The samplers draw starting points from a box of this radius.
const RADIUS: f64 = 2.0;

/// A Stan program compiled with its data.
///
/// Its points are the unconstrained parameters, in CmdStan's order. The `seed`
/// that it is made with matters only if its `transformed data` block draws
/// random numbers, which all chains then share.
#[derive(Clone)]
pub struct Model {
    compiled: ergode_compile::Model,
    start: Option<Data>,
    /// Of the box that random starting points come from.
    radius: f64,
    log_prior_mass: Arc<OnceLock<Result<f64, String>>>,
}

/// Which terms a model's log density has, beside those of its model block that
/// depend on parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// Those that make it a density of the unconstrained parameters. Without
    /// them, its mode is that of the constrained ones, and it is not fit to
    /// sample.
    pub jacobian: bool,
    /// Those that `~` drops.
    pub constants: bool,
}

impl Default for Terms {
    fn default() -> Terms {
        Terms {
            jacobian: true,
            constants: false,
        }
    }
}

impl Terms {
    /// Gives them to a program that has the default ones.
    pub(crate) fn of(self, program: ergode_lang::Program) -> Result<ergode_lang::Program, Error> {
        let program = if self.constants {
            ergode_lang::with_constants(&program)?
        } else {
            program
        };
        Ok(ergode_lang::Program {
            jacobian: self.jacobian,
            ..program
        })
    }
}

/// A Stan program that has been parsed and type-checked, and has no data yet.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) ergode_lang::Program);

impl Program {
    /// Reads a file. Its `#include`s are looked for in `include_paths`, and
    /// then beside it.
    pub fn from_file(path: impl AsRef<Path>, include_paths: &[PathBuf]) -> Result<Program, Error> {
        Ok(Program(ergode_lang::check_file_including(
            path.as_ref(),
            include_paths,
        )?))
    }

    /// Reads text. Its `#include`s are looked for in `include_paths`, and then
    /// in the current folder.
    pub fn from_source(text: &str, include_paths: &[PathBuf]) -> Result<Program, Error> {
        let folders = [include_paths, &[".".into()]].concat();
        Ok(Program(ergode_lang::check_source(
            "model.stan",
            text,
            &folders,
        )?))
    }

    /// Its text, with the files that it includes in place.
    pub fn code(&self) -> String {
        self.0.sources.whole_text()
    }

    /// Whole messages about what is valid in it but probably a mistake, such as a
    /// missing Jacobian. If it has old syntax, the first says so.
    pub fn warnings(&self) -> Vec<Remark> {
        self.0.messages(false)
    }

    /// Those, and one for each flat prior, which is usually deliberate.
    pub fn pedantic_warnings(&self) -> Vec<Remark> {
        self.0.messages(true)
    }

    /// Whether its data block has a variable of this name.
    pub fn declares_data(&self, name: &str) -> bool {
        self.0
            .data
            .variables
            .iter()
            .any(|variable| variable.name == name)
    }

    pub(crate) fn has_data(&self) -> bool {
        !self.0.data.variables.is_empty()
    }

    /// Compiles it with its data, and with these terms in its log density.
    pub fn compile(self, data: Data, seed: u64, terms: Terms) -> Result<Model, Error> {
        Model::new(terms.of(self.0)?, data, seed)
    }
}

impl Model {
    /// Like [`Model::from_file`] and then [`Model::with_terms`], but it
    /// compiles only once.
    pub fn from_file_with(
        path: impl AsRef<Path>,
        data: Data,
        seed: u64,
        terms: Terms,
    ) -> Result<Model, Error> {
        Program::from_file(path, &[])?.compile(data, seed, terms)
    }

    /// The same program, data and start, compiled again with these terms in its
    /// log density.
    pub fn with_terms(&self, terms: Terms) -> Result<Model, Error> {
        self.revised(terms.of(ergode_lang::without_constants(self.compiled.program())?)?)
    }

    /// A model whose points are the parameters' own values, and the coordinate
    /// of each of their columns.
    pub(crate) fn untransformed(&self) -> Result<(Model, Vec<usize>), Error> {
        let model = self.revised(self.compiled.program().untransformed())?;
        let numbered: Vec<f64> = (0..model.dimension())
            .map(|coordinate| coordinate as f64)
            .collect();
        let columns = model.compiled.constrain(&numbered)?;
        Ok((
            model,
            columns
                .into_iter()
                .map(|coordinate| coordinate as usize)
                .collect(),
        ))
    }

    pub(crate) fn revised(&self, program: ergode_lang::Program) -> Result<Model, Error> {
        let compiled = self.compiled.revised(program)?;
        Ok(Model {
            compiled,
            ..self.clone()
        })
    }

    /// Compiles the program in a file. Its `#include`s are looked for beside
    /// it; [`Program`] takes other folders.
    pub fn from_file(path: impl AsRef<Path>, data: Data, seed: u64) -> Result<Model, Error> {
        Model::from_file_with(path, data, seed, Terms::default())
    }

    /// Compiles the text of a program. Its `#include`s are looked for in the
    /// current folder.
    pub fn from_source(text: &str, data: Data, seed: u64) -> Result<Model, Error> {
        Program::from_source(text, &[])?.compile(data, seed, Terms::default())
    }

    /// Parses and type-checks the program in a file, which needs no data.
    pub fn check_file(path: impl AsRef<Path>) -> Result<(), Error> {
        Program::from_file(path, &[]).map(drop)
    }

    pub(crate) fn new(
        program: ergode_lang::Program,
        data: Data,
        seed: u64,
    ) -> Result<Model, Error> {
        let options = Options {
            seed,
            isa: isa()?,
            verify: false,
        };
        Ok(Model::of(ergode_compile::Model::new(
            program, data, options,
        )?))
    }

    fn of(compiled: ergode_compile::Model) -> Model {
        Model {
            compiled,
            start: None,
            radius: RADIUS,
            log_prior_mass: Arc::default(),
        }
    }

    /// The log of the prior's integral, or why the evidence can't be normalised.
    fn log_prior_mass(&self) -> &Result<f64, String> {
        let find = || crate::workflow::tempering_normaliser(self).map_err(|why| why.to_string());
        self.log_prior_mass.get_or_init(find)
    }

    /// Starts every chain from these values of some or all of the parameters.
    /// The others start at random.
    pub fn starting_from(self, values: Data) -> Model {
        Model {
            start: Some(values),
            ..self
        }
    }

    /// Draws the unconstrained parameters that have no starting value from
    /// (-radius, radius), and not (-2, 2).
    pub fn starting_within(self, radius: f64) -> Model {
        Model { radius, ..self }
    }

    /// The same program with other data.
    pub(crate) fn with_data(&self, data: Data) -> Result<Model, Error> {
        Ok(Model::of(self.compiled.with_data(data)?))
    }

    pub(crate) fn compiled(&self) -> &ergode_compile::Model {
        &self.compiled
    }

    /// The text of the program, with the files that it includes in place.
    pub fn code(&self) -> String {
        self.compiled.code()
    }

    /// The [warnings on its program](Program::warnings).
    pub fn warnings(&self) -> Vec<Remark> {
        self.compiled.program().messages(false)
    }

    /// The data that the program declares, as Stan JSON.
    pub fn data_json(&self) -> String {
        crate::stored_data::as_json(&self.compiled)
    }

    /// A sentence for each set of labels in the data, which says their codes.
    pub fn coding_notes(&self) -> Vec<String> {
        const SHOWN: usize = 8;
        let sentence = |coding: &ergode_compile::Coding| {
            let codes = (1..)
                .zip(&coding.labels)
                .map(|(code, label)| format!("{code} for {label:?}"));
            let mut codes = Vec::from_iter(codes.take(SHOWN)).join(", ");
            if coding.labels.len() > SHOWN {
                codes += &format!(", and so on up to {}", coding.labels.len());
            }
            format!(
                "the codes of `{}` are {codes}.",
                coding.variables.join("` and `")
            )
        };
        self.compiled.codings().iter().map(sentence).collect()
    }

    /// Whether the log density may be compiled again as it runs. Its last
    /// digits then depend on earlier points.
    pub fn recompiles(&self) -> bool {
        self.compiled.recompiles()
    }

    /// Evaluates the model outside a run, and may outlive it.
    pub fn evaluator(&self) -> Evaluator {
        self.compiled.evaluator()
    }

    /// How the program was compiled.
    pub fn describe(&self) -> String {
        let description = self.compiled.describe();
        if let Ok(parts) = self.compiled.shrinkage() {
            let found = crate::shrinkage::describe(parts.regression());
            return format!("{}\n{found}\n", description.trim_end());
        }
        // Deriving conditionals takes longer than compiling, and only a program
        // with ints is sure to need them.
        match self.compiled.integers() {
            [] if !self.may_have_field() => description,
            [] => match self.compiled.outline(None) {
                Some(outline) => {
                    let field = field::describe(&outline);
                    format!("{}\n{field} {}", description.trim_end(), field::CHOICE)
                }
                None => description,
            },
            _ => format!(
                "{}\n{}\n{}",
                description.trim_end(),
                self.summation_notes().join("\n"),
                conditionals::describe(&self.compiled)
            ),
        }
    }
}

impl Target for Model {
    fn dimension(&self) -> usize {
        self.compiled.dimension()
    }

    fn density(&self) -> impl Density {
        Compiled {
            evaluator: self.evaluator(),
            derived: Derived::new(&self.compiled),
            conditionals: LazyConditionals::new(&self.compiled),
            marginal: LazyMarginal::new(&self.compiled),
            watch: Watch::new(&self.compiled),
            budget: None,
        }
    }

    fn host(&self, stop: &Arc<AtomicBool>, work: &(dyn Fn() + Sync)) {
        ergode_compile::interruptible(stop, work);
    }

    fn may_learn(&self) -> bool {
        self.recompiles()
    }

    fn cost(&self) -> f64 {
        self.compiled.cost()
    }

    fn variables(&self) -> Vec<Variable> {
        let variable = |output: &ergode_compile::Output| Variable {
            name: output.name.clone(),
            dims: output.dims.clone(),
            derived: !matches!(output.declared_as, DeclaredAs::Parameter),
            integer: output.integer,
        };
        self.compiled.variables().iter().map(variable).collect()
    }

    fn integers(&self) -> Vec<Integer> {
        marginal::integers(self.compiled.integers())
    }

    fn summation_notes(&self) -> Vec<String> {
        marginal::notes(&self.compiled)
    }

    fn factors(&self) -> Result<Box<dyn Factors + '_>, TargetError> {
        Ok(Box::new(ProgramFactors {
            program: self.compiled.program(),
            table: self.compiled.factors()?,
        }))
    }

    fn may_have_field(&self) -> bool {
        let is_large = self.dimension() > field::FEW_PARAMETERS;
        is_large && self.compiled.integers().is_empty() && !self.recompiles()
    }

    fn field(
        &self,
        start: &[f64],
        worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<Box<dyn Field + '_>> {
        Some(Box::new(ProgramField::fit(&self.compiled, start, worth)?))
    }

    fn initialise(&self, point: &mut [f64]) -> Result<(), TargetError> {
        point
            .iter_mut()
            .for_each(|coordinate| *coordinate *= self.radius / RADIUS);
        let Some(values) = &self.start else {
            return Ok(());
        };
        let result = self.compiled.initialise(values.clone(), point);
        result.map_err(|error| format!("the starting values can't be used:\n{error}").into())
    }

    fn prior_start(&self, number: usize) -> Option<Vec<f64>> {
        self.compiled.prior_starts().get(number).cloned()
    }

    fn inputs(&self) -> Vec<(String, u64)> {
        let start = self.start.as_ref().map(|_| {
            let mut point = vec![0.0; self.dimension()];
            // Values that can't be used are reported when the chains start.
            let _ = self.initialise(&mut point);
            point
        });
        crate::inputs::of(&self.compiled, start.as_deref())
    }

    fn program_text(&self) -> Option<String> {
        Some(self.code())
    }

    fn labels(&self) -> Vec<(String, Vec<Vec<String>>)> {
        self.compiled.labels()
    }

    fn log_constant(&self, point: &[f64]) -> f64 {
        let constant = self.compiled.log_constant(point).unwrap_or(f64::NAN);
        constant - self.log_prior_mass().as_ref().unwrap_or(&f64::NAN)
    }

    fn why_no_evidence(&self) -> Option<String> {
        self.log_prior_mass().clone().err()
    }

    fn explain(&self, point: &[f64]) -> Option<TargetError> {
        self.compiled.explain(point).map(Into::into)
    }
}

struct Compiled {
    evaluator: Evaluator,
    derived: Derived,
    conditionals: LazyConditionals,
    marginal: LazyMarginal,
    watch: Watch,
    /// The most work that a gradient may take, if there is a limit.
    budget: Option<u64>,
}

impl Density for Compiled {
    #[inline]
    fn log_density_gradient(
        &mut self,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, TargetError> {
        let mut evaluate = || self.evaluator.log_density_gradient(point, gradient);
        match self.budget {
            None => Ok(self.watch.note_evaluation(point, evaluate()?)),
            Some(limit) => Ok(within_budget(limit, evaluate)
                .map_or(Ok(f64::NEG_INFINITY), |(result, _)| result)?),
        }
    }

    fn lanes(&mut self) -> usize {
        self.evaluator.lanes()
    }

    fn log_density_gradients(
        &mut self,
        points: &[&[f64]],
        gradients: &mut [Vec<f64>],
    ) -> Vec<Option<f64>> {
        self.evaluator.log_density_gradients(points, gradients)
    }

    fn limit_work(&mut self, usual: &[f64]) -> bool {
        let evaluate = || {
            self.evaluator
                .log_density_gradient(usual, &mut vec![0.0; usual.len()])
        };
        self.budget = within_budget(u64::MAX, evaluate).map(|(_, work)| budget_for(work));
        self.marginal.limit_work(usual);
        true
    }

    #[inline]
    fn log_density(&mut self, point: &[f64]) -> Result<f64, TargetError> {
        Ok(self
            .watch
            .note_evaluation(point, self.evaluator.log_density(point)?))
    }

    fn defects(&self) -> Defects {
        self.watch.defects()
    }

    fn has_learnt(&self) -> bool {
        self.evaluator.misses() > 0
    }

    fn use_threads(&mut self, threads: usize) {
        self.evaluator.use_threads(threads);
        self.marginal.threads = threads;
    }

    fn minibatch(&mut self, size: usize) -> Result<&mut dyn Minibatch, TargetError> {
        self.derived.minibatch(size)
    }

    fn curvature(&mut self) -> Result<&mut dyn Curvature, TargetError> {
        self.derived.curvature()
    }

    fn shrinkage(&mut self) -> Result<&mut dyn ergode_sample::Shrinkage, TargetError> {
        self.derived.shrinkage()
    }

    fn conditionals(&mut self) -> Result<&mut dyn Conditionals, TargetError> {
        self.conditionals.get()
    }

    #[inline]
    fn marginal(&mut self) -> Option<&mut dyn Marginal> {
        self.marginal.get()
    }

    fn write_draw(
        &mut self,
        point: &[f64],
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        self.watch.note_draw(point);
        Ok(self.evaluator.write_draw(point, key, row)?.map(Into::into))
    }
}

/// The widest instruction set that the processor has and `ERGODE_ISA` allows.
pub(crate) fn isa() -> Result<Isa, Error> {
    Isa::from_env().map_err(|error| Error::Usage(error.to_string()))
}
