//! The parts that the compiler makes of a regression with a shrinkage prior, as
//! the sampler wants them.

use ergode_sample::{Regression, Shrinkage};

pub(crate) struct Parts {
    compiled: ergode_compile::Shrinkage,
    regression: Regression,
}

pub(crate) fn describe(regression: &ergode_compile::Regression) -> String {
    let scales = &regression.local_scales;
    format!(
        "shrinkage: a regression with {} rows and {} coefficients, of which {} have a scale of their own",
        regression.rows,
        scales.len(),
        scales.iter().filter(|own| !own.is_empty()).count()
    )
}

impl Parts {
    pub fn new(compiled: ergode_compile::Shrinkage) -> Parts {
        let found = compiled.regression().clone();
        let regression = Regression {
            design: found.design,
            rows: found.rows,
            hyperparameters: found.hyperparameters,
            local_scales: found.local_scales,
            global_scales: found.global_scales,
            observed: found.observed,
            unshared: found.unshared,
        };
        Parts {
            compiled,
            regression,
        }
    }
}

impl Shrinkage for Parts {
    fn regression(&self) -> &Regression {
        &self.regression
    }

    fn scales(&mut self, hyperparameters: &[f64], scales: &mut [f64]) {
        self.compiled.scales(hyperparameters, scales);
    }

    fn prior(&mut self, hyperparameters: &[f64], weights: &[f64], gradient: &mut [f64]) -> f64 {
        self.compiled.prior(hyperparameters, weights, gradient)
    }

    fn locals(&mut self, hyperparameters: &[f64], scales: &mut [f64], priors: &mut [f64]) -> bool {
        self.compiled.locals(hyperparameters, scales, priors)
    }

    fn likelihood(&mut self, arguments: &[f64], gradient: &mut [f64]) -> f64 {
        self.compiled.likelihood(arguments, gradient)
    }

    fn join(&mut self, hyperparameters: &[f64], ratios: &[f64], point: &mut [f64]) {
        self.compiled.join(hyperparameters, ratios, point);
    }

    fn split(&mut self, point: &[f64], hyperparameters: &mut [f64], ratios: &mut [f64]) {
        self.compiled.split(point, hyperparameters, ratios);
    }
}
