//! From the term graph to an order of work: loops, scalar code and routines.
//!
//! Work is *pulled*. To compute some rows of a site, the planner looks at each
//! operand column at those rows. A column that is one value becomes scalar code
//! outside the loop, one of numbers becomes data, and one that refers to a
//! single site is computed in place by pulling that site's columns in turn.
//! This fuses whole statements into one loop without asking how they were
//! written. A site is *stored* instead, by a loop of its own, when its rows
//! would be computed too often. That can come to light late, so the planner
//! starts again with what it has learned.

mod bodies;
mod cost;
mod flags;
mod input;
mod pull;
mod recurrence;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use bodies::{Bodies, Leaf};
use cost::CostModel;
use flags::{Conditions, NO_FLAGS};
pub use flags::{Flag, Flags};
pub use input::RoutineInput;
use pull::RowBody;

use crate::routine::Operation;
use crate::routine::dense::Dense;
use crate::routine::design::Design;
use crate::routine::take::Take;
use crate::scalar::{Algebra, Id, Op};
use crate::trace::{Column, Graph, Site, SiteKind};
use crate::value::{Scalar, Symbol};

/// Passes after which a valid plan is taken even though it repeats some work.
const PASSES: usize = 3;

/// What a plan computes.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// The log density and its gradient.
    Density,
    /// The log density alone.
    Value,
    Values(&'a [Scalar]),
}

/// The workspace starts with the graph's inputs.
pub struct Plan {
    pub bodies: Bodies,
    /// Each with the first expression made after it: the ones that can depend
    /// on it.
    pub stages: Vec<(Stage, Id)>,
    /// How many slots hold values: a multiple of the lanes.
    pub slots: u32,
    /// A slot for padding lanes to read and write.
    pub spare: u32,
    pub constants: FxHashMap<Scalar, u32>,
    /// The log density less the terms in loops.
    pub target: Id,
    /// The checks outside loops.
    pub conditions: Conditions,
    /// Where the goal's values end up.
    pub outputs: Vec<u32>,
}

pub enum Stage {
    Store {
        slot: u32,
        value: Id,
    },
    Zero(Range<u32>),
    Loop(Loop),
    Routines(Vec<RoutineCall>),
    /// Loops and routines that feed each other. Each step runs some rows or
    /// calls of one member.
    Recurrence {
        members: Vec<Stage>,
        steps: Vec<(usize, Range<u32>)>,
    },
}

pub struct Loop {
    pub rows: usize,
    pub value: Id,
    pub flags: Flags,
    pub sink: Sink,
}

impl Loop {
    /// Its flags and its value.
    pub fn roots(&self) -> impl Iterator<Item = Id> + use<> {
        self.flags.into_iter().chain([self.value])
    }

    /// The expressions that it computes for each row, and the uniform ones that
    /// those use, in order.
    pub fn exprs(&self, bodies: &Bodies) -> Vec<Id> {
        bodies
            .exprs
            .reach(self.roots(), |id| bodies.exprs.varies(id))
    }
}

/// Where the value of each row goes.
pub enum Sink {
    Target,
    Store(Vec<u32>),
    Add(Vec<u32>),
}

impl Sink {
    pub fn slots(&self) -> Option<&[u32]> {
        match self {
            Sink::Target => None,
            Sink::Store(slots) | Sink::Add(slots) => Some(slots),
        }
    }
}

pub struct RoutineCall {
    pub operation: Operation,
    pub inputs: Vec<RoutineInput>,
    pub output: Range<usize>,
}

impl RoutineCall {
    /// A product of data with a vector gets the data laid out for it.
    fn packed(mut self) -> RoutineCall {
        if let (Operation::Dense(Dense::Matmul { inner, cols: 1, .. }), RoutineInput::Data(matrix)) =
            (&self.operation, &self.inputs[0])
            && let Some(design) = Design::new(matrix, *inner)
        {
            self.operation = Operation::Design(Arc::new(design));
            self.inputs.remove(0);
        }
        self
    }
}

