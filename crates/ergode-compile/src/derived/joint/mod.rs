//! A program as a joint distribution: a prior, and observations.
//!
//! Model checking needs the log likelihood of each observation, the posterior
//! without some of them, draws from the prior, and data drawn given the
//! parameters. All are read from the factor table of the program's
//! [generative](ergode_lang::generative) form, and whatever runs often is copied
//! out of its graph and compiled.

mod code;
mod draw;
mod effects;
mod flow;
mod peel;
mod prior;
mod replicate;
mod scaled;
mod split;
mod starts;

use ergode_lang::{ExprKind, Program, Slot, Span, Variable};
use rustc_hash::FxHashSet;

pub use code::{Code, Runner};
pub use effects::OwnEffect;
pub use prior::PriorPlan;
pub use replicate::{Replicated, Replicator};
pub(crate) use starts::prior_starts;

use super::factors::{FactorId, FactorTable};
use crate::arithmetic::VariateSource;
use crate::fault::{Error, Outcome, Severity};
use crate::graph::{Copier, SiteKind, Term};
use crate::instance::{Instance, on_deep_stack};
use crate::interpret::{Linked, Uses};
use crate::plan::Goal;
use crate::value::{Scalar, Symbol, subscript};
use split::{Observation, Split};

/// The name by which Stan's tools know the pointwise log likelihood.
pub const LOG_LIK: &str = "log_lik";

/// That under which brms and priorsense keep the top level of the prior.
const LPRIOR: &str = "lprior";

pub struct Joint {
    instance: Instance,
    table: FactorTable,
    /// It is empty if `log_lik` is in use and doesn't match it.
    split: Split,
    /// The elements of `log_lik`, if they are the observations.
    log_lik: Option<Vec<Scalar>>,
}

impl Joint {
    pub(crate) fn new(instance: &Instance) -> Outcome<Joint> {
        let mut joint = Joint::trace(instance, generative(instance)?)?;
        joint.split = joint.divided()?;
        Ok(joint)
    }

    pub(crate) fn by_log_lik(instance: &Instance) -> Outcome<Option<Joint>> {
        let mut program = generative(instance)?;
        let Some(variable) = derived_variable(&program, LOG_LIK).cloned() else {
            return Ok(None);
        };
        let mut needed = FxHashSet::from_iter([variable.slot]);
        let statements = flow::slice(
            &program.generated_quantities.statements,
            &mut needed,
            &|_| false,
        );
        let mut calls = Vec::new();
        flow::calls_in(&statements, &mut calls);
        if let Some(call) = calls
            .iter()
            .find(|call| callee(&program, call).ends_with("_rng"))
        {
            return Err(Severity::Untraceable
                .fault("`log_lik` depends on random draws")
                .at(call.span));
        }
        program.model.statements.extend(statements);
        let mut joint = Joint::trace(instance, program)?;
        let value = &joint.table.globals[variable.slot.0 as usize];
        let offsets = crate::value::column_major_offsets(value.dims());
        let log_lik = Vec::from_iter(offsets.map(|offset| value.scalars()[offset]));
        // Its own observations may still say which data these are.
        let matches =
            |split: &Split| split.observations.len() == log_lik.len() && value.dims().len() == 1;
        joint.split = joint.divided().ok().filter(matches).unwrap_or_default();
        joint.log_lik = Some(log_lik);
        Ok(Some(joint))
    }

    fn trace(instance: &Instance, program: Program) -> Outcome<Joint> {
        let instance = instance.revised(&Linked::new(program, instance.options))?;
        let table = FactorTable::trace(&instance).map_err(|mut fault| {
            if fault.severity == Severity::Untraceable {
                fault.message = format!(
                    "the terms of the log density can't be listed, since {}",
                    fault.message
                );
            }
            fault
        })?;
        Ok(Joint {
            instance,
            table,
            split: Split::default(),
            log_lik: None,
        })
    }

    /// The observations are put in the order of the data, if all have a place there.
    fn divided(&self) -> Outcome<Split> {
        let mut split = split::split(self.program(), &self.table)?;
        let place = |observation: &Observation| {
            let (slot, offset) = datum(&self.table, *observation.densities.first()?)?;
            Some((slot.0, offset))
        };
        if split.observations.iter().all(|it| place(it).is_some()) {
            split.observations.sort_by_cached_key(place);
        }
        Ok(split)
    }

    fn program(&self) -> &Program {
        self.instance.program()
    }

