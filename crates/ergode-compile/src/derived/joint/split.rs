//! Dividing the factors into the prior and the observations.
//!
//! A density of data is an observation, and a density of parameters is a prior.
//! Every other term is *loose*, and goes with what it is written beside: first
//! the densities in its own sum, and then the iteration of a loop that makes
//! observations, all of which is then one observation. So the two lines of a
//! hurdle model stay together. What is still loose is taken for a prior if the
//! data don't reach it, or for the likelihood if there is no other, and a note
//! says so. Anything else is refused.

use std::ops::Range;

use ergode_lang::{Program, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::flow::DataFlow;
use super::quoted;
use crate::arithmetic::VariateSource;
use crate::derived::factors::{Analysis, Constant, FactorFamily, FactorId, FactorTable, Role};
use crate::fault::{Outcome, Severity};
use crate::value::Scalar;

#[derive(Default)]
pub struct Observation {
    pub factors: SmallVec<[FactorId; 4]>,
    pub constant: f64,
    /// The labels of the densities of data in those factors.
    pub densities: SmallVec<[Scalar; 2]>,
    /// Its density or its statement, or else the loop that it is an iteration of.
    pub span: Span,
    pub is_iteration: bool,
}

#[derive(Default)]
pub struct Split {
    /// In the order of the program.
    pub observations: Vec<Observation>,
    /// With the Jacobians.
    pub prior: Vec<FactorId>,
    /// The density that each factor of a truncation belongs to.
    pub truncated: FxHashMap<FactorId, FactorId>,
    /// The sum of the prior's terms that are numbers.
    pub prior_constant: f64,
    /// The statements that add a number to the likelihood, but to no observation.
    pub unattached: Vec<Span>,
    /// A sentence for each statement whose side was decided by elimination.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Jacobian,
    Prior,
    /// A density of a mixture of data and parameters, such as a residual.
    Residual,
    /// By its number, which may since have been merged into another.
    Observed(usize),
    Loose,
    /// It goes with this part.
    Truncates(usize),
}

/// A factor, or a number that is added.
struct Part {
    factor: Option<FactorId>,
    constant: f64,
    term: usize,
    side: Side,
    /// Whether it belongs to an observation if it belongs to anything.
    is_likelihood: bool,
}

struct Splitter<'a> {
    program: &'a Program,
    table: &'a FactorTable,
    flow: DataFlow<'a>,
    /// In the order of their terms.
    parts: Vec<Part>,
    /// So far they have only their densities and their places.
    observations: Vec<Observation>,
    /// The first observation of each set that has been merged, or itself.
    leaders: Vec<usize>,
    notes: Vec<String>,
}

pub fn split(program: &Program, table: &FactorTable) -> Outcome<Split> {
    let mut splitter = Splitter {
        program,
        table,
        flow: DataFlow::of(program),
        parts: Vec::new(),
        observations: Vec::new(),
        leaders: Vec::new(),
        notes: Vec::new(),
    };
    splitter.classify();
    splitter.pair_truncations();
    splitter.merge_cases();
    splitter.settle_residuals();
    splitter.attach_within_terms();
    splitter.attach_within_loops()?;
    splitter.settle_loose()?;
    Ok(splitter.finish())
}

