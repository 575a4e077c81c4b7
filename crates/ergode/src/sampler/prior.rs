//! Samples a program's prior.

use serde_json::json;

use super::{Fit, Sampler};
use crate::binding::supervised_with;
use crate::workflow::{Control, prior_draws};
use crate::{Error, Model, Seconds, Target};

/// The note by which such a fit is known.
pub(crate) const FROM_PRIOR: &str =
    "These are draws from the prior, with every observation left out.";

impl Sampler<'_> {
    /// Draws from the prior alone, in memory.
    ///
    /// The draws are exact and independent where each parameter has a density of
    /// its own. Other parameters are sampled with these settings. A prior that is
    /// flat over an endless range is refused.
    pub fn prior(mut self, model: &Model) -> Result<Fit, Error> {
        self.settings.validate(0)?;
        let compile = self.created.elapsed().as_secs_f64();
        let control = Control {
            threads: self.settings.threads,
            ..Control::new(self.settings.seed)
        };
        let work = || prior_draws(model, &self.settings, &control);
        let watch = &mut self.watch;
        let mut draws = supervised_with(&control.stop, work, &mut || watch(&[]))??;
        draws.header.notes.insert(0, FROM_PRIOR.into());
        let inputs = crate::inputs::recorded(model.inputs());
        let sampler = self
            .setting("inputs", json!(inputs))
            .label("method", "prior");
        let mut fit = sampler.generate(model, &draws)?;
        fit.record.problems = draws.header.problems;
        let total = fit.record.seconds.total;
        fit.record.seconds = Seconds {
            compile,
            sample: total - compile,
            total,
        };
        Ok(fit)
    }
}