    fn rendered<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Result<T, Error> {
        on_deep_stack(work).map_err(|fault| self.instance.render(&fault))
    }

    /// How many observations there are.
    pub fn len(&self) -> usize {
        self.log_lik
            .as_ref()
            .map_or(self.split.observations.len(), Vec::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether any observation has a density of data in it.
    pub fn has_densities(&self) -> bool {
        self.split
            .observations
            .iter()
            .any(|it| !it.densities.is_empty())
    }

    /// Sentences that say what was taken as one observation.
    pub fn describe(&self) -> Vec<String> {
        if self.log_lik.is_some() {
            return vec![format!("Each element of `{LOG_LIK}` is one observation.")];
        }
        let mut places: Vec<(&Observation, usize)> = Vec::new();
        for observation in &self.split.observations {
            match places
                .iter_mut()
                .find(|(first, _)| first.span == observation.span)
            {
                Some((_, count)) => *count += 1,
                None => places.push((observation, 1)),
            }
        }
        let sentence = |(observation, count): (&Observation, usize)| {
            let place = quoted(self.program(), observation.span);
            let unit = match observation.is_iteration {
                true => "iteration",
                false if self.table.log.labels.contains_key(&observation.span) => "variate",
                false => "term",
            };
            format!("Each {unit} of {place} is one observation, which makes {count}.")
        };
        let left_out = |&span: &Span| {
            let place = quoted(self.program(), span);
            format!("The constant that {place} adds is in no observation, and is left out.")
        };
        let unattached = self.split.unattached.iter().map(left_out);
        places.into_iter().map(sentence).chain(unattached).collect()
    }

    /// A sentence for each statement that is not plainly a prior or an observation.
    pub fn notes(&self) -> &[String] {
        match self.log_lik {
            Some(_) => &[],
            None => &self.split.notes,
        }
    }

    fn first_density(&self, observation: usize) -> Option<Scalar> {
        self.split
            .observations
            .get(observation)?
            .densities
            .first()
            .copied()
    }

    /// The variable of data that an observation is about, and the offset there of
    /// its first element.
    pub fn datum(&self, observation: usize) -> Option<(&Variable, usize)> {
        let (slot, offset) = datum(&self.table, self.first_density(observation)?)?;
        Some((self.data_variable(slot), offset))
    }

    fn data_variable(&self, slot: Slot) -> &Variable {
        let mut variables = self.program().data_variables();
        variables
            .find(|it| it.slot == slot)
            .expect("a source is data")
    }

    /// That element as the program would write it, or else the observation's number.
    pub fn name(&self, observation: usize) -> String {
        match self.datum(observation) {
            Some((variable, offset)) => {
                let dims = self.instance.global(variable).dims();
                format!("{}{}", variable.name, subscript(dims, offset))
            }
            None => format!("observation {}", observation + 1),
        }
    }

    /// The first number that was observed, if that is known.
    pub fn observed(&self, observation: usize) -> Option<f64> {
        let (calls, row) = self.table.log.labelled(self.first_density(observation)?)?;
        calls.arguments(row)[0].scalars().first()?.number()
    }

    /// Code whose values are the log likelihoods of some observations.
    pub fn log_likelihoods(&self, observations: &[usize]) -> Result<Code, Error> {
        self.rendered(|| {
            let mut copier = code::value_copier(&self.table);
            let values = observations
                .iter()
                .map(|&index| self.log_likelihood(&mut copier, index));
            let values = values.collect::<Outcome<Vec<_>>>()?;
            Code::new(copier, Goal::Values(&values), self.instance.options)
        })
    }

    fn log_likelihood(&self, copier: &mut Copier, observation: usize) -> Outcome<Scalar> {
        if let Some(log_lik) = &self.log_lik {
            return copier.copy(log_lik[observation]);
        }
        let Observation {
            factors, constant, ..
        } = &self.split.observations[observation];
        code::sum(copier, &self.table, factors.iter().copied(), *constant)
    }

    /// The log density without some observations, on all the coordinates.
    pub fn without(&self, observations: &[usize]) -> Result<Code, Error> {
        self.rendered(|| {
            let mut copier = Copier::new(&self.table.graph, 0);
            for coordinate in 0..self.instance.dimension() {
                copier.gather(coordinate);
            }
            let mut is_kept = vec![true; self.table.len()];
            for &index in observations {
                match &self.log_lik {
                    Some(log_lik) => copier.add(Term {
                        value: log_lik[index],
                        weight: -1.0,
                    })?,
                    None => {
                        for id in &self.split.observations[index].factors {
                            is_kept[id.0 as usize] = false;
                        }
                    }
                }
            }
            let ids = self.table.iter().map(|(id, _)| id);
            code::add(
                &mut copier,
                &self.table,
                ids.filter(|id| is_kept[id.0 as usize]),
            )?;
            for check in self.cuts() {
                copier.copy(check.into())?;
            }
            Code::new(copier, Goal::Density, self.instance.options)
        })
    }

    /// The checks by which the program itself rules points out: those of `reject`,
    /// and of the constraints on transformed parameters.
    fn cuts(&self) -> Vec<Symbol> {
        let program = self.program();
        let constrained = &program.transformed_parameters.variables;
        let is_cut = |span: Span| {
            constrained.iter().any(|it| it.span == span)
                || program.sources.text(span).starts_with("reject")
        };
        let mut cuts = Vec::new();
        for (id, site) in self.table.graph.sites.iter() {
            let is_check =
                site.can_fail() && matches!(site.kind, SiteKind::Check | SiteKind::Call(_));
            if is_check && site.statement().is_some_and(is_cut) {
                cuts.extend((0..site.rows).map(|row| Symbol::new(id, row)));
            }
        }
        cuts
    }

    fn likelihood(&self) -> impl Iterator<Item = FactorId> {
        self.split
            .observations
            .iter()
            .flat_map(|it| it.factors.iter().copied())
    }
}

/// The place of a call of `mean` or the like on any of these variables of data,
/// or on what transformed data makes of them. Its value for new rows would not be
/// the one that a fit was made with.
pub(crate) fn summary_of_rows(program: &Program, mut data: Vec<Slot>) -> Option<String> {
    const SUMMARIES: [&str; 8] = [
        "mean",
        "sd",
        "variance",
        "quantile",
        "qr_thin_Q",
        "qr_Q",
        "svd_U",
        "norm2",
    ];
    let reads = |uses: &Uses, data: &[Slot]| data.iter().any(|slot| uses.touched.contains(slot));
    for statement in &program.transformed_data.statements {
        let mut uses = Uses::default();
        uses.add_statement(statement);
        if reads(&uses, &data) {
            data.extend(uses.written);
        }
    }
    let mut calls = Vec::new();
    for block in [
        &program.transformed_data,
        &program.transformed_parameters,
        &program.model,
    ] {
        flow::calls_in(&block.statements, &mut calls);
    }
    let call = calls.into_iter().find(|call| {
        let mut uses = Uses::default();
        uses.add_expr(call);
        SUMMARIES.contains(&callee(program, call)) && reads(&uses, &data)
    })?;
    Some(quoted(program, call.span))
}

fn generative(instance: &Instance) -> Outcome<Program> {
    ergode_lang::generative(instance.program())
        .map_err(|error| Severity::Fatal.fault(error.to_string()))
}

fn callee<'p>(program: &'p Program, call: &ergode_lang::Expr) -> &'p str {
    match call.kind {
        ExprKind::Call(function, _) => &program.functions[function.0 as usize].name,
        _ => "",
    }
}

