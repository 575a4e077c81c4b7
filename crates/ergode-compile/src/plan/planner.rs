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

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cost::CostModel;
use super::inner_loops;
use super::products::Stacked;
use super::pull::RowBody;
use super::{
    Bodies, Conditions, Flags, Goal, Loop, NO_FLAGS, Plan, RoutineCall, RoutineInput, Sink, SlotId,
    Stage,
};
use crate::entity::{Entity, EntityVec};
use crate::graph::{Column, Graph, Invocation, Site, SiteKind};
use crate::routine::Operation;
use crate::routine::take::Take;
use crate::scalar::{Algebra, Id, Op};
use crate::value::{Scalar, SiteId, Symbol};

/// Attempts after which a valid plan is taken even though it repeats some work.
const ATTEMPTS: usize = 3;

pub fn plan(graph: &Graph, goal: Goal<'_>, lanes: usize) -> Plan {
    let mut costs = CostModel::new(graph, goal, lanes);
    for attempt in 1.. {
        let mut planner = Planner::new(graph, &mut costs, goal);
        planner.run(goal);
        let is_taken = match planner.quality {
            Quality::Good => true,
            Quality::Wasteful => attempt >= ATTEMPTS,
            Quality::Invalid => false,
        };
        if is_taken {
            planner.allocate(0);
            planner.plan.drop_unread_stores();
            return planner.plan;
        }
    }
    unreachable!("every bad attempt stores another site")
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
pub(super) enum Quality {
    Good,
    /// A site was computed in place before it was found to be worth storing.
    Wasteful,
    /// A site was found to need storing after its recurrence was laid out.
    Invalid,
}

pub(super) struct Planner<'a> {
    pub graph: &'a Graph,
    pub costs: &'a mut CostModel,
    pub plan: Plan,
    pub states: EntityVec<SiteId, SiteState>,
    pub scalars: FxHashMap<Scalar, Id>,
    pub quality: Quality,
}

#[derive(Default, Clone)]
pub(super) struct SiteState {
    /// The slot of its first row, once it is stored.
    home: Option<SlotId>,
    /// How many rows have been computed in other sites' loops, and how many as
    /// scalars.
    pub inlined: usize,
    pub scalars: usize,
    /// The rows whose checks some code runs.
    pub checked: Vec<bool>,
    /// Whether its recurrence has been started on.
    pub laid_out: bool,
}

impl<'a> Planner<'a> {
    fn new(graph: &'a Graph, costs: &'a mut CostModel, goal: Goal<'_>) -> Self {
        let mut bodies = Bodies::default();
        let plan = Plan {
            target: bodies.constant(graph.constant),
            bodies,
            stages: Vec::new(),
            slots: graph.inputs() as u32 + 1,
            spare: SlotId::new(graph.inputs()),
            constants: FxHashMap::default(),
            conditions: Conditions::default(),
            outputs: Vec::new(),
            held: graph.held.inputs.clone(),
            needs_value: !matches!(goal, Goal::Values(_)) && !graph.needs_no_value,
            differentiates: matches!(goal, Goal::Density),
        };
        let state = |site: &Site| {
            let mut checked = site.skips_checks.clone();
            checked.resize(if site.can_fail() { site.rows } else { 0 }, false);
            SiteState {
                checked,
                ..SiteState::default()
            }
        };
        let mut states = graph.sites.map(state);
        states[SiteId::INPUTS].home = Some(SlotId(0));
        Planner {
            graph,
            costs,
            plan,
            states,
            scalars: FxHashMap::default(),
            quality: Quality::Good,
        }
    }

    fn run(&mut self, goal: Goal<'_>) {
        if let Goal::Density | Goal::Value = goal {
            self.graph.sites.ids().for_each(|site| self.add_terms(site));
        }
        self.plan.outputs = self.slots(goal.outputs(self.graph).iter().copied());
        // Consumers come first, since checking them checks what they compute in
        // place.
        let components = self.costs.cycles.components.values();
        let sites: Vec<SiteId> = components.flatten().copied().collect();
        for site in sites.into_iter().rev() {
            self.add_checks(site);
        }
    }

