//! A program whose data and transformed data have their values, ready to be
//! interpreted or traced.

use std::sync::Arc;

use ergode_lang::{Base, Program, Variable};

use crate::arithmetic::Arithmetic;
use crate::data::{Coding, Data, variable_in};
use crate::fault::{Error, Fault, Outcome, Severity};
use crate::graph::{Graph, Purpose};
use crate::interpret::{Deferred, Limits, Linked, Machine, Obstacles, Prints};
use crate::passes::Options;
use crate::resources::memory;
use crate::scalar::stream_offset;
use crate::tape::Tape;
use crate::value::{Scalar, Value};

/// About the least memory that an element of a parameter, and of any other
/// variable in a draw, takes to compile.
const PARAMETER_BYTES: usize = 128;
const COLUMN_BYTES: usize = 48;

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

#[derive(Clone)]
pub struct Instance {
    linked: Arc<Linked>,
    globals: Vec<Value>,
    pub options: Options,
    pub outputs: Vec<Output>,
    /// Those of the data that were given as text.
    pub codings: Vec<Coding>,
    /// By parameter: how many free values it has.
    pub free_lengths: Vec<usize>,
    /// The coordinates that are int parameters, each with its bounds.
    pub integers: Vec<(usize, [i32; 2])>,
}

/// What one run of a program on symbols leaves.
pub struct Trace {
    pub graph: Graph,
    /// The columns of a draw: the parameters' for [`Purpose::Factors`], and for
    /// [`Purpose::Draws`] all of them, and then the deferred steps' symbols.
    pub values: Vec<Scalar>,
    /// For [`Purpose::Factors`], the variables as the run left them.
    pub globals: Vec<Value>,
    /// The limits on loops and recursions that were enough.
    pub limits: Limits,
    pub prints: Prints,
    pub deferred: Deferred,
}

impl Instance {
    /// Reads the data, and runs the transformed data block.
    pub fn load(linked: &Arc<Linked>, mut data: Data, options: Options) -> Outcome<Instance> {
        let codings = data.complete(&linked.program.data.variables);
        let codings = codings.map_err(|error| Severity::Fatal.fault(error.to_string()))?;
        let unset = vec![Value::NOTHING; linked.program.slots];
        let seed = stream_offset(options.seed);
        let mut machine = Machine::new(linked, &unset, Tape::default(), seed.into());
        machine.load_data(data)?;
        Instance::new(linked, machine, codings, options)
    }

    /// Another form of the same program, whose variables have the same slots,
    /// with the same data.
    pub fn revised(&self, linked: &Arc<Linked>) -> Outcome<Instance> {
        let mut globals = self.globals.clone();
        globals.resize(linked.program.slots, Value::NOTHING);
        let machine = Machine::new(linked, &globals, Tape::default(), Scalar::ZERO);
        Instance::new(linked, machine, self.codings.clone(), self.options)
    }

