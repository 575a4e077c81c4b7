//! Replicated observations, and predictions for new data.

use std::fmt;

use ergode_compile::{DeclaredAs, LOG_LIK, Replicated, Replicator, Runner};
use ergode_draws::FORMAT_VERSION;
use serde_json::json;

use super::replicates::{Replicates, Statistic, layout};
use super::text::{short, table};
use super::{Posterior, is_prior};
use crate::{Data, Draws, Error, Fit, Header, Record, Sampler};

/// It prints its statistics.
#[derive(Debug)]
pub struct Predictions {
    /// For each draw, a variable such as `y_rep` for each observed `y`, and then the
    /// program's generated quantities.
    pub fit: Fit,
    /// The observed value for each of the first columns, or NaN if there is none.
    pub observed: Vec<f64>,
    /// Statistics of the observed data, beside those of the replicates.
    pub statistics: Vec<Statistic>,
}

impl Posterior {
    /// Draws the observations anew at each draw of the parameters.
    ///
    /// New `data` needs only what differs from the fit's, and may leave out the
    /// outcomes.
    pub fn predict(&self, data: Option<Data>) -> Result<Predictions, Error> {
        match data {
            None => self.replicate(&[]),
            Some(data) => self.predict_new(data),
        }
    }

    /// Leaves out the `hidden` generated quantities.
    pub(super) fn replicate(&self, hidden: &[String]) -> Result<Predictions, Error> {
        let compiled = self.model.compiled();
        let generated = compiled
            .variables()
            .iter()
            .filter(|it| it.declared_as == DeclaredAs::Generated);
        let generated = generated
            .filter(|it| it.name != LOG_LIK && !hidden.contains(&it.name) && !it.dims.contains(&0));
        let generated = Vec::from_iter(generated.map(|it| it.name.clone()));
        let replicator = compiled
            .joint()
            .and_then(|joint| Ok((joint.replicator()?, joint.notes().to_vec())));
        let mut predictions = self.no_predictions();
        match replicator {
            Ok((replicator, notes)) => {
                let mut variables = layout(&self.model, &replicator);
                for replicates in &mut variables {
                    replicates.is_saved =
                        !generated.contains(&format!("{}_rep", replicates.variable));
                }
                self.draw(&replicator, &variables, &mut predictions)?;
                notes.into_iter().for_each(|note| predictions.note(note));
            }
            Err(why) if generated.is_empty() || !draws_at_random(compiled.program()) => {
                return Err(why.into());
            }
            Err(why) => {
                let why = crate::conditionals::first_line(why);
                predictions.note(format!(
                    "Only the generated quantities are given, since {why}."
                ));
            }
        }
        if !generated.is_empty() {
            let sampler = Sampler::new(self.control.settings(1)).keep(generated);
            predictions.append(sampler.generate(&self.model, &self.draws)?);
        }
        match predictions.fit.draws.header.columns.is_empty() {
            true => Err(Error::Data(
                "the program has no observations and no generated quantities".into(),
            )),
            false => Ok(predictions),
        }
    }

    fn no_predictions(&self) -> Predictions {
        let header = Header {
            parameters: Some(0),
            labels: self.draws.header.labels.clone(),
            ..Header::default()
        };
        let record = Record {
            format_version: FORMAT_VERSION,
            version: crate::sampler::VERSION.into(),
            complete: true,
            seed: self.control.seed,
            settings: json!({"method": "predict", "chains": self.draws.chains.len()}),
            ..Record::default()
        };
        let draws = Draws {
            header,
            chains: vec![Vec::new(); self.draws.chains.len()],
        };
        let fit = Fit {
            draws,
            record,
            reports: Vec::new(),
            threads: self.control.threads,
        };
        let mut predictions = Predictions {
            fit,
            observed: Vec::new(),
            statistics: Vec::new(),
        };
        if is_prior(&self.draws) {
            predictions.note("These are predictions from the prior.".into());
        }
        predictions
    }

