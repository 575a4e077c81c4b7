//! What one chain does between two meetings of the search for modes.

use std::ops::Range;

use rand::RngCore;
use serde::{Deserialize, Serialize};

use super::climb::{Abreast, Climb, Climbed};
use super::frame::Frame;
use super::kernel::LocalKernel;
use super::peak::{self, Kind, Peak, Shape, Top};
use super::region::{Extent, RecentDraws, Region, Visit};
use super::starts::start;
use super::tails::{HeavyTails, Tails};
use crate::error::Error;
use crate::map::Transport;
use crate::math::random::Random;
use crate::math::vector::dot;
use crate::optimize::Place;
use crate::probe::Probe;
use crate::report::Event;
use crate::settings::Settings;
use crate::settings::policy::moves::{
    HEAVY_OUTLIER, HEAVY_SHARE, OUTLYING_SPREAD, OUTLYING_SQUARE,
};
use crate::settings::policy::search::{IMPORTANCE_DRAWS, RETURNED, TRIAL_DRAWS};

/// One chain's share of a round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Assignment {
    /// The coordinates in which all peaks are given.
    pub frame: Transport,
    /// Those of the regions so far.
    pub extents: Vec<Extent>,
    /// How many draws from the approximation of each are to be weighed.
    pub weighings: usize,
    /// Peaks whose shapes are wanted, with their numbers, and the log mass
    /// under which one doesn't matter.
    pub examined: Vec<(usize, Top)>,
    pub floor: f64,
    pub scouting: Option<Scouting>,
    pub settling: Option<Settling>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Scouting {
    /// In the first round a chain also climbs from where it is, and tries
    /// whether it can come back from peaks.
    pub is_first: bool,
    pub known: Vec<Top>,
    /// The mode that starts are chosen about.
    pub best: Extent,
    /// The numbers of the scouts. After the `fewest`, they stop once they have
    /// made `evaluations`.
    pub numbers: Range<usize>,
    pub fewest: usize,
    pub evaluations: f64,
    pub tail_tests: usize,
}

/// A chain is to warm up at a point, and see whether it is in a mode of its
/// own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Settling {
    pub entrance: Visit,
    pub shape: Shape,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Results {
    /// For each region.
    pub weights: Vec<Vec<f64>>,
    pub tails: HeavyTails,
    pub shapes: Vec<(usize, Shape)>,
    /// The numbers of the known peaks that scouts reached, and the new ones.
    pub hits: Vec<usize>,
    pub peaks: Vec<Peak>,
    pub scouts: usize,
    /// `None` if the chain came back to a known region.
    pub settled: Option<(Region, LocalKernel)>,
    pub evaluations: u64,
}

/// What a task works with.
struct Work<'a, 'b> {
    frame: Frame<'a, 'b>,
    extents: Vec<Extent>,
    /// The chain's own, which is tuned.
    kernel: &'a LocalKernel,
    random: &'a mut Random,
    findings: Results,
}

impl Assignment {
    pub fn run(
        mut self,
        settings: &Settings,
        kernel: &LocalKernel,
        probe: &mut Probe,
        random: &mut Random,
    ) -> Result<Results, Error> {
        probe.limit_work(kernel.position());
        let mut findings = Results::default();
        for extent in &mut self.extents {
            findings
                .weights
                .push(extent.weigh(self.weighings, probe, random)?);
        }
        let mut frame = Frame {
            transport: &mut self.frame,
            probe,
        };
        for (number, top) in &self.examined {
            findings.shapes.push((
                *number,
                Shape::measured(top, self.floor, &mut frame, random)?,
            ));
        }
        let mut work = Work {
            frame,
            extents: self.extents,
            kernel,
            random,
            findings,
        };
        if let Some(scouting) = self.scouting {
            work.scout(scouting)?;
        }
        if let Some(settling) = self.settling {
            work.findings.settled = work.settle(settling, settings)?;
        }
        Ok(Results {
            evaluations: work.frame.probe.evaluations(),
            ..work.findings
        })
    }
}

impl Work<'_, '_> {
    fn scout(&mut self, mut scouting: Scouting) -> Result<(), Error> {
        let level = scouting.best.mean_log_density;
        if scouting.is_first {
            let whitened = self
                .frame
                .transport
                .unplace(self.kernel.position())
                .whitened;
            let place = self.frame.place(whitened)?;
            if place.value.is_finite() {
                let climb = Climb::new(place, level);
                let end = climb.finish(&scouting.known, &mut self.frame)?;
                self.note(end, &mut scouting)?;
            }
        }
        // The first round is too short to pay for compiling the target again.
        let lanes = if scouting.is_first {
            1
        } else {
            self.frame.probe.lanes()
        };
        let mut climbs = Abreast::default();
        let mut numbers = scouting.numbers.clone();
        loop {
            while climbs.len() < lanes
                && self.may_send(&scouting)
                && let Some(number) = numbers.next()
            {
                if let Some(place) = self.send(number, &scouting.best)? {
                    climbs.push(Climb::new(place, level));
                }
            }
            let Some(end) = climbs.next_end(&scouting.known, &mut self.frame)? else {
                return self.test_tails(&scouting);
            };
            self.note(end, &mut scouting)?;
        }
    }

    fn may_send(&self, scouting: &Scouting) -> bool {
        let is_spent = self.frame.probe.evaluations() as f64 >= scouting.evaluations;
        !is_spent || self.findings.scouts < scouting.fewest
    }

    /// Where a scout's climb starts, if it finds any density.
    fn send(&mut self, number: usize, best: &Extent) -> Result<Option<Place>, Error> {
        self.findings.scouts += 1;
        let Some(mut place) = start(number, best, &mut self.frame, self.random)? else {
            return Ok(None);
        };
        if self.frame.probe.summed_terms() > Some(1) {
            place = self.climb_one_term(place)?;
        }
        Ok(place.value.is_finite().then_some(place))
    }

