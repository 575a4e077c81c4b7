//! The blocks of one loop, forward and in reverse.
//!
//! A loop of terms knows its adjoint, so it is one block. A loop that stores is
//! two, and the first saves for the second whatever would be costly to compute
//! again.

use ergode_jit::ir::{Address, CodeBlock, Inst, Order, Unary, Value};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::layout::{LaneLayout, SlotAccess};
use super::lower::{BlockBody, BlockWriter};
use crate::plan::{Leaf, Loop, Sink, SlotId};
use crate::scalar::{Adjoint, Adjoints, Id, Node, Op};

/// A value that costs more than this to compute again is saved.
const SAVE_ABOVE: f64 = 3.0;

/// A loop, and what its two blocks share.
pub struct LoopState {
    body: Loop,
    layout: LaneLayout,
    /// Whether its rows run a range at a time, as steps of a recurrence.
    stepped: bool,
    /// The instruction that says which lanes have rows, unless all have.
    lanes: Option<Inst>,
    /// How to load each leaf and saved value.
    loads: FxHashMap<Id, Inst>,
    /// The adjoints of its leaves and of the uniform values that it uses.
    adjoints: Vec<(Id, Adjoint)>,
    /// The same, as expressions, each but for a uniform factor that can wait
    /// until it is summed.
    settled: Vec<Id>,
    factors: Vec<Id>,
}

impl Emitter {
    /// For a loop outside any recurrence.
    pub(super) fn best_layout(&self, body: &Loop) -> LaneLayout {
        let bodies = &self.builder.bodies;
        let exprs = body.exprs(bodies);
        let loads = exprs.iter().filter_map(|&id| bodies.slots(id));
        let operands: Vec<&[SlotId]> = loads.chain(body.sink.slots()).collect();
        let varying = exprs.iter().filter(|&&id| bodies.exprs.varies(id));
        let arithmetic: f64 = varying.map(|&id| bodies.exprs.cost(id)).sum();
        LaneLayout::choose(body.rows, self.lanes, 1.5 * arithmetic, &operands)
    }

    pub(super) fn prepare_loop(
        &mut self,
        body: Loop,
        layout: LaneLayout,
        stepped: bool,
    ) -> LoopState {
        let tables = &mut self.builder.program.tables;
        let lanes = layout.masks().map(|masks| {
            let start = tables.len() as u32;
            tables.extend(masks);
            Inst::Lanes(start)
        });
        let adjoints = self.differentiate(&body, stepped);
        let bodies = &mut self.builder.bodies;
        let settle = |&(id, adjoint): &(Id, Adjoint)| {
            let is_summed = !bodies.exprs.varies(id);
            let (factor, rest) = adjoint.factored(|value| {
                if is_summed {
                    bodies.split_uniform_factor(value)
                } else {
                    (Id::ONE, value)
                }
            });
            (rest.settle(&mut bodies.exprs), factor)
        };
        let (settled, factors) = adjoints.iter().map(settle).unzip();
        LoopState {
            body,
            layout,
            stepped,
            lanes,
            loads: FxHashMap::default(),
            adjoints,
            settled,
            factors,
        }
    }

    fn differentiate(&mut self, body: &Loop, stepped: bool) -> Vec<(Id, Adjoint)> {
        let bodies = &mut self.builder.bodies;
        let mut adjoints = Adjoints::default();
        if let Sink::Target = body.sink {
            adjoints.add(&mut bodies.exprs, body.value, Adjoint::always(Id::ONE));
        }
        for (value, slots) in body.outputs() {
            if !bodies.exprs.is_active(value) {
                continue;
            }
            let leaf = if slots.iter().all(|&slot| slot == slots[0]) && !stepped {
                Leaf::Slot(slots[0].plus(self.adjoint))
            } else {
                let shifted = slots.iter().map(|slot| slot.plus(self.adjoint));
                Leaf::Slots(Vec::from_iter(shifted).into())
            };
            let seed = bodies.load(leaf, false);
            let seed = Adjoint::unless_zero(&mut bodies.exprs, seed);
            adjoints.add(&mut bodies.exprs, value, seed);
        }
        adjoints.sweep(&mut bodies.exprs, Id::ZERO, |exprs, id| exprs.varies(id))
    }

