//! A program together with its data, as the other crates see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ergode_lang::{Program, Variable};

use crate::data::{Coding, Data};
use crate::derived::conditional::Conditionals;
use crate::derived::conditional::marginal::{Marginal, Summation, counts};
use crate::derived::curvature::Curvature;
use crate::derived::factors::FactorTable;
use crate::derived::field::{BlockCosts, Field, FieldOutline};
use crate::derived::joint::Joint;
use crate::derived::minibatch::Minibatch;
use crate::derived::shrinkage::Shrinkage;
use crate::derived::{Cache, new_data};
use crate::evaluate::{self, Compiled, Evaluator, Rejection};
use crate::fault::{Error, Outcome};
use crate::graph::Purpose;
use crate::instance::{Instance, Output, on_deep_stack};
use crate::interpret::Linked;
use crate::passes::Options;

/// A compiled Stan program with its data. Clones share it.
#[derive(Clone)]
pub struct Model {
    compiled: Arc<Compiled>,
    cache: Arc<Cache>,
}

impl Model {
    pub fn new(program: Program, data: Data, options: Options) -> Result<Model, Error> {
        let linked = Linked::new(program, options);
        Model::compile(&linked, || Instance::load(&linked, data, options))
    }

    /// Compiles another form of the same program, whose variables have the same
    /// slots, with the same data.
    pub fn revised(&self, program: Program) -> Result<Model, Error> {
        let linked = Linked::new(program, self.instance().options);
        Model::compile(&linked, || self.instance().revised(&linked))
    }

    fn compile(
        linked: &Linked,
        instance: impl FnOnce() -> Outcome<Instance>,
    ) -> Result<Model, Error> {
        match on_deep_stack(|| Compiled::new(instance()?)) {
            Ok(compiled) => Ok(Model {
                compiled: Arc::new(compiled),
                cache: Arc::default(),
            }),
            Err(fault) => Err(fault.render(&linked.program.sources)),
        }
    }

    fn instance(&self) -> &Instance {
        &self.compiled.instance
    }

    fn rendered<T>(&self, outcome: Outcome<T>) -> Result<T, Error> {
        outcome.map_err(|fault| self.instance().render(&fault))
    }

    pub fn program(&self) -> &Program {
        self.instance().program()
    }

    /// The text of the program, with the files that it includes in place.
    pub fn code(&self) -> String {
        self.program().sources.whole_text()
    }

    /// The sizes and the numbers of a variable of data or transformed data that is
    /// not a tuple. Its last index runs fastest.
    pub fn value(&self, variable: &Variable) -> (&[usize], impl Iterator<Item = f64>) {
        let value = self.instance().global(variable);
        (
            value.dims(),
            value.scalars().iter().map(|it| it.as_number()),
        )
    }

    /// The values of its data block.
    pub fn data(&self) -> Data {
        let mut data = Data::default();
        for leaf in self
            .program()
            .data
            .variables
            .iter()
            .flat_map(Variable::leaves)
        {
            let (dims, numbers) = self.value(leaf);
            data.insert(&leaf.name, dims, Vec::from_iter(numbers));
        }
        data
    }

    /// The same program with other data.
    pub fn with_data(&self, data: Data) -> Result<Model, Error> {
        Model::new(self.program().clone(), data, self.instance().options)
    }

    /// Completes data that is to be predicted with what of its own still applies,
    /// but for the `observed` variables. `labels` are a fit's, by variable and axis.
    /// Returns the names of the containers that it adds.
    pub fn complete_new_data(
        &self,
        data: &mut Data,
        observed: &[&str],
        labels: &BTreeMap<String, Vec<Vec<String>>>,
    ) -> Result<Vec<String>, Error> {
        self.rendered(new_data::complete(self.instance(), data, observed, labels))
    }

    /// How the data that were given as text have been coded.
    pub fn codings(&self) -> &[Coding] {
        &self.instance().codings
    }

    /// The variables of a draw that those labels name the elements of, with the
    /// labels of each axis, or none.
    pub fn labels(&self) -> Vec<(String, Vec<Vec<String>>)> {
        self.instance().labels()
    }

    /// The number of unconstrained parameters.
    pub fn dimension(&self) -> usize {
        self.compiled.dimension
    }

