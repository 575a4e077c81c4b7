//! From a parameter's Markov blankets to its blocks, and the kernels that give
//! their conditionals.

use std::collections::BTreeMap;

use super::blanket::{Blankets, Colour};
use super::form::{CONSTANT, StatisticSums};
use super::kernel::{Count, StateKernel};
use super::net::{Few, Net, NodeKind, id_of, scalar};
use super::state::StateParameter;
use super::sums::{Item, item, shared_sum, sum};
use super::terms::Term;
use super::{BASE_BUDGET, ConditionalBlock, Domain, Member, Statistic};
use crate::arithmetic::Key;
use crate::fault::Outcome;

use crate::interpret::SEPARATE_CASES;
use crate::passes::Options;
use crate::scalar::Op;
use crate::value::Scalar;

/// A parameter with more colours than this has one kernel for them all, so that
/// compiling stays quick.
const MAX_COLOURS: usize = 512;
/// Ints are enumerated if they have no more values than this each, or than that
/// in all.
const VALUES_EACH: usize = 64;
const VALUES_IN_ALL: usize = 8192;

const SQUARE: Statistic = Statistic::Power(4);

pub struct Deriver {
    pub net: Net,
    pub terms: Vec<Term>,
    pub options: Options,
    pub blocks: Vec<ConditionalBlock>,
    pub kernels: Vec<StateKernel>,
}

/// The members of a colour whose conditionals have the same parts, and the
/// values of those.
#[derive(Default)]
struct MemberGroup {
    members: Vec<Member>,
    coefficients: Vec<Scalar>,
    counts: Vec<Count>,
    remainders: Vec<Scalar>,
    switches: Vec<[usize; 2]>,
}

impl Deriver {
    pub fn add(&mut self, parameter: &StateParameter) -> Outcome<()> {
        let blankets = Blankets::find(&self.net, parameter.slots.clone(), parameter.domain.width());
        let nodes = self.net.nodes.len();
        let blocks = self.blocks.len();
        let kernels = self.kernels.len();
        let budget = self.net.work + 2 * BASE_BUDGET + 32 * (self.net.size() + self.terms.len());
        let colours = blankets
            .colours(&mut self.net, &self.terms, budget)
            .filter(|colours| colours.len() <= MAX_COLOURS);
        let mut is_done = colours.is_some();
        for colour in colours.iter().flatten() {
            is_done = is_done
                && (self.enumerate(parameter, &blankets, colour)?
                    || self.analyse(parameter, &blankets, colour, budget)?);
            self.net.truncate(nodes);
        }
        if !is_done {
            self.blocks.truncate(blocks);
            self.kernels.truncate(kernels);
            self.share(parameter, &blankets)?;
            self.net.truncate(nodes);
        }
        Ok(())
    }

    /// Makes each member a block, with one kernel for all the terms that depend
    /// on any.
    fn share(&mut self, parameter: &StateParameter, blankets: &Blankets) -> Outcome<()> {
        let terms = self.terms.iter().filter(|term| blankets.touches(term));
        let mut items: Vec<Item> = terms.map(|&term| item(&mut self.net, term)).collect();
        let total = sum(&mut self.net, Key(0), &mut items);
        let remainder = self.kernel(&[total], Vec::new())?;
        for member in 0..parameter.slots.len() / parameter.domain.width() {
            self.blocks.push(ConditionalBlock {
                remainder,
                ..parameter.block(vec![parameter.member(member as u32)])
            });
        }
        Ok(())
    }

