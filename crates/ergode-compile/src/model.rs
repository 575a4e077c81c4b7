//! A program together with its data: the pipeline from end to end.

use std::sync::{Arc, Mutex, OnceLock};

use ergode_jit::Isa;
use ergode_lang::{Base, Program};

use crate::data::Data;
use crate::evaluator::Evaluator;
use crate::executable::{Executable, Step};
use crate::fault::{Error, Fault, Outcome, Severity};
use crate::interpret::{Arithmetic, Limits, Linked, Machine};
use crate::memory;
use crate::plan::Goal;
use crate::route::{Native, Purpose, Route};
use crate::scalar::stream_offset;
use crate::tape::Tape;
use crate::trace::Graph;
use crate::value::{Scalar, Value};

/// About the least memory that an element of a parameter, and of any other
/// variable in a draw, takes to compile.
const PARAMETER_BYTES: usize = 128;
const COLUMN_BYTES: usize = 48;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Seeds the random draws of transformed data.
    pub seed: u64,
    pub isa: Isa,
}

/// A variable that every draw has a value for. A tuple gives one for each
/// member, named like `t.2:1`, and a complex number one for each part, named
/// like `z.2.real`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub name: String,
    pub dims: Vec<usize>,
    pub integer: bool,
    pub declared_as: DeclaredAs,
}

/// The block that declares a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeclaredAs {
    Parameter,
    Transformed,
    Generated,
}

/// A compiled Stan program with its data. Clones share it.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub instance: Instance,
    pub dimension: usize,
    pub density: Route,
    /// These are compiled when first used, as a gradient does not need them.
    draws: OnceLock<Route>,
    value: OnceLock<Route>,
    pub conditionals: crate::conditional::Cache,
    pub curvature: OnceLock<Outcome<Arc<crate::curvature::Derivatives>>>,
    pub minibatch: Mutex<Option<crate::minibatch::Cached>>,
}

/// A program whose data and transformed data have their values.
#[derive(Clone)]
pub(crate) struct Instance {
    linked: Arc<Linked>,
    globals: Vec<Value>,
    pub isa: Isa,
    outputs: Vec<Output>,
    /// By parameter: how many free values it has.
    free: Vec<usize>,
    integers: Vec<(usize, [i32; 2])>,
}

impl Model {
    pub fn new(program: Program, data: Data, options: Options) -> Result<Model, Error> {
        if let Some(refusal) = &program.unsupported {
            return Err(Severity::Fatal
                .fault(&refusal.message)
                .at(refusal.span)
                .render(&program.sources));
        }
        let linked = Linked::new(program, options.isa);
        Model::compile(&linked, || {
            let unset = vec![Value::NOTHING; linked.program.slots];
            let mut machine = Machine::new(
                &linked,
                &unset,
                Tape::default(),
                stream_offset(options.seed).into(),
            );
            machine.load_data(data)?;
            Instance::new(&linked, machine, options.isa)
        })
    }

    /// Compiles another form of the same program, whose variables have the same
    /// slots, with the same data.
    pub fn revised(&self, program: Program) -> Result<Model, Error> {
        let Instance { globals, isa, .. } = &self.0.instance;
        let linked = Linked::new(program, *isa);
        Model::compile(&linked, || {
            Instance::new(
                &linked,
                Machine::new(&linked, globals, Tape::default(), Scalar::ZERO),
                *isa,
            )
        })
    }

    pub fn program(&self) -> &Program {
        self.0.instance.program()
    }

    /// The sizes and then the bits of a variable of data or transformed data
    /// that is not a tuple.
    pub fn words(&self, variable: &ergode_lang::Variable) -> impl Iterator<Item = u64> {
        let value = &self.0.instance.globals[variable.slot.0 as usize];
        value
            .dims()
            .iter()
            .map(|&size| size as u64)
            .chain(value.scalars().iter().map(|scalar| scalar.bits()))
    }

    /// The values of the parameters alone, as a draw has them.
    pub fn constrain(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        let instance = &self.0.instance;
        let mut machine = instance.machine(Tape::default(), Scalar::ZERO);
        let mut values = Vec::new();
        let mut variables = self.program().parameters.variables.iter();
        let outcome = machine.set_parameters(&numbers(point));
        let outcome = outcome
            .and_then(|()| variables.try_for_each(|it| machine.write_columns(it, &mut values)));
        outcome.map_err(|fault| instance.render(&fault))?;
        Ok(values.iter().map(|value| value.as_number()).collect())
    }