    fn add_terms(&mut self, site: SiteId) {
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
        for RowBody { rows, value, flags } in self.parts(site, Column::of_rows(site, rows), false) {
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

    fn add_checks(&mut self, id: SiteId) {
        let site = &self.graph.sites[id];
        if site.can_fail() && !site.is_rowwise() {
            self.home(id);
        } else if site.can_fail() {
            self.lay_out_recurrence(id);
            let unchecked = Column::of_rows(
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
    pub fn home(&mut self, id: SiteId) -> SlotId {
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
        if let Some(product) = Stacked::of_sums(&self.graph.sites[id]) {
            let home = self.allocate(product.rows.len());
            self.states[id].home = Some(home);
            let calls = self.product(product, home);
            self.push(Stage::Routines(calls));
            return home;
        }
        let home = self.give_home(id);
        for stage in self.fill(id, home) {
            self.push(stage);
        }
        home
    }

    pub fn give_home(&mut self, id: SiteId) -> SlotId {
        let site = &self.graph.sites[id];
        let home = self.allocate(site.rows);
        self.states[id].home = Some(home);
        if let SiteKind::Sums { .. } = site.kind {
            self.push(Stage::Zero(home..SlotId(self.plan.slots)));
        }
        home
    }

    /// The stages that store a site.
    pub fn fill(&mut self, id: SiteId, home: SlotId) -> Vec<Stage> {
        let site = &self.graph.sites[id];
        let in_recurrence = self.costs.recurrence(id).is_some();
        let (items, ends) = match &site.kind {
            SiteKind::Routine(calls) => {
                let column = &site.columns[0];
                let mut planned = Vec::new();
                if in_recurrence {
                    planned.extend(
                        calls
                            .iter()
                            .map(|it| self.routine(it, column, home).packed()),
                    );
                } else {
                    for alike in calls.chunk_by(are_alike) {
                        planned.extend(self.independent_calls(alike, column, home));
                    }
                }
                return vec![Stage::Routines(planned)];
            }
            SiteKind::Take => {
                // In a recurrence an offset may depend on the row before.
                let batch = if in_recurrence { 1 } else { site.rows };
                let table = self.input(&site.columns[0], 0..site.columns[0].len());
                let calls = (0..site.rows).step_by(batch).map(|row| RoutineCall {
                    operation: Operation::Take(Take(batch)),
                    inputs: vec![
                        table.clone(),
                        self.input(&site.columns[1], row..row + batch),
                    ],
                    output: home.index() + row..home.index() + row + batch,
                });
                return vec![Stage::Routines(calls.collect())];
            }
            SiteKind::Sums { ends } => (site.columns[0].len(), Some(ends)),
            _ => (site.rows, None),
        };
        let stage = |RowBody { rows, value, flags }| {
            let row = |item| ends.map_or(item, |ends| ends.partition_point(|&end| end <= item));
            let slots: Vec<SlotId> = rows
                .rows()
                .map(|item| home.plus(row(item) as u32))
                .collect();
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

    /// Calls that are alike, and of which none waits for another.
    fn independent_calls(
        &mut self,
        calls: &[Invocation],
        column: &Column,
        home: SlotId,
    ) -> Vec<RoutineCall> {
        if let Some(product) = Stacked::of_calls(column, calls) {
            return self.product(product, home);
        }
        if let Some(joined) = inner_loops::joined(column, calls) {
            let containers = self.input(column, calls[0].inputs[0].clone());
            let call = |part: inner_loops::Joined| RoutineCall {
                operation: part.operation,
                inputs: vec![
                    containers.clone(),
                    self.input(&part.symbols, 0..part.symbols.len()),
                ],
                output: home.index() + part.rows.start..home.index() + part.rows.end,
            };
            return joined.into_iter().map(call).collect();
        }
        let planned = calls.iter().map(|it| self.routine(it, column, home));
        planned.flat_map(RoutineCall::into_parts).collect()
    }

    fn routine(&mut self, call: &Invocation, column: &Column, home: SlotId) -> RoutineCall {
        let inputs = call.inputs.iter().cloned();
        RoutineCall {
            operation: call.operation.clone(),
            inputs: inputs.map(|input| self.input(column, input)).collect(),
            output: home.index() + call.rows.start..home.index() + call.rows.end,
        }
    }

    fn product(&mut self, product: Stacked, home: SlotId) -> Vec<RoutineCall> {
        let factors = product.factors.iter();
        let planned = RoutineCall {
            operation: product.operation,
            inputs: factors.map(|it| self.input(it, 0..it.len())).collect(),
            output: home.index() + product.rows.start..home.index() + product.rows.end,
        };
        planned.into_parts()
    }

    fn input(&mut self, column: &Column, range: Range<usize>) -> RoutineInput {
        let element = |scalar: Scalar| {
            scalar
                .symbol()
                .map(|Symbol { site, row }| self.home(site).plus(row))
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
    pub fn slots(&mut self, scalars: impl Iterator<Item = Scalar>) -> Vec<SlotId> {
        let slot = |scalar: Scalar| match scalar.symbol() {
            Some(Symbol { site, row }) => self.home(site).plus(row),
            None => *self.plan.constants.entry(scalar).or_insert_with(|| {
                self.plan.slots += 1;
                SlotId(self.plan.slots - 1)
            }),
        };
        scalars.map(slot).collect()
    }

    /// Room for whole vectors.
    fn allocate(&mut self, len: usize) -> SlotId {
        let lanes = self.costs.lanes as u32;
        let start = self.plan.slots.next_multiple_of(lanes);
        self.plan.slots = start + (len as u32).next_multiple_of(lanes);
        SlotId(start)
    }

    pub fn push(&mut self, stage: Stage) {
        self.plan.stages.push((stage, self.plan.bodies.exprs.end()));
    }
}

fn are_alike(a: &Invocation, b: &Invocation) -> bool {
    Stacked::are_alike(a, b) || inner_loops::are_alike(a, b)
}
