//! The registry of methods: the one place where a run's chains are made.

use serde::{Deserialize, Serialize};

use super::auto::Auto;
use super::field::Structured;
use super::gibbs::{Gibbs, Mixed};
use super::pcn::Pcn;
use super::random_walk::random_walk;
use super::riemannian::Riemannian;
use super::sgld::Sgld;
use super::shrinkage::ShrinkageChain;
use super::tempering::Tempered;
use super::{Adapted, Process};
use crate::chain::{Chain, InitialTuning};
use crate::error::Error;
use crate::probe::Probe;
use crate::report::{Event, Report, Transition};
use crate::settings::{Method, Metric, Settings};
use crate::target::AnyTarget;

/// All that one chain of a target needs to go on, apart from its density. Only
/// the same version is sure to read it once it has been serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State(Registered);

macro_rules! register {
    ($($process:ident),*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        enum Registered {
            $($process(Box<$process>)),*
        }

        $(impl From<$process> for Registered {
            fn from(process: $process) -> Registered {
                Registered::$process(Box::new(process))
            }
        })*

        impl State {
            #[inline]
            pub(crate) fn process(&mut self) -> &mut dyn Process {
                match &mut self.0 {
                    $(Registered::$process(process) => &mut **process),*
                }
            }
        }
    };
}

register!(
    Auto,
    Chain,
    Gibbs,
    Mixed,
    NoParameters,
    Pcn,
    Riemannian,
    Sgld,
    ShrinkageChain,
    Structured,
    Tempered
);

impl State {
    /// Chain number `index`, from 0, by the method that is `asked` for.
    pub(crate) fn new(
        asked: &Settings,
        index: usize,
        tuning: &InitialTuning,
        probe: &mut Probe,
    ) -> Result<State, Error> {
        let settings = &asked.resolved(probe)?;
        let dimension = probe.dimension();
        let cost = probe.cost();
        let chain = || Chain::new(settings, index, dimension, cost)?.with_tuning(tuning);
        Ok(State(match settings.method {
            _ if dimension == 0 && probe.held_integers().is_empty() => NoParameters.into(),
            Method::Auto if probe.has_integers() => Mixed::new(settings, index, probe)?.into(),
            Method::Auto if ShrinkageChain::suits(settings, probe) => {
                ShrinkageChain::new(settings, index, tuning, probe)?.into()
            }
            Method::Auto if settings.is_automatic() => {
                let general = Auto::new(chain()?, settings);
                if probe.target.may_have_field() && Structured::suits(settings) {
                    Structured::new(general, settings, index).into()
                } else {
                    general.into()
                }
            }
            Method::Pcn if asked.method == Method::Auto => {
                let pcn = Pcn::new(settings, index, probe)?;
                Auto::without_gradient(pcn, settings, cost).into()
            }
            Method::Auto | Method::Nuts | Method::Hmc | Method::Mala | Method::Ula => {
                chain()?.into()
            }
            Method::Gibbs if asked.is_automatic() => Gibbs::new(settings, index, probe, |_| true)?
                .collapsed(probe, true)
                .into(),
            Method::Gibbs => Gibbs::new(settings, index, probe, |_| true)?.into(),
            Method::Pcn => Pcn::new(settings, index, probe)?.into(),
            Method::RandomWalk => random_walk(settings, None, index, probe)?.into(),
            Method::Riemannian => Riemannian::new(settings, index, probe)?.into(),
            Method::Sgld => Sgld::new(settings, index, probe)?.into(),
            Method::Tempering => Tempered::new(settings, index, probe)?.into(),
        }))
    }

    /// Whether it must meet the others of its group before it goes on. They
    /// all come to this equally often.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        match &self.0 {
            Registered::Auto(auto) => auto.is_waiting(),
            Registered::ShrinkageChain(chain) => chain.is_waiting(),
            Registered::Structured(structured) => structured.is_waiting(),
            _ => false,
        }
    }

    /// Lets the waiting chains of a group share what they have learnt.
    pub(crate) fn meet<'a>(group: impl Iterator<Item = &'a mut State>) {
        let mut general = Vec::new();
        let mut structured = Vec::new();
        let mut regressions = Vec::new();
        for state in group {
            match &mut state.0 {
                Registered::Auto(member) => general.push(&mut **member),
                Registered::Structured(member) => structured.push(&mut **member),
                Registered::ShrinkageChain(member) => regressions.push(&mut **member),
                _ => {}
            }
        }
        Auto::meet(&mut general);
        Structured::meet(&mut structured);
        ShrinkageChain::meet(&mut regressions);
    }

    /// What happened in the latest iteration of warm-up, if that was by one of
    /// the kernels that a [`Chain`] runs.
    pub fn latest_warmup(&self) -> Option<Transition> {
        match &self.0 {
            Registered::ShrinkageChain(chain) => Some(chain.latest_warmup()),
            Registered::Structured(structured) => structured.latest_warmup(),
            _ => Some(self.main_chain()?.latest_warmup),
        }
    }

    /// What warm-up arrived at, in Stan's terms, if it tuned a single step size
    /// and metric. Any `metric` but the dense one gives a diagonal.
    pub fn adapted(
        &self,
        metric: Metric,
        target: &dyn AnyTarget,
    ) -> Result<Option<Adapted>, Error> {
        self.main_chain()
            .map(|chain| chain.adapted(metric, target))
            .transpose()
    }

    /// The chain that makes most of the moves.
    fn main_chain(&self) -> Option<&Chain> {
        match &self.0 {
            Registered::Auto(auto) => auto.main_chain(),
            Registered::Structured(structured) => structured.main_chain(),
            Registered::Chain(chain) => Some(chain),
            _ => None,
        }
    }

    /// For a target that runs a loop of its own: the chain to
    /// [ask](Chain::ask), for as long as answering that by [`State::tell`] is
    /// all that the method needs.
    #[inline]
    pub fn asking(&mut self) -> Option<&mut Chain> {
        match &mut self.0 {
            Registered::Auto(auto) => auto.asking(),
            Registered::Chain(chain) => Some(chain),
            _ => None,
        }
    }

    /// Answers the chain that is [asking](State::asking).
    #[inline]
    pub fn tell(&mut self, log_density: f64) -> Result<Event, Error> {
        let chain = self.asking().expect("only a chain that asks is told");
        let event = chain.tell(log_density)?;
        Ok(match &mut self.0 {
            Registered::Auto(auto) => auto.observe(event),
            _ => event,
        })
    }
}

/// The chain of a target with no parameters, whose draws are all derived.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct NoParameters;

impl Process for NoParameters {
    fn advance(&mut self, _: &mut Probe) -> Result<Event, Error> {
        Ok(Event::Draw(Transition::default()))
    }

    fn position(&self) -> &[f64] {
        &[]
    }

    fn report(&self, _: &mut Report) {}
}
