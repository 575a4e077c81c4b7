//! Finding the parameters whose prior can be drawn from directly.
//!
//! A parameter can be *peeled* off the prior if each of its elements has one
//! density of its own, nothing else in the prior reads it, and the mass of that
//! density within the bounds doesn't depend on other parameters. Integrating it
//! out then leaves a known constant, and may free the parameters that it read.
//! What is never peeled is the prior's *core*, which needs MCMC.

use std::ops::Range;

use ergode_lang::{Base, Family, Structure, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Joint;
use super::draw::{Generator, UNBOUNDED, uniform};
use crate::derived::factors::{FactorFamily, FactorId, Role};
use crate::graph::Hints;
use crate::interpret::Uses;
use crate::scalar::mix;
use crate::tape::Tape;
use crate::value::{Scalar, SiteId, Value};

/// With less mass within its bounds, a density would waste too many draws.
const LEAST_MASS: f64 = 1e-3;

/// Masses are compared at a random point in a box of each of these half widths.
/// Only in the first two must they be computable.
const WIDTHS: [f64; 5] = [1.0, 2.0, 30.0, 30.0, 300.0];

/// The elements that one draw gives values to.
pub struct Node {
    pub elements: Vec<Scalar>,
    /// Without one, it is uniform between the bounds.
    pub density: Option<Scalar>,
    /// A pair from the declaration, and maybe one from a truncation.
    pub bounds: Vec<[Scalar; 2]>,
    pub is_integer: bool,
    /// What a truncation adds.
    normalisers: Vec<FactorId>,
}

pub struct Peeled {
    /// Each comes after those that it reads.
    pub nodes: Vec<Node>,
    pub log_mass: f64,
    /// The parameters that are left, by number, with their coordinates.
    pub core: Vec<(usize, Range<usize>)>,
    pub core_factors: Vec<FactorId>,
}

struct Parameter<'a> {
    variable: &'a Variable,
    value: &'a Value,
    coordinates: Range<usize>,
    bounds: Vec<[Scalar; 2]>,
    /// The densities of its elements, with their truncations, and its Jacobian.
    factors: Vec<FactorId>,
    /// The other parameters that those or its declaration read.
    reads: FxHashSet<usize>,
}

struct Peeler<'a> {
    joint: &'a Joint,
    parameters: Vec<Parameter<'a>>,
    /// The parameter that each element is in.
    owners: FxHashMap<Scalar, usize>,
    points: Vec<Hints>,
}

pub fn peel(joint: &Joint, bounds: Vec<Vec<[Scalar; 2]>>) -> Peeled {
    let mut peeler = Peeler::new(joint, bounds);
    let mut core_factors = peeler.deal_factors();
    let count = peeler.parameters.len();
    for number in 0..count {
        peeler.parameters[number].reads = peeler.reads_of(number);
    }
    let roots = core_factors
        .iter()
        .flat_map(|&id| [joint.table[id].value, joint.table[id].guard]);
    let mut is_stuck = vec![false; count];
    for number in peeler.parameters_under(roots) {
        is_stuck[number] = true;
    }
    let mut left = Vec::from_iter(0..count);
    let mut nodes = Vec::new();
    let mut log_mass = 0.0;
    loop {
        let is_read = |number| {
            left.iter()
                .any(|&other| peeler.parameters[other].reads.contains(&number))
        };
        let Some(number) = left
            .iter()
            .copied()
            .find(|&it| !is_stuck[it] && !is_read(it))
        else {
            break;
        };
        let own = peeler.nodes(number).and_then(|own| peeler.ordered(own));
        match own.and_then(|own| Some((peeler.log_mass(&own)?, own))) {
            Some((mass, own)) => {
                log_mass += mass;
                nodes.extend(own.into_iter().rev());
                left.retain(|&other| other != number);
            }
            None => is_stuck[number] = true,
        }
    }
    nodes.reverse();
    let mut core = Vec::new();
    for number in left {
        core.push((number, peeler.parameters[number].coordinates.clone()));
        core_factors.append(&mut peeler.parameters[number].factors);
    }
    core_factors.sort_by_key(|id| id.0);
    Peeled {
        nodes,
        log_mass,
        core,
        core_factors,
    }
}