impl Plan {
    pub fn new(graph: &Graph, goal: Goal<'_>, lanes: usize) -> Plan {
        let mut costs = CostModel::new(graph, goal, lanes);
        for pass in 1.. {
            let mut planner = Planner::new(graph, &mut costs, goal);
            planner.run(goal);
            if planner.quality == Quality::Good
                || (planner.quality == Quality::Wasteful && pass >= PASSES)
            {
                planner.allocate(0);
                return planner.plan;
            }
        }
        unreachable!("every bad pass stores another site")
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Quality {
    Good,
    /// A site was computed in place before it was found to be worth storing.
    Wasteful,
    /// A site was found to need storing after its recurrence was laid out.
    Invalid,
}

struct Planner<'a> {
    graph: &'a Graph,
    costs: &'a mut CostModel,
    plan: Plan,
    differentiates: bool,
    states: Vec<SiteState>,
    scalars: FxHashMap<Scalar, Id>,
    quality: Quality,
}

#[derive(Default, Clone)]
struct SiteState {
    /// The slot of its first row, once it is stored.
    home: Option<u32>,
    /// How many rows have been computed in other sites' loops, and how many as
    /// scalars.
    inlined: usize,
    scalars: usize,
    /// The rows whose checks some code runs.
    checked: Vec<bool>,
    /// Whether its recurrence has been started on.
    laid_out: bool,
}

impl<'a> Planner<'a> {
    fn new(graph: &'a Graph, costs: &'a mut CostModel, goal: Goal<'_>) -> Self {
        let mut bodies = Bodies::default();
        let plan = Plan {
            target: bodies.constant(graph.constant),
            bodies,
            stages: Vec::new(),
            slots: graph.sites[0].rows as u32 + 1,
            spare: graph.sites[0].rows as u32,
            constants: FxHashMap::default(),
            conditions: Conditions::default(),
            outputs: Vec::new(),
        };
        let state = |site: &Site| {
            let mut checked = site.skips_checks.clone();
            checked.resize(if site.can_fail() { site.rows } else { 0 }, false);
            SiteState {
                checked,
                ..SiteState::default()
            }
        };
        let mut states: Vec<_> = graph.sites.iter().map(state).collect();
        states[0].home = Some(0);
        let differentiates = matches!(goal, Goal::Density);
        Planner {
            graph,
            costs,
            plan,
            differentiates,
            states,
            scalars: FxHashMap::default(),
            quality: Quality::Good,
        }
    }

    fn run(&mut self, goal: Goal<'_>) {
        match goal {
            Goal::Density | Goal::Value => {
                (0..self.graph.sites.len()).for_each(|site| self.add_terms(site))
            }
            Goal::Values(values) => self.plan.outputs = self.slots(values.iter().copied()),
        }
        // Consumers come first, since checking them checks what they compute in
        // place.
        for site in self.costs.cycles.groups.concat().into_iter().rev() {
            self.add_checks(site);
        }
    }

    fn add_terms(&mut self, site: usize) {
        let weights = &self.graph.sites[site].weights;
        // A few repeats are cheaper to run again than a column of weights is to
        // carry.
        let distinct = weights.iter().filter(|&&weight| weight != 0.0).count() as f64;
        let repeats = weights
            .iter()
            .all(|weight| weight.fract() == 0.0 && *weight >= 0.0)
            && weights.iter().sum::<f64>() < 1.2 * distinct;
        let copies = |weight: f64| match weight {
            0.0 => 0,
            _ if repeats => weight as usize,
            _ => 1,
        };
        let rows = weights
            .iter()
            .enumerate()
            .flat_map(|(row, &weight)| std::iter::repeat_n(row, copies(weight)));
        for RowBody { rows, value, flags } in self.parts(site, rows_of(site, rows), false) {
            let weights = rows
                .rows()
                .map(|row| if repeats { 1.0 } else { weights[row] });
            let bodies = &mut self.plan.bodies;
            let mut varying = Id::ZERO;
            for (part, factor) in bodies.summands(value) {
                let weights = weights.clone().map(|weight| factor * weight);
                if let Some(numbers) = bodies.numbers(part) {
                    let sum = weights
                        .zip(numbers)
                        .map(|(weight, number)| weight * number.as_number())
                        .sum();
                    self.plan.target = bodies.add_scaled(self.plan.target, Id::ONE, sum);
                } else if bodies.exprs.varies(part) {
                    varying = bodies.add_scaled(varying, part, factor);
                } else {
                    self.plan.target = bodies.add_scaled(self.plan.target, part, weights.sum());
                }
            }
            let is_plain = repeats || varying == Id::ZERO;
            let weight = if is_plain {
                Id::ONE
            } else {
                bodies.data(Vec::from_iter(weights.map(Scalar::from)))
            };
            let value = bodies.apply(Op::Multiply, [weight, varying, Id::ZERO]);
            self.add_target_loop(rows.len(), value, flags);
        }
    }

    fn add_checks(&mut self, id: usize) {
        let site = &self.graph.sites[id];
        if site.can_fail() && !site.is_rowwise() {
            self.home(id);
        } else if site.can_fail() {
            self.lay_out_recurrence(id);
            let unchecked = rows_of(
                id,
                (0..site.rows).filter(|&row| !self.states[id].checked[row]),
            );
            for RowBody { rows, flags, .. } in self.parts(id, unchecked, true) {
                self.add_target_loop(rows.len(), Id::ZERO, flags);
            }
        }
    }

    fn add_target_loop(&mut self, rows: usize, value: Id, flags: Flags) {
        if value != Id::ZERO || flags != NO_FLAGS {
            self.push(Stage::Loop(Loop {
                rows,
                value,
                flags,
                sink: Sink::Target,
            }));
        }
    }

