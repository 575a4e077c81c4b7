//! The prior, as a core that needs MCMC and as draws given that core.

use ergode_lang::{ConstraintKind, Structure, Variable};
use rustc_hash::FxHashSet;

use super::draw::{Generator, UNBOUNDED, uniform};
use super::peel::{Node, Peeled, peel};
use super::{Code, Joint, code};
use crate::derived::factors::Role;
use crate::fault::{Error, Outcome, Severity};
use crate::graph::{Copier, Hints};
use crate::plan::Goal;
use crate::scalar::mix;
use crate::tape::Tape;
use crate::value::{Scalar, SiteId, Symbol, Value};

pub struct PriorPlan<'a> {
    joint: &'a Joint,
    nodes: Vec<Node>,
    cuts: Vec<Symbol>,
    /// The log density of the parameters that can't be drawn directly, if any.
    pub core: Option<Code>,
    /// The log of the prior's integral over that of the core, before any cuts.
    pub log_mass: f64,
}

impl Joint {
    /// # Errors
    /// Which parameter has no prior.
    pub fn prior(&mut self) -> Result<PriorPlan<'_>, Error> {
        let bounds = crate::instance::on_deep_stack(|| self.declared_bounds());
        let joint = &*self;
        joint.rendered(|| PriorPlan::new(joint, bounds?))
    }

    /// Code whose values are the log prior and the parameters' columns.
    pub fn prior_and_parameters(&self) -> Result<Code, Error> {
        self.rendered(|| {
            let mut copier = code::value_copier(&self.table);
            let prior = self.split.prior.iter().copied();
            let mut values = vec![code::sum(&mut copier, &self.table, prior, 0.0)?];
            for &parameter in &self.table.parameters {
                values.push(copier.copy(parameter)?);
            }
            Code::new(copier, Goal::Values(&values), self.instance.options)
        })
    }

    /// By parameter and element. They are added to the graph.
    pub(super) fn declared_bounds(&mut self) -> Outcome<Vec<Vec<[Scalar; 2]>>> {
        let graph = std::mem::take(&mut self.table.graph);
        let mut machine = self.instance.machine_with(&self.table.globals, graph);
        let variables = self.instance.program().parameters.variables.iter();
        let bounds = variables.map(|variable| machine.bounds(variable)).collect();
        self.table.graph = machine.into_arithmetic();
        bounds
    }

    /// The values of the parameters' columns, where the nodes are drawn and the rest
    /// are as at `point`. The hints have those values too.
    pub(super) fn draw_nodes(&self, nodes: &[Node], point: &[f64], key: u64) -> (Vec<f64>, Hints) {
        let graph = &self.table.graph;
        let mut hints = Hints::at(point);
        let mut machine = self.instance.machine(Tape::default(), Scalar::ZERO);
        for (number, node) in (0..).zip(nodes) {
            let key = mix(key, number);
            let bounds @ [lower, upper] = self.bounds_of(node, &mut hints);
            let variate = match node.density.map(|label| self.call_of(label, &mut hints)) {
                Some((generator, mut arguments)) => generator
                    .draw(&mut machine, &mut arguments, bounds, key)
                    .ok(),
                None if node.is_integer => Some(number_value(
                    (lower + (upper - lower + 1.0) * uniform(key)).floor(),
                )),
                None => Some(number_value(lower + (upper - lower) * uniform(key))),
            };
            for (index, &element) in node.elements.iter().enumerate() {
                hints.set(
                    element,
                    variate
                        .as_ref()
                        .map_or(f64::NAN, |it| it.scalars()[index].as_number()),
                );
            }
        }
        let values = Vec::from_iter(
            self.table
                .parameters
                .iter()
                .map(|&it| hints.value(graph, it)),
        );
        (values, hints)
    }

    /// What must be known before a node is drawn.
    pub(super) fn inputs_of(&self, node: &Node) -> Vec<Scalar> {
        let call = node
            .density
            .and_then(|label| self.table.log.labelled(label));
        let arguments = call
            .into_iter()
            .flat_map(|(calls, row)| &calls.arguments(row)[1..]);
        let bounds = node.bounds.iter().flatten().copied();
        arguments.flat_map(Value::symbols).chain(bounds).collect()
    }

    pub(super) fn bounds_of(&self, node: &Node, hints: &mut Hints) -> [f64; 2] {
        node.bounds.iter().fold(UNBOUNDED, |[lower, upper], ends| {
            let [low, high] = ends.map(|end| hints.value(&self.table.graph, end));
            [lower.max(low), upper.min(high)]
        })
    }

    /// The generator of a density, and its arguments as numbers. The variate has
    /// only its shape.
    pub(super) fn call_of(&self, label: Scalar, hints: &mut Hints) -> (Generator, Vec<Value>) {
        let (calls, row) = self.table.log.labelled(label).expect("it is a label");
        let (variate, others) = calls
            .arguments(row)
            .split_first()
            .expect("it has a variate");
        let mut arguments = vec![variate.with_numbers(&mut std::iter::repeat(0.0))];
        for value in others {
            let mut numbers = value.symbols().map(|it| hints.value(&self.table.graph, it));
            arguments.push(value.with_numbers(&mut numbers));
        }
        let generator = Generator::of(self.program(), calls).expect("a node has one");
        (generator, arguments)
    }
}

