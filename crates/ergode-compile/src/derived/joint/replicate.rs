//! Drawing the observations anew, given the parameters.
//!
//! A density of the library's is drawn from in vector code. One that is truncated,
//! conditional or the program's own is left to the interpreter, with its arguments
//! from that code. The weight of a part of a mixture is the whole term when that
//! part's density is 1 and the others are 0.

use ergode_lang::Span;
use rustc_hash::FxHashMap;

use super::draw::{Generator, UNBOUNDED, uniform};
use super::split::Observation;
use super::{Code, Joint, Runner, code, datum};
use crate::arithmetic::VariateSource;
use crate::derived::factors::Analysis;
use crate::fault::{Error, Fault, Outcome, Severity};
use crate::graph::Copier;
use crate::instance::Instance;
use crate::plan::Goal;
use crate::scalar::{Op, mix, stream_offset};
use crate::tape::Tape;
use crate::value::{Scalar, Value};

/// The log of a density that counts for nothing. Minus infinity could make NaN.
const IMPOSSIBLE: f64 = -1e100;

/// One number that is drawn.
pub struct Replicated {
    /// The variable of data that it is in, or else the first name in the variate.
    pub variable: String,
    /// Its place in that variable, with the last index fastest.
    pub offset: Option<usize>,
    pub observed: f64,
    /// Whether the observed value is only a bound on it.
    pub is_censored: bool,
}

/// Threads can share it.
pub struct Replicator {
    instance: Instance,
    code: Code,
    /// Each observation has one part, unless it is a mixture.
    observations: Vec<Vec<Component>>,
    pub columns: Vec<Replicated>,
}

/// Its symbols are the numbers of values of the code.
struct Component {
    generator: Generator,
    log_weight: Scalar,
    /// The density's, or else just a variate that the code has drawn.
    arguments: Vec<Value>,
    is_drawn: bool,
    bounds: [Scalar; 2],
}

struct Builder<'a> {
    joint: &'a Joint,
    copier: Copier<'a>,
    analysis: Analysis<'a>,
    /// Inputs that hold 0 and [`IMPOSSIBLE`].
    certain: Scalar,
    impossible: Scalar,
}

impl Joint {
    /// # Errors
    /// Which observation can't be drawn, and what to add.
    pub fn replicator(&self) -> Result<Replicator, Error> {
        self.rendered(|| {
            let mut copier = code::value_copier(&self.table);
            let first = self.instance.dimension();
            let [seed, certain, impossible] = [0, 1, 2].map(|extra| copier.gather(first + extra));
            let table = &self.table;
            let analysis = Analysis::new(&table.graph, &table.log, &table.columns);
            let mut builder = Builder {
                joint: self,
                copier,
                analysis,
                certain,
                impossible,
            };
            let mut observations = Vec::new();
            let mut columns = Vec::new();
            for observation in &self.split.observations {
                observations.push(builder.components(observation)?);
                self.add_columns(observation.densities[0], &mut columns);
            }
            let mut copier = builder.copier;
            self.trace_draws(&mut copier, seed, &mut observations)?;
            let values = number_symbols(&mut observations);
            Ok(Replicator {
                instance: self.instance.clone(),
                code: Code::new(copier, Goal::Values(&values), self.instance.options)?,
                observations,
                columns,
            })
        })
    }

    fn add_columns(&self, label: Scalar, columns: &mut Vec<Replicated>) {
        let (calls, row) = self.table.log.labelled(label).expect("it is a label");
        let variable = match calls.source {
            VariateSource::Data(slot) => self.data_variable(slot).name.as_str(),
            _ => variate_name(self.program().sources.text(calls.span)),
        };
        let offsets = calls.offsets.get(row as usize);
        for (index, observed) in calls.arguments(row)[0].scalars().iter().enumerate() {
            columns.push(Replicated {
                variable: variable.into(),
                offset: offsets.and_then(|all| Some(all.scalars()[index].number()? as usize)),
                observed: observed.as_number(),
                is_censored: self.program().distributions[&calls.node].is_tail,
            });
        }
    }