impl Splitter<'_> {
    fn classify(&mut self) {
        let table = self.table;
        let mut analysis = Analysis::new(&table.graph, &table.log, &table.columns);
        let mut seen = FxHashSet::default();
        for (id, factor) in table.iter() {
            let mut is_likelihood = false;
            let side = match factor.family {
                _ if factor.role == Role::Jacobian => Side::Jacobian,
                FactorFamily::Truncation => Side::Loose,
                _ => {
                    let labels = densities_in(table, factor.value, &mut analysis, &mut seen);
                    is_likelihood = labels.iter().any(|&label| self.is_of_numbers(label));
                    self.side_of(id, &labels)
                }
            };
            self.parts.push(Part {
                factor: Some(id),
                constant: 0.0,
                term: factor.term as usize,
                side,
                is_likelihood,
            });
        }
        for &Constant { term, value } in &table.constants {
            let is_jacobian = table.log.terms[term as usize].is_jacobian;
            self.parts.push(Part {
                factor: None,
                constant: value,
                term: term as usize,
                side: if is_jacobian {
                    Side::Jacobian
                } else {
                    Side::Loose
                },
                is_likelihood: false,
            });
        }
        self.parts.sort_by_key(|part| part.term);
    }

    fn is_of_numbers(&self, label: Scalar) -> bool {
        let (calls, row) = self.table.log.labelled(label).expect("it is a label");
        calls.arguments(row)[0].symbols().next().is_none()
    }

    /// That of a factor with these densities in it.
    fn side_of(&mut self, id: FactorId, labels: &[Scalar]) -> Side {
        let factor = &self.table[id];
        let mut observed = SmallVec::new();
        let mut side = Side::Loose;
        for &label in labels {
            let (calls, row) = self.table.log.labelled(label).expect("it is a label");
            let is_tail = self
                .program
                .distributions
                .get(&calls.node)
                .is_some_and(|it| it.is_tail);
            let is_parameter = |scalar: &Scalar| self.table.columns.contains_key(scalar);
            if self.is_of_numbers(label) {
                // A tail that is subtracted renormalises, and one that is added censors.
                let renormalises = is_tail && factor.weight < 0.0;
                if calls.source != VariateSource::Literal && !renormalises {
                    observed.push(label);
                }
            } else if calls.arguments(row)[0].scalars().iter().all(is_parameter)
                || !self.flow.reaches_variate(calls.span)
            {
                side = Side::Prior;
            } else {
                side = Side::Residual;
            }
        }
        match observed.is_empty() {
            true => side,
            false if side == Side::Prior => Side::Loose,
            false => self.observe(factor.span, observed),
        }
    }

    fn observe(&mut self, span: Span, densities: SmallVec<[Scalar; 2]>) -> Side {
        self.leaders.push(self.observations.len());
        self.observations.push(Observation {
            densities,
            span,
            ..Observation::default()
        });
        Side::Observed(self.observations.len() - 1)
    }

    fn statement(&self, part: &Part) -> Span {
        self.table.log.terms[part.term].occurrence.span
    }

    /// Where the parts of some terms are.
    fn parts_of(&self, terms: Range<usize>) -> Range<usize> {
        let first_of = |term| self.parts.partition_point(|part| part.term < term);
        first_of(terms.start)..first_of(terms.end)
    }

    /// After the term of a truncated `~` comes a term for each of its variates. One
    /// of minus infinity may come first, for a variate that is out of range.
    fn pair_truncations(&mut self) {
        let log = &self.table.log;
        let is_truncated = |span| {
            let calls = log.labels.get(&span).map(|site| &log.densities[site]);
            calls.is_some_and(|calls| !calls.truncations.is_empty())
        };
        let mut densities = 0..0;
        for (number, term) in log.terms.iter().enumerate() {
            if !is_truncated(term.occurrence.span) {
                continue;
            }
            let parts = self.parts_of(number..number + 1);
            let is_density = |part: &Part| {
                part.factor
                    .is_some_and(|id| log.labelled(self.table[id].value).is_some())
            };
            if self.parts[parts.clone()].iter().any(is_density) {
                densities = parts;
                continue;
            }
            let density = match term.value.number() {
                Some(f64::NEG_INFINITY) => densities.clone().next(),
                _ => densities.next(),
            };
            for part in &mut self.parts[parts] {
                part.side = density.map_or(Side::Loose, Side::Truncates);
            }
        }
    }

    /// A datum has a density for each branch on a parameter, and one of them counts.
    fn merge_cases(&mut self) {
        let mut by_datum = FxHashMap::default();
        let mut by_row = FxHashMap::default();
        for part in &self.parts {
            let (Side::Observed(number), Some(id)) = (part.side, part.factor) else {
                continue;
            };
            let factor = &self.table[id];
            if factor.is_conditional() {
                let label = self.observations[number].densities[0];
                self.leaders[number] = *match super::datum(self.table, label) {
                    Some(datum) => by_datum.entry(datum).or_insert(number),
                    None => by_row.entry((factor.span, factor.row)).or_insert(number),
                };
            }
        }
    }

    fn settle_residuals(&mut self) {
        let are_observed = self.observations.is_empty();
        for index in 0..self.parts.len() {
            let (Side::Residual, Some(id)) = (self.parts[index].side, self.parts[index].factor)
            else {
                continue;
            };
            let span = self.table[id].span;
            if are_observed {
                self.parts[index].side = self.observe(span, SmallVec::new());
                self.note(
                    span,
                    "was taken for the likelihood, as the program has no density of data alone",
                );
            } else {
                self.parts[index].side = Side::Prior;
                self.note(span, "was taken for a prior, though its variate is made of data as well as parameters");
            }
        }
    }

    fn note(&mut self, span: Span, predicate: &str) {
        let note = format!("{} {predicate}.", quoted(self.program, span));
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn attach_within_terms(&mut self) {
        for parts in self.parts.chunk_by_mut(|a, b| a.term == b.term) {
            let has_prior = parts.iter().any(|part| part.side == Side::Prior);
            let mut observed = parts
                .iter()
                .map(|part| part.side)
                .filter(|side| matches!(side, Side::Observed(_)));
            let side = match (has_prior, observed.next(), observed.next()) {
                (true, None, _) => Side::Prior,
                (false, Some(only), None) => only,
                (_, Some(_), _) => {
                    parts.iter_mut().for_each(|part| part.is_likelihood = true);
                    continue;
                }
                _ => continue,
            };
            for part in parts.iter_mut().filter(|part| part.side == Side::Loose) {
                part.side = side;
            }
        }
    }

    fn attach_within_loops(&mut self) -> Outcome<()> {
        let iterations = &self.table.log.iterations;
        let is_observed = |part: &Part| matches!(part.side, Side::Observed(_));
        let is_written_out =
            |part: &Part| self.observations.is_empty() && self.may_be_likelihood(part);
        let mut observing = FxHashSet::default();
        for iteration in iterations {
            let parts = &self.parts[self.parts_of(iteration.terms.clone())];
            if parts
                .iter()
                .any(|part| is_observed(part) || is_written_out(part))
            {
                observing.insert(iteration.of);
            }
        }
        for iteration in iterations.iter().filter(|it| observing.contains(&it.of)) {
            let range = self.parts_of(iteration.terms.clone());
            let parts = &self.parts[range.clone()];
            let Some(loose) = parts.iter().find(|part| part.side == Side::Loose) else {
                continue;
            };
            if parts.iter().any(|part| part.side == Side::Prior) {
                return Err(unclear(self.statement(loose)));
            }
            self.merge(range, iteration.of);
        }
        Ok(())
    }

    /// Makes one observation of an iteration.
    fn merge(&mut self, parts: Range<usize>, span: Span) {
        let merged = self.observe(span, SmallVec::new());
        let number = self.observations.len() - 1;
        self.observations[number].is_iteration = true;
        for index in parts {
            match self.parts[index].side {
                Side::Loose => self.parts[index].side = merged,
                Side::Observed(own) => {
                    let leader = self.leader(own);
                    self.leaders[leader] = number;
                }
                _ => {}
            }
        }
    }

    fn leader(&self, mut observation: usize) -> usize {
        while self.leaders[observation] != observation {
            observation = self.leaders[observation];
        }
        observation
    }

    /// Whether a loose factor shows any sign of the data.
    fn may_be_likelihood(&self, part: &Part) -> bool {
        part.side == Side::Loose && part.factor.is_some() && self.has_data(part)
    }

    fn has_data(&self, part: &Part) -> bool {
        part.is_likelihood || self.flow.reaches_term(self.statement(part))
    }

    fn settle_loose(&mut self) -> Outcome<()> {
        let has_densities = self.observations.iter().any(|it| !it.is_iteration);
        let is_written_out = !has_densities
            && (!self.observations.is_empty()
                || self.parts.iter().any(|it| self.may_be_likelihood(it)));
        let mut latest = None;
        for index in 0..self.parts.len() {
            let part = &self.parts[index];
            let statement = self.statement(part);
            if part.side != Side::Loose || (part.factor.is_none() && self.has_data(part)) {
                continue;
            }
            let is_factor = part.factor.is_some();
            self.parts[index].side = match self.has_data(part) {
                true if is_written_out => self.observe(statement, SmallVec::new()),
                false if !is_written_out || !is_factor => {
                    if latest.replace(statement) != Some(statement) {
                        self.note(
                            statement,
                            "was taken for a part of the prior, as it reads no rows of data",
                        );
                    }
                    Side::Prior
                }
                _ => return Err(unclear(statement)),
            };
        }
        if is_written_out {
            self.notes.push("The likelihood is written without a density, so it has only the constants that the program gives it.".into());
        }
        Ok(())
    }

    fn finish(mut self) -> Split {
        let mut split = Split::default();
        let mut places = vec![None; self.observations.len()];
        for part in &self.parts {
            let mut side = part.side;
            if let Side::Truncates(density) = side {
                side = self.parts[density].side;
                split
                    .truncated
                    .extend(part.factor.zip(self.parts[density].factor));
            }
            match side {
                Side::Observed(number) => {
                    let leader = self.leader(number);
                    let place = *places[leader].get_or_insert_with(|| {
                        split
                            .observations
                            .push(std::mem::take(&mut self.observations[leader]));
                        split.observations.len() - 1
                    });
                    let observation = &mut split.observations[place];
                    observation.factors.extend(part.factor);
                    observation.constant += part.constant;
                    observation
                        .densities
                        .append(&mut self.observations[number].densities);
                }
                Side::Loose => split.unattached.push(self.statement(part)),
                // The Jacobian of a bound may be a number, which the prior's mass must have.
                Side::Jacobian => split.prior.extend(part.factor),
                _ => {
                    split.prior.extend(part.factor);
                    split.prior_constant += part.constant;
                }
            }
        }
        split.unattached.dedup();
        Split {
            notes: self.notes,
            ..split
        }
    }
}