    fn compile(
        linked: &Linked,
        instance: impl FnOnce() -> Outcome<Instance>,
    ) -> Result<Model, Error> {
        let compiled = on_deep_stack(|| {
            let instance = instance()?;
            match instance.compile(Purpose::Density, None, Limits::default()) {
                Err(fault) if fault.severity == Severity::Fatal => Err(fault),
                density => Ok(Compiled {
                    dimension: instance.dimension(),
                    instance,
                    density,
                    draws: OnceLock::new(),
                    value: OnceLock::new(),
                    conditionals: Default::default(),
                    curvature: OnceLock::new(),
                    minibatch: Mutex::default(),
                }),
            }
        });
        compiled
            .map(|compiled| Model(Arc::new(compiled)))
            .map_err(|fault| fault.render(&linked.program.sources))
    }

    /// Roughly how many nanoseconds a gradient takes. It is counted, so it is
    /// the same in every run.
    pub fn cost(&self) -> f64 {
        const INTERPRETED: f64 = 1e5;
        self.0
            .density
            .as_ref()
            .map_or(INTERPRETED, |native| native.executable.cost)
    }

    /// The text of the program, with the files that it includes in place.
    pub fn code(&self) -> String {
        self.0.instance.program().sources.whole_text()
    }

    /// The number of unconstrained parameters.
    pub fn dimension(&self) -> usize {
        self.0.dimension
    }

    /// Each parameter's name, and how many of those are its own.
    pub fn free_lengths(&self) -> impl Iterator<Item = (&str, usize)> {
        let names = self
            .program()
            .parameters
            .variables
            .iter()
            .map(|variable| variable.name.as_str());
        names.zip(self.0.instance.free.iter().copied())
    }

    /// The coordinates of a point that are int parameters, each with its
    /// bounds.
    pub fn integers(&self) -> &[(usize, [i32; 2])] {
        &self.0.instance.integers
    }

    /// The variables of a draw, in order.
    pub fn variables(&self) -> &[Output] {
        &self.0.instance.outputs
    }

    /// Runs the compiled code. Each thread needs its own.
    pub fn evaluator(&self) -> Evaluator {
        Evaluator::new(self.clone(), true)
    }

    /// Runs the program as it is written, one operation at a time: the oracle
    /// for compiled code.
    pub fn interpreter(&self) -> Evaluator {
        Evaluator::new(self.clone(), false)
    }

    /// Overwrites the free values of the parameters that `values` has.
    pub fn initialise(&self, mut values: Data, point: &mut [f64]) -> Result<(), Error> {
        let instance = &self.0.instance;
        let mut machine = instance.machine(Tape::default(), Scalar::ZERO);
        let mut rest = point;
        for (variable, &len) in instance
            .program()
            .parameters
            .variables
            .iter()
            .zip(&instance.free)
        {
            let free;
            (free, rest) = rest.split_at_mut(len);
            if values.contains(&variable.name) {
                let given = machine
                    .unconstrain(variable, &mut values)
                    .map_err(|fault| instance.render(&fault))?;
                if given.iter().any(|value| !value.as_number().is_finite()) {
                    let message = format!(
                        "{} must start at a finite value strictly inside its bounds",
                        variable.name
                    );
                    return Err(instance.render(&Severity::Fatal.fault(message).at(variable.span)));
                }
                free.iter_mut()
                    .zip(given)
                    .for_each(|(free, value)| *free = value.as_number());
            }
            // The bounds of later parameters may depend on this one.
            machine
                .constrain(variable, &numbers(free))
                .map_err(|fault| instance.render(&fault))?;
        }
        Ok(())
    }

    /// The constants that `~` drops from the log density, found at a point
    /// where that is finite. Slow.
    pub fn log_constant(&self, point: &[f64]) -> Option<f64> {
        let dropping = &self.0.instance;
        let linked = Linked::new(
            ergode_lang::with_constants(dropping.program()).ok()?,
            dropping.isa,
        );
        let keeping = Instance {
            linked,
            ..dropping.clone()
        };
        let at = |instance: &Instance| instance.interpret(Tape::default(), point, None);
        on_deep_stack(|| Ok(at(&keeping)? - at(dropping)?)).ok()
    }