/// A transformed parameter or a generated quantity of reals.
fn derived_variable<'p>(program: &'p Program, name: &str) -> Option<&'p Variable> {
    let blocks = [
        &program.transformed_parameters,
        &program.generated_quantities,
    ];
    let mut variables = blocks.into_iter().flat_map(|block| &block.variables);
    variables.find(|it| it.name == name && it.ty.is_plain())
}

/// The variable of data that a density observes, and its first offset there.
fn datum(table: &FactorTable, label: Scalar) -> Option<(Slot, usize)> {
    let (calls, row) = table.log.labelled(label)?;
    let VariateSource::Data(slot) = calls.source else {
        return None;
    };
    let offset = calls.offsets[row as usize].scalars().first()?.number()?;
    Some((slot, offset as usize))
}

/// The start of a piece of the program, with its line, for a sentence.
fn quoted(program: &Program, span: Span) -> String {
    const LONGEST: usize = 60;
    let text = program.sources.text(span).trim_end_matches(';');
    let line = text
        .lines()
        .next()
        .unwrap_or_default()
        .trim_end_matches([' ', '{']);
    let mut start: String = line.chars().take(LONGEST).collect();
    if start.len() < text.len() {
        start += " ...";
    }
    format!("`{start}` (line {})", program.sources.line(span))
}
