//! Compiles the parts of a regression, each as a graph of its own.

use super::product::Product;
use super::refusal;
use super::simplex::{Gammas, Simplex};
use super::terms::Terms;
use crate::executable::Executable;
use crate::fault::Outcome;
use crate::graph::{Copier, Term};
use crate::graph::{Graph, Hints, input};
use crate::passes::{Options, Passes, Variant};
use crate::plan::Goal;
use crate::scalar::Op;
use crate::value::Scalar;

/// The powers of the simplex's total that a global scale may take up: it is a
/// variance beside shares of that, or a standard deviation beside either.
const POWERS: [f64; 2] = [1.0, 0.5];

pub struct Parts<'a> {
    pub graph: &'a Graph,
    pub product: &'a Product,
    pub terms: &'a Terms,
    pub options: Options,
}

impl Parts<'_> {
    /// Its outputs are the scales, and then the variates' standard deviations.
    pub fn scales(&self, gammas: Option<&Gammas>) -> Outcome<Executable> {
        let mut copier = self.exact_copier(gammas);
        let mut outputs = self.copy_scales(&mut copier)?;
        for coefficient in &self.product.coefficients {
            outputs.push(copier.copy(coefficient.prior.deviation)?);
        }
        self.compile(copier.graph, Goal::Values(&outputs))
    }

    /// Its added inputs weigh the scales.
    pub fn prior(&self, gammas: Option<&Gammas>) -> Outcome<Executable> {
        let mut copier = self.exact_copier(gammas);
        let scales = self.copy_scales(&mut copier)?;
        let first = copier.graph.add_inputs(scales.len());
        for (index, &scale) in scales.iter().enumerate() {
            let weighted = copier.apply(Op::Multiply, &[input(first + index), scale]);
            copier.graph.weigh(weighted, 1.0);
        }
        for coefficient in &self.product.coefficients {
            // The checks on a standard deviation are inside its density.
            if coefficient.prior.deviation != Scalar::ONE {
                copier.copy(coefficient.prior.term)?;
            }
        }
        for &term in &self.terms.prior {
            copier.add(term)?;
        }
        copier.graph.hold(first..first + scales.len());
        self.compile(copier.graph, Goal::Density)
    }

    /// Its inputs are the predictors, and then the hyperparameters that it
    /// reads.
    pub fn likelihood(&self) -> Outcome<Executable> {
        let observed = self.terms.observed.iter();
        let observed = observed.map(|&it| &self.terms.hyperparameters[it]);
        let arguments: Vec<&Scalar> = self.product.predictors.iter().chain(observed).collect();
        let mut copier = Copier::new(self.graph, arguments.len());
        let stand_ins = arguments.into_iter().copied().zip((0..).map(input));
        copier.copies.extend(stand_ins);
        for &term in &self.terms.likelihood {
            copier.add(term)?;
        }
        self.compile(copier.graph, Goal::Density)
    }

    /// Its outputs are the scales, and then the log priors of each one's local
    /// scales. A simplex is not divided by its total here.
    pub fn locals(&self, gammas: Option<&Gammas>) -> Outcome<Executable> {
        let mut copier = self.copier(gammas);
        let scales = self.copy_scales(&mut copier)?;
        let log_priors = self.copy_local_priors(&mut copier, gammas)?;
        self.compile(copier.graph, Goal::Values(&[scales, log_priors].concat()))
    }

    fn copy_local_priors(
        &self,
        copier: &mut Copier,
        gammas: Option<&Gammas>,
    ) -> Outcome<Vec<Scalar>> {
        let mut log_priors = Vec::new();
        for (terms, own) in self.terms.local_priors.iter().zip(&self.terms.local_scales) {
            let mut values = Vec::new();
            let mut weights = Vec::new();
            for &Term { value, weight } in terms.iter().filter(|term| term.weight != 0.0) {
                values.push(copier.copy(value)?);
                weights.push(weight.into());
            }
            // The Jacobians, and the rate of a gamma variable.
            for &score in own.iter().filter(|&it| self.scores().contains(it)) {
                values.extend(logs(copier, gammas, score));
                values.push(copier.copy(self.terms.hyperparameters[score])?);
                weights.extend([1.0, 1.0, -1.0].map(Scalar::from));
            }
            log_priors.push(copier.dot(&values, &weights));
        }
        Ok(log_priors)
    }

    /// Finds from a few values what multiplying the simplex by e does to the
    /// scales and to its prior. A mistake here would only slow the sampler.
    pub fn gammas(&self, simplex: &Simplex) -> Outcome<Gammas> {
        let mut copier = self.copier(None);
        let scales = &self.copy_scales(&mut copier)?;
        let log_priors = &self.copy_local_priors(&mut copier, None)?;
        let graph = &copier.graph;
        let values = |point: &[f64], scalars: &[Scalar]| -> Vec<f64> {
            let mut hints = Hints::at(point);
            scalars.iter().map(|&it| hints.value(graph, it)).collect()
        };
        let origin = vec![0.0; graph.inputs()];
        let mut grown = origin.clone();
        grown[self.scores()].fill(1.0);

        let total = |point| values(point, log_priors).iter().sum::<f64>();
        let rate_part = self.scores().len() as f64 * 1f64.exp_m1();
        let shape = total(&grown) - total(&origin) + rate_part;

        let grown_scales = values(&grown, scales);
        let takes_up = |&(global, power): &(usize, f64)| {
            let mut point = origin.clone();
            point[global] = power;
            let mut pairs = values(&point, scales).into_iter().zip(&grown_scales);
            pairs.all(|(scale, grown)| (scale / grown - 1.0).abs() < 1e-9)
        };
        let globals = self.terms.global_scales.iter();
        let (global, power) = globals
            .flat_map(|&global| POWERS.map(|power| (global, power)))
            .take(super::FEWEST_SCALES)
            .find(takes_up)
            .filter(|_| shape > 0.0)
            .ok_or_else(|| refusal("no global scale multiplies the simplex"))?;
        Ok(Gammas {
            coordinates: simplex.coordinates.clone(),
            shape,
            global,
            power,
        })
    }

    /// The hyperparameters that stand for gamma variables.
    fn scores(&self) -> std::ops::Range<usize> {
        self.terms.coordinates.len()..self.terms.hyperparameters.len()
    }

    /// To a graph whose inputs are the hyperparameters. Every variate is 1
    /// there, and the gamma variables stand for the simplex.
    fn copier(&self, gammas: Option<&Gammas>) -> Copier<'_> {
        let mut copier = Copier::new(self.graph, self.terms.hyperparameters.len());
        for coefficient in &self.product.coefficients {
            let variate = input(coefficient.variate);
            copier.copies.insert(variate, Scalar::ONE);
        }
        for (index, &hyperparameter) in self.terms.hyperparameters.iter().enumerate() {
            let stand_in = if self.scores().contains(&index) {
                let [log, _] = logs(&mut copier, gammas, index);
                copier.apply(Op::EXP, &[log])
            } else {
                input(index)
            };
            copier.copies.insert(hyperparameter, stand_in);
        }
        copier
    }

    /// Likewise, but the simplex is divided by its total, and the graph's log
    /// density has the simplex's Jacobian and the total's prior.
    fn exact_copier(&self, gammas: Option<&Gammas>) -> Copier<'_> {
        let mut copier = self.copier(gammas);
        let Some(gammas) = gammas else {
            return copier;
        };
        let elements = &self.terms.hyperparameters[self.scores()];
        let variables: Vec<Scalar> = elements.iter().map(|it| copier.copies[it]).collect();
        let total = copier.dot(&variables, &vec![Scalar::ONE; variables.len()]);
        let inverse = copier.apply(Op::Divide, &[Scalar::ONE, total]);
        for (&element, variable) in elements.iter().zip(variables) {
            let share = copier.apply(Op::Multiply, &[variable, inverse]);
            copier.copies.insert(element, share);
        }
        let log_total = copier.apply(Op::LOG, &[total]);
        let shift = copier.apply(Op::Multiply, &[log_total, gammas.power.into()]);
        let global = copier.apply(Op::Add, &[input(gammas.global), shift]);
        let original = self.terms.hyperparameters[gammas.global];
        copier.copies.insert(original, global);

        for score in self.scores() {
            for jacobian in logs(&mut copier, Some(gammas), score) {
                copier.graph.weigh(jacobian, 1.0);
            }
        }
        let graph = &mut copier.graph;
        graph.weigh(log_total, gammas.shape - elements.len() as f64);
        graph.weigh(total, -1.0);
        copier
    }

    fn copy_scales(&self, copier: &mut Copier) -> Outcome<Vec<Scalar>> {
        let mut scales = Vec::new();
        for coefficient in &self.product.coefficients {
            let factor = copier.copy(coefficient.value)?;
            let deviation = copier.copy(coefficient.prior.deviation)?;
            scales.push(match [factor, deviation] {
                [Scalar::ONE, scale] | [scale, Scalar::ONE] => scale,
                both => copier.apply(Op::Multiply, &both),
            });
        }
        Ok(scales)
    }

    fn compile(&self, graph: Graph, goal: Goal) -> Outcome<Executable> {
        let (executable, _) = Passes::new(self.options).run(graph, goal, Variant::Exact)?;
        Ok(executable)
    }
}

/// The log of the gamma variable that a hyperparameter stands for, and that of
/// the log's slope. Until their shape is known, the hyperparameter is the log.
fn logs(copier: &mut Copier, gammas: Option<&Gammas>, hyperparameter: usize) -> [Scalar; 2] {
    match gammas {
        Some(gammas) => gammas.warp(input(hyperparameter), copier.steps()),
        None => [input(hyperparameter), Scalar::ZERO],
    }
}
