//! A result that fits are compared by, in a form that can be saved.

use serde::{Deserialize, Serialize};

use super::compare::Observed;
use super::sets::Sets;
use super::{Evidence, Loo};
use crate::Error;
use crate::sampler::VERSION;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Score {
    Loo(Loo),
    Evidence(Evidence),
}

impl Score {
    /// Unlike its JSON, they say what was observed, which a comparison checks.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (observed, sets) = match self {
            Score::Loo(loo) => (&loo.observed, &loo.sets),
            Score::Evidence(evidence) => (&evidence.observed, &Sets::default()),
        };
        postcard::to_allocvec(&(VERSION, self, observed, sets)).expect("it is plain data")
    }

    /// # Errors
    /// If another version of ergode made them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Score, Error> {
        let Ok((VERSION, score, observed, sets)) =
            postcard::from_bytes::<(&str, Score, Observed, Sets)>(bytes)
        else {
            let problem =
                "the result is from another version of ergode; compute it again from its fit";
            return Err(Error::Usage(problem.into()));
        };
        Ok(match score {
            Score::Loo(loo) => Score::Loo(Loo {
                observed,
                sets,
                ..loo
            }),
            Score::Evidence(evidence) => Score::Evidence(Evidence {
                observed,
                ..evidence
            }),
        })
    }
}