    /// Adds a block whose coefficients are the relative probabilities of each
    /// value of each int, if that pays.
    fn enumerate(
        &mut self,
        parameter: &StateParameter,
        blankets: &Blankets,
        colour: &Colour,
    ) -> Outcome<bool> {
        let int_of =
            |member: u32| id_of(parameter.inputs[member as usize].0).expect("an input is a node");
        if parameter.domain != Domain::Integer || blankets.is_fragile {
            return Ok(false);
        }
        let net = &mut self.net;
        let mut weights = Vec::new();
        let values: usize = colour
            .iter()
            .map(|&(member, _)| net.count(int_of(member)))
            .sum();
        let terms: usize = colour.iter().map(|(_, blanket)| blanket.len()).sum();
        if values > VALUES_IN_ALL.max(VALUES_EACH * colour.len()).max(terms) {
            return Ok(false);
        }
        let budget = net.work + BASE_BUDGET + 64 * (values + terms);
        let mut cases = Vec::<Vec<Item>>::new();
        for (member, blanket) in colour {
            let int = int_of(*member);
            let mut open = Vec::new();
            let range = net.values(int);
            cases.resize(net.count(int), Vec::new());
            for term in blanket.iter().map(|&term| self.terms[term as usize]) {
                let depends = |net: &Net, scalar| {
                    net.node(scalar)
                        .is_some_and(|node| node.ints.may_contain(int))
                };
                match pin(net, term.guard, int) {
                    Some((value, guard)) if !depends(net, guard) && !depends(net, term.value) => {
                        cases[(value as i64 - range.start) as usize]
                            .push(item(net, Term { guard, ..term }));
                    }
                    _ => open.push(term),
                }
            }
            let roots = open.iter().flat_map(|term| [term.guard, term.value]);
            let cone = net.cone(roots, |id, _| blankets.may_depend(id, *member));
            if net.work + cases.len() * (cone.len() + open.len()) > budget {
                return Ok(false);
            }
            let mut logs = Vec::with_capacity(cases.len());
            let is_wide = cases.len() > SEPARATE_CASES;
            for (value, items) in range.clone().map(|value| value as f64).zip(&mut cases) {
                let case = net.substitute(&cone, int, value);
                for term in &open {
                    let guard = case.of(net, term.guard);
                    let value = case.of(net, term.value);
                    items.push(item(
                        net,
                        Term {
                            guard,
                            value,
                            ..*term
                        },
                    ));
                }
                net.work += items.len();
                let key = net.case_key(Key(1), int, value);
                let mut items = std::mem::take(items);
                logs.push(if is_wide {
                    shared_sum(net, key, &items)
                } else {
                    sum(net, key, &mut items)
                });
            }
            let most = net.make(Key(2), NodeKind::Fold(Op::Max), &logs);
            for (value, log) in range.zip(logs) {
                let key = net.case_key(Key(3), int, value as f64);
                let relative = net.op(key, Op::Subtract, &[log, most]);
                weights.push(net.op(key, Op::EXP, &[relative]));
            }
        }
        let members = colour
            .iter()
            .map(|&(member, _)| parameter.member(member))
            .collect();
        let coefficients = self.kernel(&weights, Vec::new())?;
        self.blocks.push(ConditionalBlock {
            coefficients,
            ..parameter.block(members)
        });
        Ok(true)
    }

    /// Adds blocks whose conditionals are sums of statistics, and a remainder
    /// for the terms that aren't.
    fn analyse(
        &mut self,
        parameter: &StateParameter,
        blankets: &Blankets,
        colour: &Colour,
        budget: usize,
    ) -> Outcome<bool> {
        let net = &mut self.net;
        let width = parameter.domain.width();
        let mut groups = BTreeMap::<(Vec<Statistic>, bool, bool), MemberGroup>::new();
        let serves = |statistic| match parameter.domain {
            Domain::Real => true,
            Domain::Simplex(_) => statistic == Statistic::Log,
            Domain::Integer => false,
        };
        for (number, blanket) in colour {
            let member = parameter.member(*number);
            let terms = blanket.iter().map(|&term| self.terms[term as usize]);
            let cone = net.cone(
                terms.clone().flat_map(|term| [term.guard, term.value]),
                |id, _| blankets.may_depend(id, *number),
            );
            let forms =
                StatisticSums::find(net, &cone, member.slot as u32..(member.slot + width) as u32);
            let mut parts = Vec::new();
            let mut rest = Vec::new();
            let mut only_constrains = true;
            for term in terms {
                let form = forms
                    .of(net, term.value)
                    .filter(|_| forms.is_constant(net, term.guard));
                match form.filter(|form| {
                    form.iter()
                        .all(|&(part, _)| part == CONSTANT || serves(part.1))
                }) {
                    Some(form) => {
                        for (part, value) in form.into_iter().filter(|&(part, _)| part != CONSTANT)
                        {
                            parts.push((part, item(net, Term { value, ..term })));
                        }
                    }
                    None => {
                        only_constrains &=
                            term.value.as_number() * term.weight == f64::NEG_INFINITY;
                        rest.push(item(net, term));
                    }
                }
            }
            let mut statistics: Vec<Statistic> =
                parts.iter().map(|&((_, statistic), _)| statistic).collect();
            statistics
                .extend(matches!(parameter.domain, Domain::Simplex(_)).then_some(Statistic::Log));
            statistics.sort_unstable();
            statistics.dedup();
            let group = groups
                .entry((statistics.clone(), rest.is_empty(), only_constrains))
                .or_default();
            group.members.push(member);
            let is_line = member.bounds.iter().all(|bound| bound.is_infinite());
            let is_quadratic = |it: &Statistic| [Statistic::Power(2), SQUARE].contains(it);
            if rest.is_empty() && is_line && statistics.iter().all(is_quadratic) {
                let precision = parts.iter().filter(|(part, _)| part.1 == SQUARE);
                let int = switching_int(net, precision.map(|(_, item)| item.0));
                group.switches.extend(int.map(|int| [member.slot, int]));
            }
            if !rest.is_empty() {
                group.remainders.push(sum(net, Key(1), &mut rest));
            }
            parts.sort_by_key(|&(part, _)| part);
            let mut parts = parts.into_iter().peekable();
            for &(input, _) in &parameter.inputs[*number as usize * width..][..width] {
                for &statistic in &statistics {
                    let own = std::iter::from_fn(|| {
                        parts.next_if(|&((id, own), _)| (scalar(id), own) == (input, statistic))
                    });
                    group.add_coefficient(net, statistic, own.map(|(_, item)| item));
                }
            }
            if net.work > budget {
                return Ok(false);
            }
        }
        for (
            (statistics, _, only_constrains),
            MemberGroup {
                members,
                coefficients,
                counts,
                remainders,
                switches,
            },
        ) in groups
        {
            let coefficients = self.kernel(&coefficients, counts)?;
            let remainder = self.kernel(&remainders, Vec::new())?;
            self.blocks.push(ConditionalBlock {
                statistics,
                coefficients,
                remainder,
                only_constrains,
                switches,
                ..parameter.block(members)
            });
        }
        Ok(true)
    }