    /// `machine` has loaded the data.
    fn new<'p>(
        linked: &'p Arc<Linked>,
        mut machine: Machine<'p, Tape>,
        codings: Vec<Coding>,
        options: Options,
    ) -> Outcome<Instance> {
        let program = &linked.program;
        let mut outputs = Vec::new();
        let mut free_lengths = Vec::new();
        let mut integers = Vec::new();
        let mut bytes = 0;
        for (block, declared_as, bytes_each) in [
            (&program.parameters, DeclaredAs::Parameter, PARAMETER_BYTES),
            (
                &program.transformed_parameters,
                DeclaredAs::Transformed,
                COLUMN_BYTES,
            ),
            (
                &program.generated_quantities,
                DeclaredAs::Generated,
                COLUMN_BYTES,
            ),
        ] {
            for variable in &block.variables {
                bytes += machine.scalar_count(variable)? * bytes_each;
                if let Err(why) = memory::require(bytes) {
                    let message = format!("the variables up to `{}` {why}", variable.name);
                    return Err(Severity::Fatal.fault(message).at(variable.span));
                }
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
                        let first: usize = free_lengths.iter().sum();
                        integers.extend((first..).zip(machine.ranges(variable)?));
                    }
                    free_lengths.push(machine.free_len(variable)?);
                }
            }
        }
        Ok(Instance {
            globals: machine.into_globals(),
            linked: linked.clone(),
            options,
            outputs,
            codings,
            free_lengths,
            integers,
        })
    }

    pub fn program(&self) -> &Program {
        &self.linked.program
    }

    pub fn dimension(&self) -> usize {
        self.free_lengths.iter().sum()
    }

    /// The variables of a draw that have an axis as long as some labels' bound, with
    /// the labels of each axis. Other axes have none.
    pub fn labels(&self) -> Vec<(String, Vec<Vec<String>>)> {
        let of_axis = |size| {
            let slot = variable_in(size)?;
            let coding = self
                .codings
                .iter()
                .find(|coding| coding.bound == Some(slot))?;
            Some(coding.labels.clone())
        };
        let program = self.program();
        let blocks = [
            &program.parameters,
            &program.transformed_parameters,
            &program.generated_quantities,
        ];
        let variables = blocks.into_iter().flat_map(|block| &block.variables);
        let labelled = variables.map(|variable| {
            let axes = variable
                .sizes
                .iter()
                .map(|size| of_axis(size).unwrap_or_default());
            (variable.name.clone(), Vec::from_iter(axes))
        });
        labelled
            .filter(|(_, axes)| axes.iter().any(|axis| !axis.is_empty()))
            .collect()
    }

    /// The value of a variable of data or transformed data.
    pub fn global(&self, variable: &Variable) -> &Value {
        &self.globals[variable.slot.0 as usize]
    }

    pub fn machine<A: Arithmetic>(&self, arithmetic: A, seed: Scalar) -> Machine<'_, A> {
        Machine::new(&self.linked, &self.globals, arithmetic, seed)
    }

    /// A machine that goes on from where a trace has left its variables.
    pub fn machine_with<A: Arithmetic>(&self, globals: &[Value], arithmetic: A) -> Machine<'_, A> {
        Machine::new(&self.linked, globals, arithmetic, Scalar::ZERO)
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
    pub fn interpret_draw(
        &self,
        tape: Tape,
        point: &[f64],
        seed: f64,
        row: &mut [f64],
    ) -> Outcome<()> {
        let mut values = Vec::new();
        let mut machine = self.machine(tape, seed.into());
        let outcome = machine.run_draw(&numbers(point), &mut values);
        row.fill(f64::NAN);
        for (column, value) in row.iter_mut().zip(values) {
            *column = value.as_number();
        }
        outcome
    }

    /// The values of the parameters alone, as a draw has them.
    pub fn constrain(&self, point: &[f64]) -> Outcome<Vec<f64>> {
        let mut machine = self.machine(Tape::default(), Scalar::ZERO);
        machine.set_parameters(&numbers(point))?;
        let values = machine.parameter_columns()?;
        Ok(values.iter().map(|value| value.as_number()).collect())
    }

    /// The inverse of that. A value on a bound has an infinite free value.
    pub fn unconstrain(&self, mut columns: &[f64]) -> Outcome<Vec<f64>> {
        let mut machine = self.machine(Tape::default(), Scalar::ZERO);
        let mut point = Vec::new();
        for variable in &self.program().parameters.variables {
            machine.read_columns(variable, &mut columns)?;
            point.extend(machine.free_values(variable)?.iter().map(|x| x.as_number()));
        }
        Ok(point)
    }

    /// Overwrites the free values of the parameters that `values` has.
    pub fn initialise(&self, mut values: Data, point: &mut [f64]) -> Outcome<()> {
        let mut machine = self.machine(Tape::default(), Scalar::ZERO);
        let variables = &self.program().parameters.variables;
        let mut start = 0;
        for (variable, &len) in variables.iter().zip(&self.free_lengths) {
            let free = &mut point[start..][..len];
            start += len;
            if values.contains(&variable.name) {
                let given = machine.unconstrain(variable, &mut values)?;
                if given.iter().any(|value| !value.as_number().is_finite()) {
                    let message = format!(
                        "{} must start at a finite value strictly inside its bounds",
                        variable.name
                    );
                    return Err(Severity::Fatal.fault(message).at(variable.span));
                }
                for (free, value) in free.iter_mut().zip(given) {
                    *free = value.as_number();
                }
            }
            // The bounds of later parameters may depend on this one.
            machine.constrain(variable, &numbers(free))?;
        }
        Ok(())
    }

    /// The constants that `~` drops from the log density, found at a point
    /// where that is finite.
    pub fn log_constant(&self, point: &[f64]) -> Option<f64> {
        let program = ergode_lang::with_constants(self.program()).ok()?;
        let keeping = Instance {
            linked: Linked::new(program, self.options),
            ..self.clone()
        };
        let at = |instance: &Instance| instance.interpret(Tape::default(), point, None);
        on_deep_stack(|| Ok(at(&keeping)? - at(self)?)).ok()
    }

    /// Runs the program on symbols. Anything that must be assumed is made to
    /// hold at `point`.
    pub fn trace(
        &self,
        purpose: Purpose,
        point: Option<&[f64]>,
        mut limits: Limits,
        skips_rare: bool,
    ) -> Outcome<Trace> {
        if purpose == Purpose::Draws {
            return self.trace_draw(skips_rare);
        }
        loop {
            let (mut graph, symbols) = Graph::new(self.dimension(), point, purpose);
            graph.skips_rare = skips_rare;
            let mut machine = self.machine(graph, Scalar::ZERO);
            machine.limits = limits;
            machine.prints = Some(Prints::default());
            if let Err(fault) = machine.run_density(&symbols) {
                if fault.severity == Severity::Fatal {
                    machine.require_nothing_to_print()?;
                }
                return Err(fault);
            }
            let mut values = Vec::new();
            let mut globals = Vec::new();
            if purpose == Purpose::Factors {
                values = machine.parameter_columns()?;
                globals = machine.globals();
            }
            limits = std::mem::take(&mut machine.limits);
            if !limits.changed {
                return Ok(Trace {
                    prints: machine.prints.take().unwrap_or_default(),
                    graph: machine.into_arithmetic(),
                    values,
                    globals,
                    limits,
                    deferred: Deferred::default(),
                });
            }
            limits = limits.settled();
        }
    }

    /// It assumes nothing, and defers what it can't do without an assumption.
    fn trace_draw(&self, skips_rare: bool) -> Outcome<Trace> {
        let dimension = self.dimension();
        let lengths = self
            .outputs
            .iter()
            .map(|it| it.dims.iter().product::<usize>());
        let len = lengths.sum();
        let mut obstacles = Obstacles::new();
        loop {
            let (mut graph, symbols) = Graph::new(dimension + 1, None, Purpose::Draws);
            graph.skips_rare = skips_rare;
            let mut machine = self.machine(graph, symbols[dimension]);
            let mut values = Vec::new();
            let known = obstacles.len();
            let deferred = machine.trace_draw(&symbols, len, &mut values, &mut obstacles)?;
            if obstacles.len() == known {
                values.extend(deferred.symbols());
                return Ok(Trace {
                    graph: machine.into_arithmetic(),
                    values,
                    globals: Vec::new(),
                    limits: Limits::default(),
                    prints: Prints::default(),
                    deferred,
                });
            }
        }
    }

    /// A trace of the log density that holds at every point.
    pub fn trace_everywhere(&self, purpose: Purpose) -> Outcome<Trace> {
        let mut trace = self.trace(purpose, None, Limits::default(), false)?;
        match trace.graph.assumptions.pop() {
            Some(assumption) => Err(Box::new(assumption)),
            None => Ok(trace),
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