impl<'a> Peeler<'a> {
    fn new(joint: &'a Joint, bounds: Vec<Vec<[Scalar; 2]>>) -> Peeler<'a> {
        let variables = &joint.program().parameters.variables;
        let mut parameters = Vec::new();
        let mut owners = FxHashMap::default();
        let mut first = 0;
        for ((variable, bounds), length) in variables
            .iter()
            .zip(bounds)
            .zip(&joint.instance.free_lengths)
        {
            for leaf in variable.leaves() {
                let elements = joint.table.globals[leaf.slot.0 as usize].symbols();
                owners.extend(elements.map(|element| (element, parameters.len())));
            }
            parameters.push(Parameter {
                variable,
                value: &joint.table.globals[variable.slot.0 as usize],
                coordinates: first..first + length,
                bounds,
                factors: Vec::new(),
                reads: FxHashSet::default(),
            });
            first += length;
        }
        let at_random = |(key, width): (u64, f64)| {
            let coordinate = |index| width * (2.0 * uniform(mix(key, index as u64)) - 1.0);
            let mut point = Vec::from_iter((0..first).map(coordinate));
            for &(coordinate, [low, high]) in &joint.instance.integers {
                point[coordinate] = point[coordinate].round().clamp(low.into(), high.into());
            }
            Hints::at(&point)
        };
        let points = (0..).zip(WIDTHS).map(at_random).collect();
        Peeler {
            joint,
            parameters,
            owners,
            points,
        }
    }

    /// Gives each parameter its own factors, and returns the rest.
    fn deal_factors(&mut self) -> Vec<FactorId> {
        let mut rest = Vec::new();
        for &id in &self.joint.split.prior {
            match self.owner_of(id) {
                Some(number) => self.parameters[number].factors.push(id),
                None => rest.push(id),
            }
        }
        rest
    }

    fn owner_of(&self, id: FactorId) -> Option<usize> {
        let table = &self.joint.table;
        let factor = &table[*self.joint.split.truncated.get(&id).unwrap_or(&id)];
        if factor.role == Role::Jacobian {
            return self
                .parameters
                .iter()
                .position(|it| it.variable.span == factor.span);
        }
        let (calls, row) = table.log.labelled(factor.value)?;
        let mut owners = calls.arguments(row)[0]
            .symbols()
            .map(|it| self.owners.get(&it));
        let first = owners.next()??;
        owners.all(|other| other == Some(first)).then_some(*first)
    }

    fn reads_of(&self, number: usize) -> FxHashSet<usize> {
        let parameter = &self.parameters[number];
        let table = &self.joint.table;
        let roots = parameter
            .factors
            .iter()
            .flat_map(|&id| [table[id].value, table[id].guard]);
        let mut reads = self.parameters_under(roots);
        let mut uses = Uses::default();
        for leaf in parameter.variable.leaves() {
            let transform = leaf
                .constraint
                .as_ref()
                .and_then(|it| it.transform.as_ref());
            transform.inspect(|it| uses.add_expr(&it.constrain));
        }
        let is_declared_with = |it: &Parameter| {
            it.variable
                .leaves()
                .iter()
                .any(|leaf| uses.touched.contains(&leaf.slot))
        };
        reads.extend(
            (0..self.parameters.len()).filter(|&it| is_declared_with(&self.parameters[it])),
        );
        reads.remove(&number);
        reads
    }

    /// The parameters that some scalars are made of.
    fn parameters_under(&self, roots: impl IntoIterator<Item = Scalar>) -> FxHashSet<usize> {
        let mut found = FxHashSet::default();
        self.joint.table.walk(roots, |symbol| {
            let owner = match self.owners.get(&symbol.into()) {
                None if symbol.site == SiteId::INPUTS => self
                    .parameters
                    .iter()
                    .position(|it| it.coordinates.contains(&(symbol.row as usize))),
                owner => owner.copied(),
            };
            found.extend(owner);
            owner.is_none()
        });
        found
    }

    /// The draws that give each element of a parameter one value, if there are any.
    fn nodes(&self, number: usize) -> Option<Vec<Node>> {
        let parameter = &self.parameters[number];
        let table = &self.joint.table;
        parameter.variable.ty.is_plain().then_some(())?;
        let is_integer = parameter.variable.ty.base == Base::Int;
        let scalars = parameter.value.scalars();
        let mut uncovered: FxHashMap<Scalar, usize> = scalars.iter().copied().zip(0..).collect();
        uncovered.retain(|scalar, _| scalar.is_symbol());
        let mut nodes: Vec<Node> = Vec::new();
        let mut places = FxHashMap::default();
        for &id in parameter
            .factors
            .iter()
            .filter(|&&id| table[id].role != Role::Jacobian)
        {
            if let Some(density) = self.joint.split.truncated.get(&id) {
                let node: &mut Node = &mut nodes[*places.get(density)?];
                node.normalisers
                    .extend((table[id].value.number() != Some(f64::NEG_INFINITY)).then_some(id));
                continue;
            }
            let factor = &table[id];
            let (calls, row) = table.log.labelled(factor.value)?;
            let variate = &calls.arguments(row)[0];
            let distribution = Generator::of(self.joint.program(), calls)?.distribution;
            let FactorFamily::Library(family) = factor.family else {
                return None;
            };
            let is_plain = factor.weight == 1.0
                && !factor.is_conditional()
                && distribution.is_discrete == is_integer;
            (is_plain
                && distribution.rng.is_some()
                && structure_of(family) == parameter.variable.structure())
            .then_some(())?;
            let mut bounds = Vec::from_iter(calls.truncations.get(row as usize).copied());
            for element in FxHashSet::from_iter(variate.symbols()) {
                bounds.push(parameter.bounds[uncovered.remove(&element)?]);
            }
            bounds.retain(|ends| *ends != UNBOUNDED.map(Scalar::from));
            (variate.dims().is_empty() || bounds.is_empty()).then_some(())?;
            places.insert(id, nodes.len());
            nodes.push(Node {
                elements: variate.scalars().to_vec(),
                density: Some(factor.value),
                bounds,
                is_integer,
                normalisers: Vec::new(),
            });
        }
        (uncovered.is_empty() || parameter.variable.structure().is_none()).then_some(())?;
        let mut flat = Vec::from_iter(uncovered.into_values());
        flat.sort_unstable();
        nodes.extend(flat.into_iter().map(|offset| Node {
            elements: vec![scalars[offset]],
            density: None,
            bounds: vec![parameter.bounds[offset]],
            is_integer,
            normalisers: Vec::new(),
        }));
        Some(nodes)
    }

    /// The nodes of one parameter, each after those that it reads, unless they
    /// read one another.
    fn ordered(&self, nodes: Vec<Node>) -> Option<Vec<Node>> {
        let makers: FxHashMap<Scalar, usize> = (nodes.iter().zip(0..))
            .flat_map(|(node, number)| node.elements.iter().map(move |&element| (element, number)))
            .filter(|(element, _)| element.is_symbol())
            .collect();
        let mut order = Vec::new();
        // A row that has been entered is false here until all under it are done.
        let mut is_done = FxHashMap::default();
        let first_element = |node: &Node| node.elements.iter().copied().find(|it| it.is_symbol());
        let mut pending = Vec::from_iter(
            nodes
                .iter()
                .rev()
                .filter_map(first_element)
                .map(|it| (it, false)),
        );
        while let Some((scalar, is_leaving)) = pending.pop() {
            let maker = makers.get(&scalar).copied();
            let scalar = maker
                .and_then(|number| first_element(&nodes[number]))
                .unwrap_or(scalar);
            if is_leaving {
                is_done.insert(scalar, true);
                order.extend(maker);
                continue;
            }
            let Some(symbol) = scalar.symbol() else {
                continue;
            };
            if let Some(&done) = is_done.get(&scalar) {
                done.then_some(())?;
                continue;
            }
            let under = match maker {
                Some(number) => self.joint.inputs_of(&nodes[number]),
                None if self.owners.contains_key(&scalar) => Vec::new(),
                // The free value of a parameter is not drawn.
                None if symbol.site == SiteId::INPUTS => return None,
                None => self.joint.table.graph.sites[symbol.site].dependencies(symbol.row as usize),
            };
            is_done.insert(scalar, false);
            pending.push((scalar, true));
            pending.extend(under.into_iter().map(|it| (it, false)));
        }
        let mut nodes = Vec::from_iter(nodes.into_iter().map(Some));
        order
            .into_iter()
            .map(|number| nodes[number].take())
            .collect()
    }

    /// The log of the integral of some nodes' factors, if it is one known number.
    fn log_mass(&mut self, nodes: &[Node]) -> Option<f64> {
        let joint = self.joint;
        let mut machine = joint.instance.machine(Tape::default(), Scalar::ZERO);
        let mut total = 0.0;
        for node in nodes.iter().filter(|node| !node.bounds.is_empty()) {
            let is_fixed = !joint.inputs_of(node).iter().any(|it| it.is_symbol());
            let points = if is_fixed {
                &mut self.points[..1]
            } else {
                &mut self.points[..]
            };
            let mut first = None;
            for (index, hints) in points.iter_mut().enumerate() {
                let bounds = joint.bounds_of(node, hints);
                let mass = match node.density.map(|label| joint.call_of(label, hints)) {
                    Some((generator, mut arguments)) => {
                        generator.mass(&mut machine, &mut arguments, bounds)
                    }
                    None => bounds[1] - bounds[0] + f64::from(node.is_integer),
                };
                let normalisers = node.normalisers.iter().map(|&id| &joint.table[id]);
                let normaliser: f64 = normalisers
                    .map(|it| it.weight * hints.value(&joint.table.graph, it.value))
                    .sum();
                let log_mass = mass.ln() + normaliser;
                let is_small = node.density.is_some() && mass < LEAST_MASS;
                // Far out, only a mass that can be computed shows anything.
                let is_far = WIDTHS[index] > WIDTHS[1];
                if is_far && (mass.is_nan() || (is_small && !node.normalisers.is_empty())) {
                    continue;
                }
                let first = *first.get_or_insert(log_mass);
                let is_usable = !is_small || !node.normalisers.is_empty();
                (is_usable && (log_mass - first).abs() < 1e-6).then_some(())?;
            }
            total += first?;
        }
        Some(total)
    }
}

/// The constraint whose whole range is the support of a family.
fn structure_of(family: Family) -> Option<Structure> {
    Some(match family {
        Family::Dirichlet => Structure::Simplex,
        Family::LkjCorr => Structure::CorrMatrix,
        Family::LkjCorrCholesky => Structure::CholeskyFactorCorr,
        Family::Wishart | Family::InvWishart => Structure::CovMatrix,
        Family::WishartCholesky | Family::InvWishartCholesky => Structure::CholeskyFactorCov,
        _ => return None,
    })
}