impl<'a> PriorPlan<'a> {
    fn new(joint: &'a Joint, bounds: Vec<Vec<[Scalar; 2]>>) -> Outcome<PriorPlan<'a>> {
        let Peeled {
            nodes,
            log_mass,
            core,
            core_factors,
        } = peel(joint, bounds);
        let table = &joint.table;
        let priors = core_factors
            .iter()
            .map(|&id| &table[id])
            .filter(|it| it.role != Role::Jacobian);
        let mut covered = FxHashSet::default();
        joint
            .table
            .walk(priors.map(|factor| factor.value), |symbol| {
                covered.extend((symbol.site == SiteId::INPUTS).then_some(symbol.row as usize));
                true
            });
        let mut copier = Copier::new(&table.graph, 0);
        let mut declarations = Vec::new();
        for (number, coordinates) in core {
            let variable = &joint.program().parameters.variables[number];
            let flat = coordinates
                .clone()
                .filter(|it| !covered.contains(it))
                .count();
            if flat > 0 && !variable.leaves().into_iter().all(is_bounded) {
                let subject = if flat < coordinates.len() {
                    "a part of "
                } else {
                    ""
                };
                let message = format!(
                    "{subject}`{}` has no prior and no two bounds, so the prior is improper; give it a proper prior",
                    variable.name
                );
                return Err(Severity::Fatal.fault(message).at(variable.span));
            }
            for coordinate in coordinates {
                copier.gather(coordinate);
            }
            declarations.push(variable.span);
        }
        code::add(&mut copier, table, core_factors)?;
        // The bounds that are numbers have constant Jacobians, which the core's mass needs.
        for constant in &table.constants {
            let term = &table.log.terms[constant.term as usize];
            if term.is_jacobian && declarations.contains(&term.occurrence.span) {
                copier.graph.constant += constant.value;
            }
        }
        let core = match copier.gathered.is_empty() {
            true => None,
            false => Some(Code::new(copier, Goal::Density, joint.instance.options)?),
        };
        Ok(PriorPlan {
            joint,
            nodes,
            cuts: joint.cuts(),
            core,
            log_mass: log_mass + joint.split.prior_constant,
        })
    }

    /// Whether [`PriorPlan::draw`] may give nothing.
    pub fn has_cuts(&self) -> bool {
        !self.cuts.is_empty()
    }

    /// The values of the parameters' columns, given a draw of the core, or `None`
    /// if the program rules them out. An element is NaN if it could not be drawn,
    /// as when its scale has overflowed.
    pub fn draw(&self, core: &[f64], key: u64) -> Option<Vec<f64>> {
        let joint = self.joint;
        let graph = &joint.table.graph;
        let mut point = vec![f64::NAN; graph.inputs()];
        for (&coordinate, &value) in self.core.iter().flat_map(Code::coordinates).zip(core) {
            point[coordinate] = value;
        }
        let (values, mut hints) = joint.draw_nodes(&self.nodes, &point, key);
        // A check that fails on an overflow is no part of the model.
        let is_ordinary = values.iter().all(|value| value.is_finite());
        let is_cut = is_ordinary && self.cuts.iter().any(|&cut| hints.fails(graph, cut));
        (!is_cut).then_some(values)
    }
}

fn number_value(number: f64) -> Value {
    Value::Scalar(number.into())
}

/// Whether a flat prior on it may be proper.
fn is_bounded(variable: &Variable) -> bool {
    use Structure::*;
    matches!(
        variable.constraint.as_ref().map(|it| it.kind),
        Some(
            ConstraintKind::BothBounds
                | ConstraintKind::Structure(
                    Simplex
                        | UnitVector
                        | CholeskyFactorCorr
                        | CorrMatrix
                        | StochasticColumn
                        | StochasticRow
                )
        )
    )
}