    /// The block that stores the values of a loop.
    pub(super) fn forward(&mut self, state: &mut LoopState) -> CodeBlock {
        let saved = self.worth_saving(state);
        let mut code = self.open(state, state.body.roots().collect());
        let active = state.lanes.map(|lanes| code.push(lanes));
        let layout = &state.layout;
        let spare = self.spare;
        let mut writer = BlockWriter {
            builder: &mut self.builder,
            code: &mut code,
            in_loop: true,
        };
        let mut value = writer.number(state.body.value);
        writer.flag(self.flags, state.body.flags, active);
        for id in saved {
            let address = Address::Stream(writer.builder.allocate(layout.len(), layout.lanes()));
            let value = writer.number(id);
            writer.code.push(Inst::Store(address, value));
            state.loads.insert(id, Inst::Load(address));
        }
        match &state.body.sink {
            Sink::Add(slots) if !state.stepped && slots.iter().all(|&slot| slot == slots[0]) => {
                code.add(Address::Fixed(slots[0].0), value, active);
            }
            Sink::Add(slots) => code.add(self.address(layout, slots, 0), value, active),
            Sink::Store(slots) => {
                let access =
                    Some(layout.access(slots)).filter(|&access| access != SlotAccess::Splat);
                let tables = &mut self.builder.program.tables;
                let address = layout.address(
                    slots,
                    access.unwrap_or(SlotAccess::Gather),
                    0,
                    spare,
                    tables,
                );
                if let Some(active) = active.filter(|_| !matches!(address, Address::Gather(_))) {
                    // The slots under the padding may be another loop's.
                    let old = code.push(Inst::Load(address));
                    value = code.push(Inst::Select(active, value, old));
                }
                code.push(Inst::Store(address, value));
            }
            Sink::Several(stores) => {
                for (id, slots) in stores {
                    let value = self.number(&mut code, *id);
                    code.push(Inst::Store(self.address(layout, slots, 0), value));
                }
            }
            Sink::Target => unreachable!("terms have no forward block"),
        }
        state.block(code, Order::Rising)
    }

    /// The block that passes a loop's adjoints on. For terms, it computes their
    /// values too.
    pub(super) fn reverse(&mut self, state: &mut LoopState) -> Option<CodeBlock> {
        let is_terms = matches!(state.body.sink, Sink::Target);
        if !is_terms && state.adjoints.is_empty() {
            return None;
        }
        let own = state.body.roots().filter(|_| is_terms);
        let mut code = self.open(state, own.chain(state.settled.iter().copied()).collect());
        let active = state.lanes.map(|lanes| code.push(lanes));
        if is_terms {
            self.add_terms(&state.body, &mut code, active);
        }
        for ((&(id, adjoint), &settled), &factor) in state
            .adjoints
            .iter()
            .zip(&state.settled)
            .zip(&state.factors)
        {
            if let Some(Leaf::Slots(slots)) = self.builder.bodies.leaf(id).cloned() {
                let address = self.address(&state.layout, &slots, self.adjoint);
                let value = self.number(&mut code, settled);
                code.add(address, value, active);
                continue;
            }
            let sum = self.sum(&mut code, settled, active);
            let exprs = &mut self.builder.bodies.exprs;
            let sum = if adjoint.is_conditional() {
                Adjoint::unless_zero(exprs, sum)
            } else {
                Adjoint::always(sum)
            };
            let sum = sum.times(exprs, factor);
            self.adjoints.add(exprs, id, sum);
        }
        Some(state.block(code, Order::Falling))
    }

    fn add_terms(&mut self, body: &Loop, code: &mut BlockBody, active: Option<Value>) {
        let mut rest = Id::ZERO;
        for (part, factor) in self.builder.bodies.summands(if self.needs_value {
            body.value
        } else {
            Id::ZERO
        }) {
            let bodies = &mut self.builder.bodies;
            // A sum of logs is the log of a product, at the price of one log.
            let argument = match bodies.exprs.node(part) {
                Node::Apply(Op::LOG, [x, ..]) if body.rows > 2 * self.lanes => x,
                Node::Apply(Op::Unary(Unary::Log1p), [x, ..]) if body.rows > 2 * self.lanes => {
                    bodies.exprs.binary(Op::Add, Id::ONE, x)
                }
                _ => {
                    rest = bodies.add_scaled(rest, part, factor);
                    continue;
                }
            };
            let (slot, sum) = self.accumulator();
            let value = self.number(code, argument);
            let value = code.or_else(active, value, 1.0);
            code.push(Inst::AddLog(slot, value));
            self.target = self.builder.bodies.add_scaled(self.target, sum, factor);
        }
        if rest != Id::ZERO {
            let (factor, summand) = self.builder.bodies.split_uniform_factor(rest);
            let sum = self.sum(code, summand, active);
            let sum = self.builder.bodies.exprs.binary(Op::Multiply, factor, sum);
            self.target = self.builder.bodies.add_scaled(self.target, sum, 1.0);
        }
        BlockWriter {
            builder: &mut self.builder,
            code,
            in_loop: true,
        }
        .flag(self.flags, body.flags, active);
    }