    /// Says how the model compiled.
    pub fn describe(&self) -> String {
        let instance = &self.0.instance;
        let describe = |name, route: &Route| match route {
            Ok(native) => {
                let loops = native.executable.loops;
                let calls = native.executable.calls.len();
                let shared = match native
                    .executable
                    .steps
                    .iter()
                    .filter(|step| matches!(step, Step::Shared(_)))
                    .count()
                {
                    0 => String::new(),
                    count => format!(", {count} shared among threads"),
                };
                let note = |fault| {
                    format!(
                        "\nit is compiled again as needed, since\n{}",
                        instance.render(fault)
                    )
                };
                let notes: String = native.assumptions.iter().map(note).collect();
                format!(
                    "{name}: machine code for {} (loops: {loops}{shared}, matrix and solver calls: {calls}){notes}",
                    instance.isa
                )
            }
            Err(fault) => format!(
                "{name}: interpreted, which is far slower, unless it can be compiled for the points that it meets\n{}",
                instance.render(fault)
            ),
        };
        let is_rejected = self
            .0
            .density
            .as_ref()
            .is_err_and(|fault| fault.severity == Severity::Reject);
        let reason = is_rejected
            .then(|| self.explain(&vec![1.0; self.dimension()]))
            .flatten();
        let density = match reason.filter(Error::is_about_data) {
            Some(reason) => format!("log density: it can't be computed from this data\n{reason}"),
            None => describe("log density", &self.0.density),
        };
        let draws = describe("draws", self.0.route(Purpose::Draws));
        format!(
            "unconstrained parameters: {}\n{density}\n{draws}",
            self.dimension()
        )
    }

    /// Whether the log density may be compiled again as it runs. Its last
    /// digits then depend on earlier points.
    pub fn recompiles(&self) -> bool {
        !self
            .0
            .density
            .as_ref()
            .is_ok_and(|native| native.assumptions.is_empty())
    }

    /// Whether the log density and the draws, in that order, run as machine
    /// code from the start.
    pub fn is_native(&self) -> [bool; 2] {
        [&self.0.density, self.0.route(Purpose::Draws)].map(Route::is_ok)
    }
}

impl Compiled {
    pub fn route(&self, purpose: Purpose) -> &Route {
        let compile = || on_deep_stack(|| self.instance.compile(purpose, None, Limits::default()));
        match purpose {
            Purpose::Density | Purpose::Rewriting => &self.density,
            Purpose::Value => self.value.get_or_init(compile),
            Purpose::Draws => self.draws.get_or_init(compile),
        }
    }
}