    fn kernel(&mut self, outputs: &[Scalar], counts: Vec<Count>) -> Outcome<Option<usize>> {
        if outputs.is_empty() {
            return Ok(None);
        }
        self.kernels.push(StateKernel::new(
            &mut self.net,
            outputs,
            counts,
            self.options,
        )?);
        Ok(Some(self.kernels.len() - 1))
    }
}

impl MemberGroup {
    fn add_coefficient(
        &mut self,
        net: &mut Net,
        statistic: Statistic,
        items: impl Iterator<Item = Item>,
    ) {
        let output = self.coefficients.len() as u32;
        let mut summed = Vec::new();
        for (condition, weight) in items {
            match net
                .equation(condition)
                .filter(|&(int, value)| value.fract() == 0.0 && net.count(int) <= VALUES_IN_ALL)
            {
                Some((int, value)) => self.counts.push(Count {
                    int,
                    value,
                    output,
                    weight,
                }),
                None => summed.push((condition, weight)),
            }
        }
        self.coefficients
            .push(sum(net, statistic.key(Key(2)), &mut summed));
    }
}

impl StateParameter {
    fn member(&self, number: u32) -> Member {
        let offset = number as usize * self.domain.width();
        Member {
            slot: self.slots.start + offset,
            bounds: self.inputs[offset].1,
        }
    }

    fn block(&self, members: Vec<Member>) -> ConditionalBlock {
        let name = self.name.clone();
        let domain = self.domain;
        ConditionalBlock {
            name,
            domain,
            members,
            statistics: Vec::new(),
            coefficients: None,
            remainder: None,
            only_constrains: false,
            switches: Vec::new(),
        }
    }
}

/// The slot of the one int that some values depend on, leaving aside any
/// variable of which they read several elements, such as the labels of rows.
fn switching_int(net: &mut Net, values: impl Iterator<Item = Scalar>) -> Option<usize> {
    let mut ints = net.cone(values, |_, node| node.ints != Few::NONE);
    ints.retain(|&id| net.slot(id).is_some());
    // The inputs of a variable follow one another, and share a key.
    let key = |id: u32| net.nodes[id as usize].key();
    let variables = ints.chunk_by(|&a, &b| key(a) == key(b));
    let lone: Vec<&[u32]> = variables.filter(|own| own.len() == 1).collect();
    match lone[..] {
        [&[id]] => net.slot(id),
        _ => None,
    }
}

/// The value that a guard holds an int to, and what else it asks for.
fn pin(net: &Net, guard: Scalar, int: u32) -> Option<(f64, Scalar)> {
    let both = net.matches(Op::And, guard).map(|[a, b]| [(a, b), (b, a)]);
    both.into_iter()
        .flatten()
        .chain([(guard, Scalar::ONE)])
        .find_map(|(condition, rest)| {
            net.equation(condition)
                .filter(|&(own, value)| own == int && value.fract() == 0.0)
                .map(|(_, value)| (value, rest))
        })
}
