//! A system's chain under tempering: a replica on each rung of a ladder.

use rand::RngCore;

use super::{Kernel, Replica, System};
use crate::error::{Error, TargetError};
use crate::math::random::Random;
use crate::method::State;
use crate::method::tempering::{Driver, Replicas, Round};
use crate::report::{Event, Report, Transition};
use crate::run::Walk;
use crate::settings::Settings;

/// A ladder that needs a rung this hot is probably chasing a reference with no
/// end.
const SUSPECT_BETA: f64 = 1e-15;

const IMPROPER: &str = "The hottest replica wandered very far, so the reference may be improper, and the evidence \
    meaningless. Give the system a proper `log_reference`, such as its prior.";

pub(super) struct TemperedSystem<'a, T: System, K, F> {
    driver: Driver,
    rungs: SystemRungs<'a, T, K, F>,
}

struct SystemRungs<'a, T: System, K, F> {
    system: &'a T,
    make_kernel: F,
    settings: Settings,
    /// States move between them, and kernels stay with the temperature that
    /// they are tuned to.
    replicas: Vec<Replica<'a, T::State>>,
    kernels: Vec<K>,
    /// The evaluations by rungs that are gone.
    retired: Report,
}

impl<'a, T: System, K: Kernel<T::State>, F: Fn() -> K> TemperedSystem<'a, T, K, F> {
    pub fn new(
        system: &'a T,
        make_kernel: F,
        settings: Settings,
        random: Random,
    ) -> Result<Self, Error> {
        let mut rungs = SystemRungs {
            system,
            make_kernel,
            settings: settings.clone(),
            replicas: Vec::new(),
            kernels: Vec::new(),
            retired: Report::default(),
        };
        let driver = Driver::new(&settings, random, &mut rungs)?;
        Ok(TemperedSystem { driver, rungs })
    }

    fn coldest(&mut self) -> &mut Replica<'a, T::State> {
        self.rungs.replicas.last_mut().expect("a ladder has rungs")
    }
}

impl<T: System, K: Kernel<T::State>, F: Fn() -> K> Replicas for SystemRungs<'_, T, K, F> {
    /// One iteration is one step of the user's kernel.
    const MOST_SCANS: f64 = 1.0;

    fn explore(&mut self, _: &[f64], _: &mut Random) -> Result<Transition, Error> {
        let mut coldest = Transition::default();
        for (replica, kernel) in self.replicas.iter_mut().zip(&mut self.kernels) {
            coldest = replica.iterate(kernel)?;
        }
        Ok(coldest)
    }

    fn potentials(&mut self) -> Vec<f64> {
        self.replicas
            .iter_mut()
            .map(|replica| replica.parts().tempered)
            .collect()
    }

    fn swap(&mut self, low: usize) {
        let (hotter, colder) = self.replicas.split_at_mut(low + 1);
        hotter[low].swap(&mut colder[0]);
    }

    fn begin_round(&mut self, round: Round, random: &mut Random) -> Result<(), Error> {
        let mut states = Vec::new();
        for &source in round.sources.unwrap_or_default() {
            let replica = &mut self.replicas[source];
            states.push((replica.state().clone(), replica.parts()));
        }
        let count = round.betas.len();
        while self.replicas.len() < count {
            let replica = Replica::new(self.system, &self.settings, random.next_u64())?;
            self.replicas.push(replica);
        }
        for replica in self.replicas.drain(count..) {
            replica.count_into(&mut self.retired);
        }
        self.kernels.resize_with(count, &self.make_kernel);
        for (replica, &beta) in self.replicas.iter_mut().zip(round.betas) {
            replica.context.beta = beta;
        }
        for (replica, (mut state, parts)) in self.replicas.iter_mut().zip(states) {
            replica.take(&mut state, parts);
        }
        Ok(())
    }

    fn freeze(&mut self) -> bool {
        let is_tuned = self
            .replicas
            .iter()
            .all(|replica| replica.untuned_blocks == 0);
        for replica in &mut self.replicas {
            replica.adapting = !is_tuned;
        }
        is_tuned
    }
}

impl<T: System, K: Kernel<T::State>, F: Fn() -> K + Send> Walk for TemperedSystem<'_, T, K, F> {
    fn advance(&mut self) -> Result<Event, Error> {
        let mut event = self.driver.advance(&mut self.rungs)?;
        // The draw is the coldest state after the swaps.
        if let Event::Draw(transition) = &mut event {
            transition.log_density = self.coldest().log_density();
        }
        Ok(event)
    }

    fn write_draw(&mut self, _: u64, row: &mut [f64]) -> Result<Option<TargetError>, TargetError> {
        let system = self.rungs.system;
        system.write_draw(self.coldest().state(), row);
        Ok(None)
    }

    fn report(&mut self, report: &mut Report) {
        report.density_evaluations += self.rungs.retired.density_evaluations;
        report.gradient_evaluations += self.rungs.retired.gradient_evaluations;
        for replica in &self.rungs.replicas {
            replica.count_into(report);
        }
        report.tempering = self.driver.outcome();
        if report.tempering.is_some() && self.driver.betas()[1] < SUSPECT_BETA {
            report.notes.push(IMPROPER.into());
        }
    }

    fn state(&mut self) -> Option<&mut State> {
        None
    }

    fn has_learnt(&self) -> bool {
        false
    }
}