    /// Replaces the arguments of the components that the code can draw by their draws.
    fn trace_draws(
        &self,
        copier: &mut Copier,
        seed: Scalar,
        observations: &mut [Vec<Component>],
    ) -> Outcome<()> {
        let mut machine = self
            .instance
            .machine(std::mem::take(&mut copier.graph), seed);
        let components = observations.iter_mut().flatten();
        for (visit, component) in (0..).zip(components).filter(|(_, it)| it.is_drawn) {
            let generator = component.generator;
            let rng = generator.distribution.rng.expect("the library has one");
            let arguments = generator.rng_arguments(&component.arguments);
            let variate = machine.call_as_at(generator.node, rng, arguments, mix(0, visit));
            component.arguments = vec![variate.map_err(|fault| fault.at(generator.span))?];
        }
        copier.graph = machine.into_arithmetic();
        Ok(())
    }
}

/// The variable that the variate of a `~` or of a call of a density starts with.
fn variate_name(text: &str) -> &str {
    let variate = match text.split_once('~') {
        Some((variate, _)) => variate,
        None => text
            .split_once('(')
            .map_or(text, |(_, arguments)| arguments),
    };
    let mut words = variate.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    words.find(|word| !word.is_empty()).unwrap_or("y")
}

/// Lists the components' symbols, and puts their numbers in their places.
fn number_symbols(observations: &mut [Vec<Component>]) -> Vec<Scalar> {
    let mut values = Vec::new();
    let mut numbers = FxHashMap::default();
    for component in observations.iter_mut().flatten() {
        let arguments = component
            .arguments
            .iter_mut()
            .filter(|it| it.symbols().next().is_some());
        let scalars = arguments
            .flat_map(Value::scalars_mut)
            .chain(&mut component.bounds);
        for scalar in scalars
            .chain([&mut component.log_weight])
            .filter(|it| it.is_symbol())
        {
            let number = *numbers.entry(*scalar).or_insert_with(|| {
                values.push(*scalar);
                values.len() - 1
            });
            *scalar = crate::graph::input(number);
        }
    }
    values
}

impl Builder<'_> {
    fn components(&mut self, observation: &Observation) -> Outcome<Vec<Component>> {
        let table = &self.joint.table;
        let truncated = &self.joint.split.truncated;
        let labels = &observation.densities;
        let variate = |&label: &Scalar| {
            let (calls, row) = table.log.labelled(label)?;
            Some((datum(table, label), calls.arguments(row)[0].scalars()))
        };
        if labels.is_empty() || labels.iter().any(|it| variate(it) != variate(&labels[0])) {
            return Err(no_generator(observation.span));
        }
        let factors = Vec::from_iter(
            observation
                .factors
                .iter()
                .copied()
                .filter(|id| !truncated.contains_key(id)),
        );
        let are_cases = factors.len() == labels.len()
            && factors
                .iter()
                .zip(labels)
                .all(|(&id, &label)| table[id].value == label && table[id].is_conditional());
        let is_plain = matches!(factors[..], [only] if table[only].value == labels[0]);
        let mut components = Vec::new();
        for (index, &label) in labels.iter().enumerate() {
            let log_weight = if are_cases {
                let guard = self.copier.copy(table[factors[index]].guard)?;
                self.copier
                    .apply(Op::Select, &[guard, self.certain, self.impossible])
            } else if is_plain {
                Scalar::ZERO
            } else {
                self.log_weight(observation, label)?
            };
            components.push(self.component(label, log_weight, are_cases)?);
        }
        Ok(components)
    }

    fn log_weight(&mut self, observation: &Observation, chosen: Scalar) -> Outcome<Scalar> {
        let table = &self.joint.table;
        let factors = observation.factors.iter().copied();
        let factors = factors.filter(|id| !self.joint.split.truncated.contains_key(id));
        // What was copied for another part of the mixture no longer holds.
        self.joint
            .table
            .walk(factors.clone().map(|id| table[id].value), |symbol| {
                let is_above = table.log.labelled(symbol.into()).is_none()
                    && self.analysis.contents(symbol.into()).has_density();
                is_above.then(|| self.copier.copies.remove(&symbol.into()));
                is_above
            });
        for &label in &observation.densities {
            let stand_in = if label == chosen {
                self.certain
            } else {
                self.impossible
            };
            self.copier.copies.insert(label, stand_in);
        }
        code::sum(&mut self.copier, table, factors, observation.constant)
    }

    fn component(
        &mut self,
        label: Scalar,
        log_weight: Scalar,
        is_conditional: bool,
    ) -> Outcome<Component> {
        let program = self.joint.program();
        let (calls, row) = self.joint.table.log.labelled(label).expect("it is a label");
        let mut arguments = calls.arguments(row).to_vec();
        let generator = Generator::of(program, calls).filter(|it| it.can_draw(&arguments[0]));
        let generator = generator.ok_or_else(|| {
            let density = &program.functions[calls.function.0 as usize].name;
            let family = density.rsplit_once('_').map_or("", |(family, _)| family);
            let message = format!(
                "data can't be drawn from `{family}`; define `{family}_rng` in the functions block, \
                 with the arguments that follow the variate"
            );
            Severity::Fatal.fault(message).at(calls.span)
        })?;
        let truncation = calls.truncations.get(row as usize).copied();
        let mut bounds = truncation.unwrap_or(UNBOUNDED.map(Scalar::from));
        let symbolic = arguments
            .iter_mut()
            .filter(|it| it.symbols().next().is_some());
        for scalar in symbolic.flat_map(Value::scalars_mut).chain(&mut bounds) {
            *scalar = self.copier.copy(*scalar)?;
        }
        let is_library =
            |rng: ergode_lang::FunctionId| program.functions[rng.0 as usize].from_library;
        Ok(Component {
            generator,
            log_weight,
            arguments,
            is_drawn: generator.distribution.rng.is_some_and(is_library)
                && truncation.is_none()
                && !is_conditional,
            bounds,
        })
    }
}