    /// The sum of an expression over the rows, for use after the loop.
    fn sum(&mut self, code: &mut BlockBody, summand: Id, active: Option<Value>) -> Id {
        if let Some(&sum) = code.sums.get(&summand) {
            return sum;
        }
        let (slot, sum) = self.accumulator();
        let value = self.number(code, summand);
        code.add(Address::Fixed(slot), value, active);
        code.sums.insert(summand, sum);
        sum
    }

    fn accumulator(&mut self) -> (u32, Id) {
        let slot = self.builder.allocate(1, 1);
        self.builder.store(slot, Id::ZERO);
        (
            slot,
            self.builder.bodies.load(Leaf::Slot(SlotId(slot)), false),
        )
    }

    fn number(&mut self, code: &mut BlockBody, id: Id) -> Value {
        BlockWriter {
            builder: &mut self.builder,
            code,
            in_loop: true,
        }
        .number(id)
    }

    fn address(&mut self, layout: &LaneLayout, slots: &[SlotId], shift: u32) -> Address {
        layout.address(
            slots,
            layout.access(slots),
            shift,
            self.spare,
            &mut self.builder.program.tables,
        )
    }

    /// An empty block that can load every leaf that `roots` need.
    fn open(&mut self, state: &mut LoopState, roots: Vec<Id>) -> BlockBody {
        let exprs = &self.builder.bodies.exprs;
        for id in exprs.reach(roots, |id| {
            exprs.varies(id) && !state.loads.contains_key(&id)
        }) {
            let inst = match self
                .builder
                .bodies
                .leaf(id)
                .filter(|_| !state.loads.contains_key(&id))
                .cloned()
            {
                Some(Leaf::Slots(slots)) => Inst::Load(self.address(&state.layout, &slots, 0)),
                Some(Leaf::Data(numbers)) => {
                    let data = &mut self.builder.program.data;
                    data.resize(data.len().next_multiple_of(self.lanes), 0.0);
                    let start = data.len() as u32;
                    state.layout.arrange(&numbers, data);
                    Inst::Data(start)
                }
                _ => continue,
            };
            state.loads.insert(id, inst);
        }
        let mut code = BlockBody::default();
        code.given = state.loads.clone();
        code
    }

    /// The values of the forward block that the reverse block should load.
    fn worth_saving(&self, state: &LoopState) -> Vec<Id> {
        let bodies = &self.builder.bodies;
        let exprs = &self.builder.bodies.exprs;
        let mut costs = FxHashMap::<Id, f64>::default();
        let values = state.body.outputs().into_iter().map(|(value, _)| value);
        for id in exprs
            .reach(values, |id| exprs.varies(id))
            .into_iter()
            .filter(|&id| exprs.varies(id))
        {
            let is_gather = bodies
                .slots(id)
                .is_some_and(|slots| state.layout.access(slots) == SlotAccess::Gather);
            let operands: f64 = exprs
                .operands(id)
                .iter()
                .filter_map(|operand| costs.get(operand))
                .sum();
            costs.insert(
                id,
                if is_gather {
                    f64::INFINITY
                } else {
                    exprs.cost(id) + operands
                },
            );
        }
        let is_saved =
            |id| !exprs.is_truth(id) && costs.get(&id).is_some_and(|&cost| cost > SAVE_ABOVE);
        let needed = exprs.reach(state.settled.iter().copied(), |id| {
            exprs.varies(id) && !is_saved(id)
        });
        needed.into_iter().filter(|&id| is_saved(id)).collect()
    }
}

impl LoopState {
    fn block(&self, code: BlockBody, order: Order) -> CodeBlock {
        let order = if self.stepped { order } else { Order::All };
        CodeBlock {
            order,
            ..CodeBlock::new(self.layout.lanes() > 1, self.layout.trips(), code.body)
        }
    }
}

impl BlockBody {
    /// `value` in the active lanes, and `neutral` in the others.
    fn or_else(&mut self, active: Option<Value>, value: Value, neutral: f64) -> Value {
        let Some(active) = active else { return value };
        let neutral = self.push(Inst::Constant(neutral));
        self.push(Inst::Select(active, value, neutral))
    }

    fn add(&mut self, address: Address, value: Value, active: Option<Value>) {
        // Gathered padding goes to the spare slot.
        let value = self.or_else(
            active.filter(|_| !matches!(address, Address::Gather(_))),
            value,
            0.0,
        );
        self.push(Inst::Add(address, value));
    }
}