    /// Each parameter's name, and how many of those are its own.
    pub fn free_lengths(&self) -> impl Iterator<Item = (&str, usize)> {
        let variables = &self.program().parameters.variables;
        let names = variables.iter().map(|variable| variable.name.as_str());
        names.zip(self.instance().free_lengths.iter().copied())
    }

    /// The coordinates of a point that are int parameters, each with its
    /// bounds.
    pub fn integers(&self) -> &[(usize, [i32; 2])] {
        &self.instance().integers
    }

    /// The variables of a draw, in order.
    pub fn variables(&self) -> &[Output] {
        &self.instance().outputs
    }

    /// Runs the compiled code. Each thread needs its own.
    pub fn evaluator(&self) -> Evaluator {
        Evaluator::new(self.compiled.clone(), true)
    }

    /// Runs the program as it is written, one operation at a time: the oracle
    /// for compiled code.
    pub fn interpreter(&self) -> Evaluator {
        Evaluator::new(self.compiled.clone(), false)
    }

    /// The values of the parameters alone, as a draw has them.
    pub fn constrain(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        self.rendered(self.instance().constrain(point))
    }

    /// The inverse of that. A value on a bound has an infinite free value.
    pub fn unconstrain(&self, columns: &[f64]) -> Result<Vec<f64>, Error> {
        self.rendered(self.instance().unconstrain(columns))
    }

    /// Overwrites the free values of the parameters that `values` has.
    pub fn initialise(&self, values: Data, point: &mut [f64]) -> Result<(), Error> {
        self.rendered(self.instance().initialise(values, point))
    }

    /// The constants that `~` drops from the log density, found at a point
    /// where that is finite. Slow.
    pub fn log_constant(&self, point: &[f64]) -> Option<f64> {
        self.instance().log_constant(point)
    }

    /// Why the log density or its gradient is rejected or not finite at a
    /// point, if it is. Slow.
    pub fn explain(&self, point: &[f64]) -> Option<Error> {
        evaluate::explain(self.instance(), point)
    }

    /// Fails if a check or a `reject` stops the program at a point. Slow.
    pub fn check_point(&self, point: &[f64]) -> Result<(), Error> {
        let tape = crate::tape::Tape::default();
        self.rendered(self.instance().interpret(tape, point, None).map(drop))
    }

    /// Why a point has no density, given another that has one. Slow.
    pub fn rejection(&self, rejected: &[f64], accepted: &[f64]) -> Option<Rejection> {
        let find = || Ok(evaluate::rejection(self.instance(), rejected, accepted));
        on_deep_stack(find).ok()?
    }

    /// Roughly how many nanoseconds a gradient takes. It is counted, so it is
    /// the same in every run.
    pub fn cost(&self) -> f64 {
        const INTERPRETED: f64 = 1e5;
        match self.compiled.first_version(Purpose::Density) {
            Ok(version) => version.executable.cost,
            Err(_) => INTERPRETED,
        }
    }

    /// Whether the log density may be compiled again as it runs. Its last
    /// digits then depend on earlier points.
    pub fn recompiles(&self) -> bool {
        match self.compiled.first_version(Purpose::Density) {
            Ok(version) => !version.assumptions.is_empty(),
            Err(_) => true,
        }
    }

    /// Whether the log density and the draws, in that order, run as machine
    /// code from the start.
    pub fn is_native(&self) -> [bool; 2] {
        [Purpose::Density, Purpose::Draws]
            .map(|purpose| self.compiled.first_version(purpose).is_ok())
    }

    /// Says how the model compiled.
    pub fn describe(&self) -> String {
        evaluate::describe(&self.compiled)
    }

    /// A sentence for each part of the log density that may run slowly, with
    /// its place and what to change.
    pub fn slow_code(&self) -> Vec<String> {
        evaluate::slow_code(&self.compiled, Purpose::Density)
    }

    /// The log density's term graph after each pass, and then its plan, for
    /// someone who works on the compiler.
    pub fn listing(&self) -> Result<String, Error> {
        self.rendered(on_deep_stack(|| evaluate::listing(self.instance())))
    }

