//! A program's prior and observations, traced once for all the checks that need them.

use std::cell::OnceCell;

use ergode_compile::{Error, Joint, LOG_LIK};

use crate::Model;

pub struct Joints<'a> {
    model: &'a Model,
    by_statements: OnceCell<Result<Joint, Error>>,
    by_log_lik: OnceCell<Result<Joint, Error>>,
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
        self.by_statements
            .get_or_init(trace)
            .as_ref()
            .map_err(Error::clone)
    }

    /// The observations are the elements of `log_lik`, if the program has that.
    pub fn by_log_lik(&self) -> Result<&Joint, Error> {
        let compiled = self.model.compiled();
        if compiled.variables().iter().all(|it| it.name != LOG_LIK)
            && let Ok(joint) = self.by_statements()
        {
            return Ok(joint);
        }
        let trace = || compiled.joint_by_log_lik();
        self.by_log_lik
            .get_or_init(trace)
            .as_ref()
            .map_err(Error::clone)
    }
}