    /// The slot of a site's first row. The first call plans the work that fills
    /// it.
    fn home(&mut self, id: usize) -> u32 {
        if let Some(home) = self.states[id].home {
            return home;
        }
        self.costs.stored[id] = true;
        if self.states[id].laid_out {
            self.quality = Quality::Invalid;
            return self.give_home(id);
        }
        if self.lay_out_recurrence(id) {
            return self.home(id);
        }
        if self
            .costs
            .was_wasted(id, self.states[id].inlined, self.states[id].scalars)
        {
            self.quality = self.quality.max(Quality::Wasteful);
        }
        let home = self.give_home(id);
        self.fill(id, home)
            .into_iter()
            .for_each(|stage| self.push(stage));
        home
    }

    fn give_home(&mut self, id: usize) -> u32 {
        let site = &self.graph.sites[id];
        let home = self.allocate(site.rows);
        self.states[id].home = Some(home);
        if let SiteKind::Sums { .. } = site.kind {
            self.push(Stage::Zero(home..self.plan.slots));
        }
        home
    }

    /// The stages that store a site.
    fn fill(&mut self, id: usize, home: u32) -> Vec<Stage> {
        let site = &self.graph.sites[id];
        let (items, ends) = match &site.kind {
            SiteKind::Routine(calls) => {
                let calls = calls.iter().map(|call| RoutineCall {
                    operation: call.operation.clone(),
                    inputs: call
                        .inputs
                        .iter()
                        .map(|input| self.input(&site.columns[0], input.clone()))
                        .collect(),
                    output: home as usize + call.rows.start..home as usize + call.rows.end,
                });
                return vec![Stage::Routines(calls.map(RoutineCall::packed).collect())];
            }
            SiteKind::Take => {
                // In a recurrence an offset may depend on the row before.
                let batch = if self.costs.recurrence(id).is_some() {
                    1
                } else {
                    site.rows
                };
                let table = self.input(&site.columns[0], 0..site.columns[0].len());
                let calls = (0..site.rows).step_by(batch).map(|row| RoutineCall {
                    operation: Operation::Take(Take(batch)),
                    inputs: vec![
                        table.clone(),
                        self.input(&site.columns[1], row..row + batch),
                    ],
                    output: home as usize + row..home as usize + row + batch,
                });
                return vec![Stage::Routines(calls.collect())];
            }
            SiteKind::Sums { ends } => (site.columns[0].len(), Some(ends)),
            _ => (site.rows, None),
        };
        let in_recurrence = self.costs.recurrence(id).is_some();
        let stage = |RowBody { rows, value, flags }| {
            let row = |item| ends.map_or(item, |ends| ends.partition_point(|&end| end <= item));
            let slots: Vec<u32> = rows.rows().map(|item| home + row(item) as u32).collect();
            let sink = match (ends, &slots[..]) {
                (Some(_), _) => Sink::Add(slots),
                (None, &[slot]) if !in_recurrence => return Stage::Store { slot, value },
                (None, _) => Sink::Store(slots),
            };
            Stage::Loop(Loop {
                rows: rows.len(),
                value,
                flags,
                sink,
            })
        };
        self.own_parts(id, Column::whole(id, items), true)
            .into_iter()
            .map(stage)
            .collect()
    }

    fn input(&mut self, column: &Column, range: Range<usize>) -> RoutineInput {
        let element = |scalar: Scalar| {
            scalar
                .symbol()
                .map(|Symbol { site, row }| self.home(site as usize) + row)
                .ok_or(scalar.as_number())
        };
        let scalars = range.map(|at| column.get(at));
        match scalars.clone().map(Scalar::number).collect() {
            Some(numbers) => RoutineInput::Data(Arc::new(numbers)),
            None => RoutineInput::scattered(&scalars.map(element).collect::<Vec<_>>()),
        }
    }

    /// Where each scalar is in the workspace, storing whatever is not there
    /// yet.
    fn slots(&mut self, scalars: impl Iterator<Item = Scalar>) -> Vec<u32> {
        let slot = |scalar: Scalar| match scalar.symbol() {
            Some(Symbol { site, row }) => self.home(site as usize) + row,
            None => *self.plan.constants.entry(scalar).or_insert_with(|| {
                self.plan.slots += 1;
                self.plan.slots - 1
            }),
        };
        scalars.map(slot).collect()
    }

    /// Room for whole vectors.
    fn allocate(&mut self, len: usize) -> u32 {
        let lanes = self.costs.lanes as u32;
        let start = self.plan.slots.next_multiple_of(lanes);
        self.plan.slots = start + (len as u32).next_multiple_of(lanes);
        start
    }

    fn push(&mut self, stage: Stage) {
        self.plan.stages.push((stage, self.plan.bodies.exprs.end()));
    }
}

fn rows_of(site: usize, rows: impl Iterator<Item = usize>) -> Column {
    rows.map(|row| {
        Scalar::from(Symbol {
            site: site as u32,
            row: row as u32,
        })
    })
    .collect()
}