/// The labels in a term, leaving out those behind rows that have been `seen`.
fn densities_in(
    table: &FactorTable,
    term: Scalar,
    analysis: &mut Analysis,
    seen: &mut FxHashSet<Scalar>,
) -> SmallVec<[Scalar; 2]> {
    let mut labels = SmallVec::new();
    let mut pending = SmallVec::<[Scalar; 8]>::from_slice(&[term]);
    while let Some(scalar) = pending.pop() {
        if table.log.labelled(scalar).is_some() {
            labels.push(scalar);
        } else if let Some(symbol) = scalar.symbol()
            && analysis.contents(scalar).has_density()
            && seen.insert(scalar)
        {
            let operands = table.graph.sites[symbol.site].dependencies(symbol.row as usize);
            pending.extend(operands.into_iter().rev());
        }
    }
    let mut distinct = FxHashSet::default();
    if labels.len() > 1 {
        labels.retain(|label| distinct.insert(*label));
    }
    labels
}

fn unclear(statement: Span) -> Box<crate::fault::Fault> {
    let message = "this statement can't be told to be a prior or a part of one observation. \
        Write it as a density: define `name_lpdf` in the functions block, with the data or the \
        parameter that it is about as the first argument, and call that for each observation";
    Severity::Fatal.fault(message).at(statement)
}