impl Instance {
    /// `machine` has loaded the data.
    fn new<'p>(
        linked: &'p Arc<Linked>,
        mut machine: Machine<'p, Tape>,
        isa: Isa,
    ) -> Outcome<Instance> {
        let program = &linked.program;
        let mut outputs = Vec::new();
        let mut free = Vec::new();
        let mut integers = Vec::new();
        let mut bytes = 0;
        for (block, declared_as) in [
            (&program.parameters, DeclaredAs::Parameter),
            (&program.transformed_parameters, DeclaredAs::Transformed),
            (&program.generated_quantities, DeclaredAs::Generated),
        ] {
            for variable in &block.variables {
                bytes += machine.scalar_count(variable)?
                    * if declared_as == DeclaredAs::Parameter {
                        PARAMETER_BYTES
                    } else {
                        COLUMN_BYTES
                    };
                let refusal = |why| {
                    Severity::Fatal.fault(format!("the variables up to `{}` {why}", variable.name))
                };
                memory::require(bytes).map_err(|why| refusal(why).at(variable.span))?;
                for (name, dims, ty) in machine.column_runs(variable)? {
                    outputs.push(Output {
                        name,
                        dims,
                        integer: ty.base == Base::Int,
                        declared_as,
                    });
                }
                if declared_as == DeclaredAs::Parameter {
                    if variable.ty.base == Base::Int {
                        integers.extend((free.iter().sum()..).zip(machine.ranges(variable)?));
                    }
                    free.push(machine.free_len(variable)?);
                }
            }
        }
        Ok(Instance {
            globals: machine.into_globals(),
            linked: linked.clone(),
            isa,
            outputs,
            free,
            integers,
        })
    }

    pub fn program(&self) -> &Program {
        &self.linked.program
    }

    fn dimension(&self) -> usize {
        self.free.iter().sum()
    }

    pub fn machine<A: Arithmetic>(&self, arithmetic: A, seed: Scalar) -> Machine<'_, A> {
        Machine::new(&self.linked, &self.globals, arithmetic, seed)
    }

    pub fn render(&self, fault: &Fault) -> Error {
        fault.render(&self.program().sources)
    }

    /// The log density and its gradient if there is room for it, by the
    /// interpreter.
    pub fn interpret(
        &self,
        mut tape: Tape,
        point: &[f64],
        gradient: Option<&mut [f64]>,
    ) -> Outcome<f64> {
        let free = if gradient.is_some() {
            tape.given(point)
        } else {
            numbers(point)
        };
        let mut machine = self.machine(tape, Scalar::ZERO);
        machine.run_density(&free)?;
        let log_density = machine.arithmetic.log_density();
        gradient
            .map_or(Ok(()), |gradient| machine.arithmetic.gradient(gradient))
            .map(|()| log_density)
    }

    /// One draw by the interpreter. A fault leaves NaN in the columns of the
    /// blocks that it stopped.
    pub fn interpret_draw(&self, point: &[f64], seed: f64, row: &mut [f64]) -> Outcome<()> {
        let mut values = Vec::new();
        let outcome = self.run_draw(
            &mut self.machine(Tape::default(), seed.into()),
            &numbers(point),
            &mut values,
        );
        row.fill(f64::NAN);
        row.iter_mut()
            .zip(values)
            .for_each(|(column, value)| *column = value.as_number());
        outcome
    }

    /// Appends the values of each block's variables once the block has run and
    /// passed its checks.
    fn run_draw<'p, A: Arithmetic>(
        &'p self,
        machine: &mut Machine<'p, A>,
        free: &[Scalar],
        values: &mut Vec<Scalar>,
    ) -> Outcome<()> {
        let program = self.program();
        machine.set_parameters(free)?;
        for block in [
            &program.parameters,
            &program.transformed_parameters,
            &program.generated_quantities,
        ] {
            if !std::ptr::eq(block, &program.parameters) {
                machine.run_block(block)?;
            }
            block
                .variables
                .iter()
                .try_for_each(|variable| machine.write_columns(variable, values))?;
        }
        Ok(())
    }

    /// Traces and compiles. Anything that must be assumed is made to hold at
    /// `inputs`.
    pub fn compile(&self, purpose: Purpose, inputs: Option<&[f64]>, limits: Limits) -> Route {
        // A version that is made for a point has its rare cases from the start.
        self.compile_cases(purpose, inputs, limits, inputs.is_none())
    }

    pub fn compile_cases(
        &self,
        purpose: Purpose,
        inputs: Option<&[f64]>,
        limits: Limits,
        skips_rare: bool,
    ) -> Route {
        let (mut graph, values, limits) = self.trace(purpose, inputs, limits, skips_rare)?;
        let goal = match purpose {
            Purpose::Density | Purpose::Rewriting => Goal::Density,
            Purpose::Value => Goal::Value,
            Purpose::Draws => Goal::Values(&values),
        };
        graph.simplify();
        let assumptions = std::mem::take(&mut graph.assumptions);
        let only_rejects = !graph.can_be_fatal && assumptions.is_empty();
        let executable = crate::emit::compile(graph, goal, self.isa)?;
        Ok(Arc::new(Native {
            executable,
            only_rejects,
            assumptions,
            limits,
            thorough: OnceLock::new(),
        }))
    }

    /// Compiles what `rewrite` makes of the log density, whose trace must hold
    /// at every point.
    pub fn rewritten<T>(
        &self,
        rewrite: impl FnOnce(&mut Graph) -> Outcome<T>,
    ) -> Outcome<(Executable, T)> {
        on_deep_stack(|| {
            let (mut graph, ..) = self.trace(Purpose::Rewriting, None, Limits::default(), false)?;
            graph.assumptions.pop().map_or(Ok(()), Err)?;
            let made = rewrite(&mut graph)?;
            Ok((crate::emit::compile(graph, Goal::Density, self.isa)?, made))
        })
    }

    /// The term graph, the values of a draw, and the limits that were enough.
    fn trace(
        &self,
        purpose: Purpose,
        inputs: Option<&[f64]>,
        mut limits: Limits,
        skips_rare: bool,
    ) -> Outcome<(Graph, Vec<Scalar>, Limits)> {
        let dimension = self.dimension();
        loop {
            let (mut graph, symbols) = Graph::new(
                dimension + usize::from(purpose == Purpose::Draws),
                inputs,
                purpose,
            );
            graph.skips_rare = skips_rare;
            let mut machine = self.machine(
                graph,
                symbols.get(dimension).copied().unwrap_or(Scalar::ZERO),
            );
            let mut values = Vec::new();
            machine.limits = limits.renewed();
            match purpose {
                Purpose::Density | Purpose::Rewriting | Purpose::Value => {
                    machine.run_density(&symbols)?
                }
                Purpose::Draws => self.run_draw(&mut machine, &symbols, &mut values)?,
            }
            limits = std::mem::take(&mut machine.limits);
            if !limits.changed {
                return Ok((machine.into_arithmetic(), values, limits));
            }
        }
    }
}

fn numbers(values: &[f64]) -> Vec<Scalar> {
    values.iter().map(|&value| value.into()).collect()
}

pub fn on_deep_stack<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let refused = |error| {
        Severity::Fatal.fault(format!(
            "there is no memory for the compiler's stack: {error}"
        ))
    };
    ergode_lang::on_deep_stack(work).map_err(refused)?
}
