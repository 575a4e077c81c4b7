//! One chain's access to its target. Every evaluation goes through here, to be counted or interrupted.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::random::Random;
use crate::start::Start;
use crate::{Chain, Density, Error, Event, Settings, Source, Target};

pub(crate) struct Probe<'a> {
    pub target: &'a dyn Target,
    /// A density may learn from the points that it has seen, so chains must not share one.
    pub density: Box<dyn Density + 'a>,
    pub gradient_evaluations: u64,
    pub density_evaluations: u64,
    stop: &'a AtomicBool,
}

impl<'a> Probe<'a> {
    pub fn new(target: &'a impl Target, stop: &'a AtomicBool) -> Probe<'a> {
        let density = Box::new(target.density());
        Probe { target, density, gradient_evaluations: 0, density_evaluations: 0, stop }
    }

    /// That of chain number `index` of a source.
    pub fn of(source: &'a dyn Source, index: usize, stop: &'a AtomicBool) -> Result<Probe<'a>, Error> {
        let (target, density) = crate::target_of(source, index)?;
        Ok(Probe { target, density, gradient_evaluations: 0, density_evaluations: 0, stop })
    }

    /// Fails if the run is to stop.
    #[inline]
    pub fn go_on(&self) -> Result<(), Error> {
        if self.stop.load(Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    /// The log density, and its gradient if there is room for one.
    #[inline]
    pub fn evaluate(&mut self, point: &[f64], gradient: Option<&mut [f64]>) -> Result<f64, Error> {
        self.go_on()?;
        Ok(if let Some(gradient) = gradient {
            self.gradient_evaluations += 1;
            self.density.log_density_gradient(point, gradient)?
        } else {
            self.density_evaluations += 1;
            self.density.log_density(point)?
        })
    }

    /// Answers a chain until it has made an iteration.
    #[inline]
    pub fn drive(&mut self, chain: &mut Chain) -> Result<Event, Error> {
        loop {
            chain.start().map_or(Ok(()), |point| self.target.initialise(point))?;
            let (point, gradient) = chain.ask();
            let log_density = self.evaluate(point, gradient)?;
            match chain.tell(log_density) {
                Ok(Event::Pending) => {}
                Ok(event) => return Ok(event),
                Err(error) => return Err(self.explained(error)),
            }
        }
    }

    /// Finds a starting point without a [`Chain`], and its gradient if the method uses one. Returns its log density.
    pub fn start(
        &mut self,
        settings: &Settings,
        (point, gradient): (&mut [f64], &mut [f64]),
        random: &mut Random,
    ) -> Result<f64, Error> {
        let mut start = Start::new(settings.warmup != Some(0), point, random);
        loop {
            if start.is_random() {
                self.target.initialise(point)?;
            }
            let log_density = self.evaluate(point, settings.method.uses_gradient().then_some(gradient))?;
            let found = start.tell(log_density, (point, gradient), random);
            if let Some(log_density) = found.map_err(|error| self.explained(error))? {
                return Ok(log_density);
            }
        }
    }

    /// Has the target say why a chain could not start.
    #[cold]
    pub fn explained(&self, mut error: Error) -> Error {
        if let Error::Initialisation { point, reason, .. } = &mut error {
            *reason = self.target.explain(point);
        }
        error
    }
}
