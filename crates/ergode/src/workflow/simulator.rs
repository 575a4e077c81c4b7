//! One turn of a calibration: data made from true parameters, its fit, and the ranks
//! of the truth among the draws.

use ergode_compile::{Code, Joint, Replicator};
use ergode_sample::criticism::{RANKS, rank};

use super::{Control, Posterior, prior_point, rows};
use crate::{Data, Error, Model, Sampler, Settings};

/// The draws of each fit, for each rank. Ranks need nearly independent ones.
pub const THINNING: usize = 10;

pub struct Simulator<'a> {
    model: &'a Model,
    replicator: Replicator,
    /// Simulated data must leave its values as they are.
    prior: Code,
}

pub struct Simulation {
    /// That of each parameter, and last that of the log likelihood.
    pub ranks: Vec<usize>,
    pub has_converged: bool,
}

impl<'a> Simulator<'a> {
    pub fn new(model: &'a Model) -> Result<Simulator<'a>, Error> {
        let joint = model.compiled().joint()?;
        let replicator = joint.replicator()?;
        require_plain_data(model, &replicator)?;
        Ok(Simulator {
            model,
            replicator,
            prior: joint.prior_and_parameters()?,
        })
    }

    /// `None` if the parameters are too extreme to give data that can be fitted.
    pub fn simulate(&self, truth: &[f64], control: &Control) -> Result<Option<Simulation>, Error> {
        let point = prior_point(self.model, truth);
        let Some((simulated, joint)) = self.with_simulated_data(&point, control)? else {
            return Ok(None);
        };
        let draws = (THINNING * RANKS / 4) as u64;
        let settings = Settings {
            draws,
            ..control.settings(0)
        };
        let names = simulated.parameters().into_iter().map(|it| it.name);
        let Ok(fit) = Sampler::new(settings).keep(names).to_memory(&simulated) else {
            return Ok(None);
        };
        let posterior = Posterior::new(&simulated, &fit.draws, control.clone())?.thinned(RANKS);
        let (code, _) = joint.prior_and_likelihood()?;
        let mut runner = code.runner();
        let mut log_likelihood = |point: &Vec<f64>| {
            runner
                .values(point)
                .and_then(Iterator::last)
                .unwrap_or(f64::NAN)
        };
        let of_parameter = |((place, _), &truth): (&(usize, String), &f64)| {
            let draws = Vec::from_iter(rows(&posterior.draws).map(|row| row[*place]));
            rank(truth, &draws, control.key(1, *place))
        };
        let mut ranks = Vec::from_iter(
            posterior
                .parameter_columns()
                .iter()
                .zip(truth)
                .map(of_parameter),
        );
        let log_likelihoods = Vec::from_iter(posterior.points.iter().map(&mut log_likelihood));
        ranks.push(rank(
            log_likelihood(&point),
            &log_likelihoods,
            control.key(2, 0),
        ));
        Ok(Some(Simulation {
            ranks,
            has_converged: !super::refit::is_unconverged(&fit.summary()),
        }))
    }

    /// An observation may depend on earlier ones, as in an autoregression. So the data
    /// are drawn again, from the same random numbers, until they no longer change.
    fn with_simulated_data(
        &self,
        point: &[f64],
        control: &Control,
    ) -> Result<Option<(Model, Joint)>, Error> {
        let draw = |replicator: &Replicator| {
            let mut row = vec![0.0; replicator.columns.len()];
            replicator
                .draw(&mut replicator.runner(), point, control.key(0, 0), &mut row)
                .map(|()| row)
        };
        let mut row = draw(&self.replicator)?;
        for _ in 0..=row.len() {
            control.go_on()?;
            let simulated = self.model.with_data(self.replaced(&row)).ok();
            let Some(simulated) = simulated.filter(|_| row.iter().all(|it| it.is_finite())) else {
                return Ok(None);
            };
            let joint = simulated.compiled().joint()?;
            let again = draw(&joint.replicator()?)?;
            if again.len() != row.len() {
                break;
            }
            if again
                .iter()
                .zip(&row)
                .all(|(a, b)| (a - b).abs() <= 1e-12 * a.abs())
            {
                let at_point = |code: &Code| code.runner().values(point).map(Vec::from_iter);
                if at_point(&self.prior) != at_point(&joint.prior_and_parameters()?) {
                    break;
                }
                return Ok(Some((simulated, joint)));
            }
            row = again;
        }
        let problem = "data can't be simulated, since the prior or the predictors are computed from the outcomes";
        Err(Error::Data(problem.into()))
    }

    fn replaced(&self, row: &[f64]) -> Data {
        let mut data = self.model.compiled().data();
        for (column, &value) in self.replicator.columns.iter().zip(row) {
            data.set_element(
                &column.variable,
                column.offset.expect("it is in the data"),
                value,
            );
        }
        data
    }
}

fn require_plain_data(model: &Model, replicator: &Replicator) -> Result<(), Error> {
    let declared = &model.compiled().program().data.variables;
    let why = match replicator.columns.iter().find(|column| {
        column.is_censored
            || column.offset.is_none()
            || declared.iter().all(|it| it.name != column.variable)
    }) {
        None if replicator.columns.is_empty() => "the program has no observations".into(),
        None => return Ok(()),
        Some(column) if column.is_censored => format!("`{}` is censored", column.variable),
        Some(column) => format!(
            "the observed `{}` is not a variable of the data block; put that variable itself on the left of `~`",
            column.variable
        ),
    };
    Err(Error::Data(
        format!("data can't be simulated, since {why}").into(),
    ))
}
