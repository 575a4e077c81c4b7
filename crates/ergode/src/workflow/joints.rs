//! A program's prior and observations, traced once for all the checks that need them.

use std::cell::OnceCell;

use ergode_compile::Joint;

use crate::{Error, Model};

type Traced<T> = OnceCell<Result<T, ergode_compile::Error>>;

pub struct Joints<'a> {
    model: &'a Model,
    by_statements: Traced<Joint>,
    by_log_lik: Traced<Option<Joint>>,
}

impl<'a> Joints<'a> {
    pub fn of(model: &'a Model) -> Joints<'a> {
        Joints {
            model,
            by_statements: OnceCell::new(),
            by_log_lik: OnceCell::new(),
        }
    }

    pub fn by_statements(&self) -> Result<&Joint, Error> {
        let trace = || self.model.compiled().joint();
        let traced = self.by_statements.get_or_init(trace);
        Ok(traced.as_ref().map_err(Clone::clone)?)
    }

    /// The observations are the elements of `log_lik`, if the program has that.
    pub fn by_log_lik(&self) -> Result<&Joint, Error> {
        let trace = || self.model.compiled().joint_by_log_lik();
        let traced = self.by_log_lik.get_or_init(trace);
        if let Some(joint) = traced.as_ref().map_err(Clone::clone)? {
            return Ok(joint);
        }
        let advice =
            "Or add `log_lik` to the generated quantities, with an element for each observation.";
        self.by_statements()
            .map_err(|why| Error::Data(format!("{why}\n{advice}").into()))
    }
}
