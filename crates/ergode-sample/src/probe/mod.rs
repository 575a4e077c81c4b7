//! One chain's access to its target. Every evaluation goes through here, to be
//! counted or interrupted.

mod summed;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::chain::Chain;
use crate::chain::start::StartSearch;
use crate::error::{Error, TargetError};
use crate::math::random::Random;
use crate::probe::summed::Summed;
pub use crate::probe::summed::few_terms;
use crate::report::Event;
use crate::settings::Settings;
use crate::target::{AnyTarget, Density, Field, Integer, Marginal};

pub(crate) struct Probe<'a> {
    pub target: &'a dyn AnyTarget,
    /// A density may learn from the points that it has seen, so chains must not
    /// share one.
    pub density: Box<dyn Density + 'a>,
    /// The chain's handle on the target's field, once it has needed one.
    pub field: Option<Box<dyn Field + 'a>>,
    pub gradient_evaluations: u64,
    pub density_evaluations: u64,
    /// If there is one, the probe's points have only the reals.
    summed: Option<Box<Summed>>,
    /// Whether an error of the target only rejects its point.
    is_lenient: bool,
    has_work_limit: bool,
    threads: usize,
    stop: &'a AtomicBool,
}

impl<'a> Probe<'a> {
    pub fn new(target: &'a dyn AnyTarget, stop: &'a AtomicBool) -> Probe<'a> {
        Probe {
            target,
            density: target.boxed_density(),
            field: None,
            gradient_evaluations: 0,
            density_evaluations: 0,
            summed: None,
            is_lenient: false,
            has_work_limit: false,
            threads: 1,
            stop,
        }
    }

    pub fn use_threads(&mut self, threads: usize) {
        self.threads = threads;
        self.density.use_threads(threads);
    }

    /// Leaves the integers out of its points, if they have few enough values to
    /// be summed.
    pub fn sum_out_integers(&mut self) {
        self.summed = Summed::of(self.target, &mut *self.density).map(Box::new);
    }

    /// How many sets of the integers' values each evaluation sums over, if it
    /// does.
    pub fn summed_terms(&self) -> Option<usize> {
        self.summed
            .as_ref()
            .filter(|summed| !summed.is_held)
            .map(|summed| summed.terms)
    }

    /// Whether its densities are the target's [`Marginal`].
    #[inline]
    pub fn is_marginal(&self) -> bool {
        self.summed
            .as_ref()
            .is_some_and(|summed| summed.marginal_cost.is_some())
    }

    /// Leaves the integers out of its points, and gives them these values. It
    /// must not be summing them.
    pub fn hold_integers(&mut self, values: &[f64]) {
        self.summed
            .get_or_insert_with(|| Box::new(Summed::held(self.target)))
            .hold(values);
    }

    pub fn held_integers(&self) -> &[Integer] {
        self.summed
            .as_ref()
            .filter(|summed| summed.is_held)
            .map_or(&[], |summed| &summed.integers)
    }

    /// Puts the integers back in its points.
    pub fn release_integers(&mut self) {
        self.summed = None;
    }

    /// Whether its points have integers in them.
    pub fn has_integers(&self) -> bool {
        self.summed.is_none() && !self.target.integers().is_empty()
    }

    pub fn dimension(&self) -> usize {
        self.summed
            .as_ref()
            .map_or_else(|| self.target.dimension(), |summed| summed.reals.len())
    }

    /// As [`Target::cost`].
    pub fn cost(&self) -> f64 {
        let marginal = self.summed.as_ref().and_then(|summed| summed.marginal_cost);
        marginal.unwrap_or_else(|| self.target.cost()) * self.summed_terms().unwrap_or(1) as f64
    }

    pub fn has_gradient(&self) -> bool {
        self.density.has_gradient()
    }

    /// Of either kind. A sum over the integers counts as one.
    pub fn evaluations(&self) -> u64 {
        (self.gradient_evaluations + self.density_evaluations)
            / self.summed_terms().unwrap_or(1) as u64
    }

    /// Does some work far from the chain's own path, with a density of its own.
    ///
    /// The chain's density then learns nothing from those points. A function
    /// may well fail at one, where it would never have been called, so an error
    /// only rejects the point.
    pub fn aside<T>(
        &mut self,
        work: impl FnOnce(&mut Probe) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut aside = Probe {
            summed: self.summed.clone(),
            is_lenient: true,
            ..Probe::new(self.target, self.stop)
        };
        aside.use_threads(self.threads);
        let outcome = work(&mut aside);
        self.gradient_evaluations += aside.gradient_evaluations;
        self.density_evaluations += aside.density_evaluations;
        outcome
    }

    /// [`Probe::height`], at a point so far out that an error of the target
    /// should only reject it.
    pub fn far_height(&mut self, point: &[f64]) -> Result<f64, Error> {
        if !point.iter().all(|x| x.is_finite()) {
            return Ok(f64::NEG_INFINITY);
        }
        let was_lenient = std::mem::replace(&mut self.is_lenient, true);
        let height = self.height(point);
        self.is_lenient = was_lenient;
        height
    }

    /// As [`Density::limit_work`].
    pub fn limit_work(&mut self, usual: &[f64]) {
        let usual = self.whole(usual, 0);
        self.has_work_limit = self.density.limit_work(&usual);
    }

    pub fn has_work_limit(&self) -> bool {
        self.has_work_limit
    }

    /// Does some work on one term of the sum over the integers.
    pub fn within_term<T>(&mut self, term: usize, work: impl FnOnce(&mut Probe<'a>) -> T) -> T {
        for summed in self.summed.iter_mut() {
            summed.only = Some(term % summed.terms);
        }
        let outcome = work(self);
        for summed in self.summed.iter_mut() {
            summed.only = None;
        }
        outcome
    }

    /// Fails if the run is to stop.
    #[inline]
    pub fn go_on(&self) -> Result<(), Error> {
        if self.stop.load(Relaxed) {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }

    /// The log density, and its gradient if there is room for one.
    #[inline]
    pub fn evaluate(&mut self, point: &[f64], gradient: Option<&mut [f64]>) -> Result<f64, Error> {
        self.evaluate_as(self.is_marginal(), point, gradient)
    }

    /// Likewise, by the target's marginal density or by its whole one.
    #[inline]
    pub fn evaluate_as(
        &mut self,
        is_marginal: bool,
        point: &[f64],
        gradient: Option<&mut [f64]>,
    ) -> Result<f64, Error> {
        self.go_on()?;
        let mut joint = counted(
            &mut *self.density,
            is_marginal,
            &mut self.gradient_evaluations,
            &mut self.density_evaluations,
        );
        let result = match &mut self.summed {
            None => joint(point, gradient),
            Some(summed) => summed.evaluate(point, gradient, &mut joint),
        };
        match result {
            Err(_) if self.is_lenient => Ok(f64::NEG_INFINITY),
            result => Ok(result?),
        }
    }

    /// As [`Density::lanes`].
    pub fn lanes(&mut self) -> usize {
        match self.summed {
            None if self.has_gradient() => self.density.lanes(),
            _ => 1,
        }
    }

    /// The log densities and gradients of up to as many points as it has lanes.
    pub fn evaluate_together(
        &mut self,
        points: &[&[f64]],
        gradients: &mut [Vec<f64>],
    ) -> Result<Vec<f64>, Error> {
        self.go_on()?;
        let answers = self.density.log_density_gradients(points, gradients);
        self.gradient_evaluations += answers.iter().flatten().count() as u64;
        let each = answers.into_iter().zip(points).zip(gradients);
        each.map(|((answer, point), gradient)| match answer {
            Some(log_density) => Ok(log_density),
            None => self.evaluate(point, Some(gradient)),
        })
        .collect()
    }

    /// The log density of a point that a chain may move to. It is minus
    /// infinity if a chain would reject the point.
    pub fn height(&mut self, point: &[f64]) -> Result<f64, Error> {
        let mut gradient = self.has_gradient().then(|| vec![0.0; point.len()]);
        let log_density = self.evaluate(point, gradient.as_deref_mut())?;
        let is_finite =
            log_density.is_finite() && gradient.iter().flatten().all(|slope| slope.is_finite());
        Ok(if is_finite {
            log_density
        } else {
            f64::NEG_INFINITY
        })
    }

    /// As [`Density::write_draw`].
    #[inline]
    pub fn write_draw(
        &mut self,
        point: &[f64],
        key: u64,
        row: &mut [f64],
    ) -> Result<Option<TargetError>, TargetError> {
        let point = match &mut self.summed {
            None => point,
            Some(summed) => {
                let is_marginal = summed.marginal_cost.is_some();
                let mut joint = counted(
                    &mut *self.density,
                    is_marginal,
                    &mut self.gradient_evaluations,
                    &mut self.density_evaluations,
                );
                let whole = summed.complete(point, key, &mut joint)?;
                drop(joint);
                if is_marginal {
                    marginal(&mut *self.density).draw(whole, key)?;
                }
                whole
            }
        };
        self.density.write_draw(point, key, row)
    }

    /// As [`Target::initialise`].
    pub fn initialise(&mut self, point: &mut [f64]) -> Result<(), TargetError> {
        match &mut self.summed {
            None => self.target.initialise(point),
            Some(summed) => summed.initialise(self.target, point),
        }
    }

    /// As [`Target::log_constant`].
    pub fn log_constant(&mut self, point: &[f64]) -> f64 {
        let target = self.target;
        let terms = 0..self.summed_terms().unwrap_or(1);
        terms
            .map(|term| target.log_constant(&self.whole(point, term)))
            .find(|it| it.is_finite())
            .unwrap_or(f64::NAN)
    }

    /// The target's own point, with one term's values of any integers that are
    /// summed out.
    pub fn whole(&mut self, point: &[f64], term: usize) -> Vec<f64> {
        let mut whole = self
            .summed
            .as_mut()
            .map_or(point, |summed| summed.whole(point, term))
            .to_vec();
        if self.is_marginal() {
            // Any values serve, if those can't be drawn.
            let _ = self.draw_summed(&mut whole, 0);
        }
        whole
    }

    /// As [`Marginal::draw`].
    pub fn draw_summed(&mut self, whole: &mut [f64], key: u64) -> Result<(), TargetError> {
        marginal(&mut *self.density).draw(whole, key)
    }

    /// Answers a chain until it has made an iteration.
    #[inline]
    pub fn drive(&mut self, chain: &mut Chain) -> Result<Event, Error> {
        loop {
            chain
                .start()
                .map_or(Ok(()), |point| self.initialise(point))?;
            let (point, gradient) = chain.ask();
            let log_density = self.evaluate(point, gradient)?;
            match chain.tell(log_density) {
                Ok(Event::Pending) => {}
                Ok(event) => return Ok(event),
                Err(error) => return Err(self.explained(error)),
            }
        }
    }

    /// Finds a starting point without a [`Chain`], and its gradient if the
    /// method uses one. Returns its log density.
    pub fn start(
        &mut self,
        settings: &Settings,
        (point, gradient): (&mut [f64], &mut [f64]),
        random: &mut Random,
    ) -> Result<f64, Error> {
        let mut start = StartSearch::new(settings.warmup != Some(0), point, random);
        loop {
            if start.is_random() {
                self.initialise(point)?;
            }
            let log_density =
                self.evaluate(point, settings.method.uses_gradient().then_some(gradient))?;
            let found = start.tell(log_density, (point, gradient), random);
            if let Some(log_density) = found.map_err(|error| self.explained(error))? {
                return Ok(log_density);
            }
        }
    }

    /// Has the target say why a chain could not start.
    #[cold]
    pub fn explained(&mut self, mut error: Error) -> Error {
        if let Error::Initialisation { point, reason, .. } = &mut error {
            *point = self.whole(point, 0);
            *reason = self.target.explain(point);
        }
        error
    }
}

/// The first random point of chain number `index` at which the log density and
/// its gradient are finite.
pub fn starting_point(target: &dyn AnyTarget, seed: u64, index: usize) -> Result<Vec<f64>, Error> {
    let stop = false.into();
    let settings = Settings {
        warmup: Some(0),
        ..Settings::default()
    };
    let [mut point, mut gradient] = [(); 2].map(|()| vec![0.0; target.dimension()]);
    Probe::new(target, &stop).start(
        &settings,
        (&mut point, &mut gradient),
        &mut Random::new(seed, index),
    )?;
    Ok(point)
}

#[inline]
fn marginal(density: &mut dyn Density) -> &mut dyn Marginal {
    density
        .marginal()
        .expect("each of a target's densities has the same marginal")
}

/// A density as a function that counts its calls with a gradient and without.
#[inline(always)]
fn counted<'a>(
    density: &'a mut dyn Density,
    is_marginal: bool,
    gradients: &'a mut u64,
    densities: &'a mut u64,
) -> impl FnMut(&[f64], Option<&mut [f64]>) -> Result<f64, TargetError> {
    move |point, gradient| {
        match gradient {
            Some(_) => *gradients += 1,
            None => *densities += 1,
        }
        match gradient {
            _ if is_marginal => marginal(density).evaluate(point, gradient),
            Some(gradient) => density.log_density_gradient(point, gradient),
            None => density.log_density(point),
        }
    }
}