fn no_generator(span: Span) -> Box<Fault> {
    let message = "data can't be drawn from this, as it is not one density or a mixture of densities. \
        Write it as a function `name_lpmf` of one count, or as `name_lpdf` with a `name_rng` beside it";
    Severity::Fatal.fault(message).at(span)
}

impl Replicator {
    pub fn runner(&self) -> Runner {
        self.code.runner()
    }

    /// Fills a row with a value for each column. Those that can't be drawn at this
    /// point are NaN.
    ///
    /// # Errors
    /// Which term is no mixture after all.
    pub fn draw(
        &self,
        runner: &mut Runner,
        point: &[f64],
        key: u64,
        mut row: &mut [f64],
    ) -> Result<(), Error> {
        row.fill(f64::NAN);
        let inputs = [point, &[stream_offset(key), 0.0, IMPOSSIBLE]].concat();
        let Some(values) = runner.values(&inputs).map(Vec::from_iter) else {
            return Ok(());
        };
        let number = |scalar: Scalar| {
            scalar
                .symbol()
                .map_or(scalar.as_number(), |it| values[it.row as usize])
        };
        let mut machine = self.instance.machine(Tape::default(), Scalar::ZERO);
        for (index, components) in (0..).zip(&self.observations) {
            let key = mix(key, index);
            let component =
                pick(components, number, key).map_err(|fault| self.instance.render(&fault))?;
            let variate = component.arguments[0].scalars();
            let own = row
                .split_off_mut(..variate.len())
                .expect("a place for each column");
            if component.is_drawn {
                own.iter_mut()
                    .zip(variate)
                    .for_each(|(value, &drawn)| *value = number(drawn));
                continue;
            }
            let with_numbers = |value: &Value| value.with_numbers(&mut value.symbols().map(number));
            let mut arguments = Vec::from_iter(component.arguments.iter().map(with_numbers));
            let bounds = component.bounds.map(number);
            if let Ok(variate) =
                component
                    .generator
                    .draw(&mut machine, &mut arguments, bounds, mix(key, 1))
            {
                own.iter_mut()
                    .zip(variate.scalars())
                    .for_each(|(value, drawn)| *value = drawn.as_number());
            }
        }
        Ok(())
    }
}

/// A component, by its weight.
fn pick(components: &[Component], number: impl Fn(Scalar) -> f64, key: u64) -> Outcome<&Component> {
    if let [
        only @ Component {
            log_weight: Scalar::ZERO,
            ..
        },
    ] = components
    {
        return Ok(only);
    }
    let weight = |component: &Component| number(component.log_weight).exp();
    let total: f64 = components.iter().map(weight).sum();
    if (total - 1.0).abs() > 1e-6 {
        return Err(no_generator(components[0].generator.span));
    }
    let mut share = uniform(key);
    let reaches = |component: &&Component| {
        share -= weight(component);
        share <= 0.0
    };
    Ok(components.iter().find(reaches).unwrap_or(&components[0]))
}