    /// The peak of a narrow model may be hidden from afar by a wide one, so a
    /// scout first climbs in a model of its own.
    fn climb_one_term(&mut self, start: Place) -> Result<Place, Error> {
        let transport = &mut *self.frame.transport;
        let end = self
            .frame
            .probe
            .within_term(self.random.next_u32() as usize, |probe| {
                let mut frame = Frame { transport, probe };
                let place = frame.place(start.point.clone())?;
                if !place.value.is_finite() {
                    return Ok::<_, Error>(place.point);
                }
                match Climb::new(place, f64::INFINITY).finish(&[], &mut frame)? {
                    Climbed::New(peak) => Ok(peak.top.whitened),
                    Climbed::Known(_) | Climbed::Lost => Ok(start.point),
                }
            })?;
        self.frame.place(end)
    }

    fn note(&mut self, end: Climbed, scouting: &mut Scouting) -> Result<(), Error> {
        let inherited = scouting.known.len() - self.findings.peaks.len();
        let level = scouting.best.mean_log_density;
        match end {
            Climbed::Known(number) if number < inherited => self.findings.hits.push(number),
            Climbed::Known(number) => self.findings.peaks[number - inherited].hits += 1,
            Climbed::Lost => {}
            Climbed::New(mut peak) => {
                // The peak of a hierarchy is often well above and beside all
                // its draws.
                let is_tried = scouting.is_first && peak.entrance.log_density > level;
                if peak.kind == Kind::Outer
                    && (self.holds(&peak.entrance)?
                        || (is_tried && self.returns_from(&peak.entrance)?))
                {
                    peak.kind = Kind::Inner;
                }
                scouting.known.push(peak.top.clone());
                self.findings.peaks.push(peak);
            }
        }
        Ok(())
    }

    /// A heavy point that no region holds is in a heavy tail if the chain can
    /// come back from it.
    fn test_tails(&mut self, scouting: &Scouting) -> Result<(), Error> {
        let mut tails = Tails::default();
        for _ in 0..scouting.tail_tests {
            tails.test(&mut self.frame, self.random)?;
        }
        self.findings.tails = HeavyTails {
            are_heavy: !tails.heavy_axes.is_empty(),
            axes: tails.heavy_axes,
        };
        tails.outliers.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (top, log_mass) in tails.outliers {
            let spread = dot(&top.whitened, &top.whitened) / top.whitened.len() as f64;
            let log_share = log_mass - scouting.best.typical_weight + spread.ln();
            let entrance = self.frame.visit(&top.whitened, top.height);
            if log_share > HEAVY_SHARE.ln()
                && spread > OUTLYING_SPREAD + OUTLYING_SQUARE / top.whitened.len() as f64
                && !self.holds(&entrance)?
            {
                self.findings.tails.are_heavy |= log_share > HEAVY_OUTLIER.ln();
                if !self.returns_from(&entrance)? {
                    self.findings.peaks.push(Peak {
                        top,
                        entrance,
                        hits: 1,
                        kind: Kind::Outlier,
                    });
                }
                break;
            }
        }
        Ok(())
    }

    fn holds(&mut self, visit: &Visit) -> Result<bool, Error> {
        for extent in &mut self.extents {
            if extent.reaches(visit, self.frame.probe)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the chain's own kernel soon finds its way from a point to a
    /// known region.
    fn returns_from(&mut self, Visit { point, log_density }: &Visit) -> Result<bool, Error> {
        let mut kernel = self.kernel.copied(self.random);
        kernel.distrust_tails();
        kernel.move_to(point, *log_density);
        for _ in 0..TRIAL_DRAWS {
            let log_density = kernel.draw(self.frame.probe)?.log_density;
            if self.holds(&Visit {
                point: kernel.position().into(),
                log_density,
            })? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn settle(
        &mut self,
        settling: Settling,
        settings: &Settings,
    ) -> Result<Option<(Region, LocalKernel)>, Error> {
        let Settling {
            entrance,
            shape:
                Shape {
                    laplace,
                    is_curved,
                    is_sound,
                    ..
                },
        } = settling;
        // Most of these are only where a climb stalled, and a tuned kernel
        // shows that far sooner than a warm-up.
        if !is_curved && self.returns_from(&entrance)? {
            return Ok(None);
        }
        let settings = Settings {
            seed: self.random.next_u64(),
            ..settings.clone()
        };
        let mut transport = laplace.unwrap_or_else(|| self.frame.transport.clone());
        if is_sound {
            let mut kernel =
                LocalKernel::keeping(&settings, &entrance.point, &transport, self.frame.probe)?;
            while !kernel.is_tuned() {
                kernel.advance(self.frame.probe)?;
            }
            let region = peak::region_of(&mut transport, &mut self.frame, self.random)?;
            return Ok(region.map(|region| (region, kernel)));
        }
        let mut kernel = LocalKernel::warming_up(
            &settings,
            &entrance.point,
            transport.map(),
            self.frame.probe,
        )?;
        let mut trail = RecentDraws::default();
        let mut held = 0;
        while !kernel.is_tuned() {
            if kernel.advance(self.frame.probe)? == Event::Pending {
                continue;
            }
            trail.follow(&kernel);
            held = if self.holds(trail.visits().next_back().expect("it has moved"))? {
                held + 1
            } else {
                0
            };
            if held == RETURNED {
                return Ok(None);
            }
        }
        let mut region = Region::new(kernel.map(), trail.visits().cloned().collect());
        region.proposed_weights =
            region
                .extent
                .weigh(IMPORTANCE_DRAWS, self.frame.probe, self.random)?;
        Ok(Some((region, kernel)))
    }
}