    /// The terms of the log density, each with its family, its variate and its
    /// place in the source. Every call traces the program again.
    ///
    /// # Errors
    /// Why the program has no fixed terms.
    pub fn factors(&self) -> Result<FactorTable, Error> {
        self.rendered(on_deep_stack(|| FactorTable::trace(self.instance())))
    }

    /// The log density as a prior and observations. Every call traces the program
    /// again.
    ///
    /// # Errors
    /// Which statement can't be told to be either, and what to add.
    pub fn joint(&self) -> Result<Joint, Error> {
        self.rendered(on_deep_stack(|| Joint::new(self.instance())))
    }

    /// The same, but the observations are the elements of `log_lik`. It is `None`
    /// if the program has no such variable.
    pub fn joint_by_log_lik(&self) -> Result<Option<Joint>, Error> {
        self.rendered(on_deep_stack(|| Joint::by_log_lik(self.instance())))
    }

    /// Rough draws from the prior, as unconstrained points, or none if that is not
    /// cheap. They are made by the first call.
    pub fn prior_starts(&self) -> &[Vec<f64>] {
        self.cache.prior_starts(self.instance())
    }

    /// Derives each parameter's conditional distribution, the first time that
    /// it is called.
    ///
    /// # Errors
    /// Why the program has no fixed terms to derive them from.
    pub fn conditionals(&self) -> Result<Conditionals, Error> {
        self.rendered(self.cache.conditionals(&self.compiled))
    }

    /// Decides which int parameters to sum out, and compiles their sum, the
    /// first time that it is called.
    ///
    /// # Errors
    /// Why the program has no fixed terms to sum.
    pub fn summation(&self) -> Result<Arc<Summation>, Error> {
        self.rendered(self.cache.summation(self.instance()))
    }

    /// The density with those ints summed out, if there are any.
    pub fn marginal(&self) -> Option<Marginal> {
        Marginal::new(&*self.summation().ok()?, &self.compiled)
    }

    /// Whether an element of an int parameter is a count, and a point would
    /// still have a density if that were `value`, whatever its bounds. Slow.
    pub fn could_count_to(&self, point: &[f64], element: (&str, usize), value: f64) -> bool {
        let instance = self.instance();
        let there = on_deep_stack(|| counts::log_density_with(instance, point, element, value));
        there.is_ok_and(f64::is_finite)
            && self.cache.counts(instance).iter().any(|it| it == element.0)
    }

    /// Coordinates for the latent Gaussian field, if there is one and its blocks
    /// are `worth` the work. They depend on the `start` of the search for them,
    /// and calls with the same one share that search.
    pub fn field(
        &self,
        start: &[f64],
        worth: &(dyn Fn(&[BlockCosts]) -> bool + Sync),
    ) -> Option<Field> {
        self.cache.field(&self.compiled, self.cost(), start, worth)
    }

    /// Which parameters a field is made of. Without one, the program is read
    /// for it, which may be slow.
    pub fn outline(&self, field: Option<&Field>) -> Option<FieldOutline> {
        match field {
            Some(field) => Some(field.approximation().outline(self.instance())),
            None => on_deep_stack(|| Ok(FieldOutline::read(self.instance(), self.cost()))).ok()?,
        }
    }

    /// Finds the terms that have a row for each observation, and compiles
    /// batches of about `size` of them.
    ///
    /// # Errors
    /// Why the cost of a batch would follow the size of the data.
    pub fn minibatch(&self, size: usize) -> Result<Minibatch, Error> {
        self.rendered(self.cache.minibatch(self.instance(), size))
    }

    /// Takes apart a regression with a shrinkage prior, the first time that it
    /// is called.
    ///
    /// # Errors
    /// Why the program is not one.
    pub fn shrinkage(&self) -> Result<Shrinkage, Error> {
        let shrinkage = self.cache.shrinkage(self.instance());
        shrinkage.map_err(|fault| fault.brief(&self.program().sources))
    }

    /// Compiles the higher derivatives, the first time that it is called.
    ///
    /// # Errors
    /// Why they can't be compiled, such as a solver that has only a first
    /// derivative.
    pub fn curvature(&self) -> Result<Curvature, Error> {
        let curvature = self.cache.curvature(self.instance());
        curvature.map_err(|fault| fault.brief(&self.program().sources))
    }
}