    /// A replicator's row of observed values, with NaN for those that are censored,
    /// and its row of replicates at each draw.
    pub(super) fn replicated(
        &self,
        replicator: &Replicator,
    ) -> Result<(Vec<f64>, Vec<Vec<f64>>), Error> {
        let width = replicator.columns.len();
        ergode_compile::require_memory(2 * size_of::<f64>() * width * self.points.len())
            .map_err(|why| Error::Usage(format!("predicting {why}; use fewer draws (--draws)")))?;
        let draw = |runner: &mut Runner, index: usize| {
            let mut row = vec![0.0; width];
            let key = self.control.key(0, index);
            replicator
                .draw(runner, &self.points[index], key, &mut row)
                .map(|()| row)
        };
        let drawn = self
            .control
            .map(self.points.len(), || replicator.runner(), draw)?;
        let drawn = drawn.into_iter().collect::<Result<Vec<_>, _>>()?;
        let observed = |column: &Replicated| {
            if column.is_censored {
                f64::NAN
            } else {
                column.observed
            }
        };
        let observed = Vec::from_iter(replicator.columns.iter().map(observed));
        Ok((observed, drawn))
    }

    fn draw(
        &self,
        replicator: &Replicator,
        variables: &[Replicates],
        predictions: &mut Predictions,
    ) -> Result<(), Error> {
        let (observed, drawn) = self.replicated(replicator)?;
        let has_failed = |row: &&Vec<f64>| row.iter().any(|value| value.is_nan());
        if let failed @ 1.. = drawn.iter().filter(has_failed).count() {
            let count = drawn.len();
            predictions.note(format!("In {failed} of {count} draws the parameters were too extreme to draw data from, and those are NaN."));
        }
        let mut saved = Vec::new();
        for replicates in variables {
            predictions.statistics.extend(replicates.statistics(
                &observed,
                &drawn,
                &self.control,
            )?);
            if !replicates.is_saved {
                continue;
            }
            saved.extend(&replicates.columns);
            let mut declared = self.model.compiled().program().data_variables();
            if declared.any(|it| it.name == replicates.variable && it.ty.is_discrete()) {
                predictions
                    .fit
                    .record
                    .integers
                    .push(format!("{}_rep", replicates.variable));
            }
        }
        predictions.observed = saved.iter().map(|(_, place)| observed[*place]).collect();
        let draws = &mut predictions.fit.draws;
        draws.header.columns = saved.iter().map(|(name, _)| name.clone()).collect();
        let mut drawn = drawn.into_iter();
        for (chain, own) in draws.chains.iter_mut().zip(&self.draws.chains) {
            for row in drawn
                .by_ref()
                .take(own.len() / self.draws.header.columns.len().max(1))
            {
                chain.extend(saved.iter().map(|(_, place)| row[*place]));
            }
        }
        Ok(())
    }
}

fn draws_at_random(program: &ergode_lang::Program) -> bool {
    program
        .functions
        .iter()
        .any(|function| function.name.ends_with("_rng"))
}

impl Predictions {
    pub(super) fn note(&mut self, note: String) {
        self.fit.record.notes.push(note.clone());
        self.fit.draws.header.notes.push(note);
    }

    /// Adds the columns of another fit with the same chains, but for the sampler's.
    fn append(&mut self, other: Fit) {
        let Draws { header, chains } = &mut self.fit.draws;
        let names = &other.draws.header.columns;
        let first = names.iter().take_while(|name| name.ends_with("__")).count();
        let width = header.columns.len();
        for (chain, more) in chains.iter_mut().zip(&other.draws.chains) {
            let joined = |(index, row): (usize, &[f64])| {
                [&chain[index * width..][..width], &row[first..]].concat()
            };
            *chain = more
                .chunks_exact(names.len())
                .enumerate()
                .flat_map(joined)
                .collect();
        }
        header.columns.extend_from_slice(&names[first..]);
        self.fit.record.integers.extend(other.record.integers);
        self.fit.reports = other.reports;
    }
}

impl fmt::Display for Predictions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.statistics.is_empty() {
            return self.fit.summary().fmt(f);
        }
        let row = |it: &Statistic| {
            let [low, middle, high] = it.replicated.map(short);
            [
                it.name.clone(),
                short(it.observed),
                low,
                middle,
                high,
                format!("{:.3}", it.p),
            ]
        };
        table(
            f,
            ["", "observed", "5%", "50%", "95%", "p"],
            self.statistics.iter().map(row),
        )?;
        writeln!(
            f,
            "The percentiles are of replicated data sets, and p is the share of those above the observed value."
        )?;
        self.fit
            .record
            .notes
            .iter()
            .try_for_each(|note| writeln!(f, "Note: {note}"))
    }
}
