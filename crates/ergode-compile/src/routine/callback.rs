//! A function of the user's, as the solvers see it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ergode_jit::Code;

use super::switches::Switches;
use crate::fault::{Fault, Outcome};

/// What a callback's workspace holds. First come the inputs, in the order of
/// the fields here. Then come the results, their Jacobians by the states, the
/// rates and the arguments, and a flag for a failed check.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// What the solver sets, and needs no derivative by, such as the time.
    pub given: usize,
    pub states: usize,
    /// The states' derivatives by time, if the function takes them.
    pub rates: usize,
    /// The scalars of the caller's arguments that depend on parameters.
    pub arguments: usize,
    /// Data that is not built in, so that calls can share their code.
    pub held: usize,
    pub results: usize,
}

impl Layout {
    pub fn inputs(&self) -> usize {
        self.given + self.variables() + self.held
    }

    fn variables(&self) -> usize {
        self.states + self.rates + self.arguments
    }

    pub fn argument_slots(&self) -> Range<usize> {
        let first = self.given + self.states + self.rates;
        first..first + self.arguments
    }

    pub fn flag(&self) -> usize {
        self.inputs() + self.results * (1 + self.variables())
    }

    /// The result and the input of each entry of the Jacobians, in order.
    pub fn partials(&self) -> impl Iterator<Item = (usize, usize)> {
        let results = self.results;
        let mut end = self.given;
        [self.states, self.rates, self.arguments]
            .into_iter()
            .flat_map(move |len| {
                end += len;
                let inputs = end - len..end;
                (0..results)
                    .flat_map(move |result| inputs.clone().map(move |input| (result, input)))
            })
    }
}

/// How many solves [`WideCode`] serves at once.
pub const SOLVES: usize = 8;

/// A callback's two functions, on a workspace that has [`SOLVES`] numbers in
/// place of each.
pub struct WideCode {
    pub code: Code,
    pub workspace: usize,
}

/// Sets the results in a workspace, and the Jacobians too if asked.
pub type Interpreter = dyn Fn(&mut [f64], bool) -> Outcome<()> + Send + Sync;

/// Gives the switches on the branches that the function takes at the inputs in
/// a workspace.
pub type Follower = dyn Fn(&[f64]) -> Outcome<Switches> + Send + Sync;

/// What tells where the function switches.
#[derive(Clone)]
pub enum Switching {
    /// Its formula, which has every branch.
    Known(Arc<Switches>),
    Followed(Arc<Follower>),
}

#[derive(Clone)]
pub struct Callback {
    pub layout: Layout,
    /// Function 0 sets the results and the flag, and function 1 the Jacobians
    /// too. It is absent if the user's function has no formula.
    pub code: Option<Arc<Code>>,
    /// Only the system of an ODE has this, and only if it is rational.
    pub wide: Option<Arc<WideCode>>,
    pub why_interpreted: Option<Box<Fault>>,
    /// Runs where there is no code, and where a check has failed, to say which.
    pub interpreter: Arc<Interpreter>,
    pub switching: Switching,
    /// The length of the workspace, which ends with the code's private space.
    pub workspace: usize,
    pub held: Vec<f64>,
    /// Whether a failure may be worse than a rejection.
    pub can_be_fatal: bool,
}

impl Callback {
    /// Sets the inputs that stay the same while a solver runs.
    #[inline]
    pub fn bind(&self, workspace: &mut [f64], arguments: &[f64]) {
        let slots = &mut workspace[self.layout.argument_slots().start..];
        slots
            .iter_mut()
            .zip(arguments.iter().chain(&self.held))
            .for_each(|(slot, &value)| *slot = value);
    }

    /// If they are not borrowed, they hold only until the function leaves the
    /// branches that it takes in this workspace.
    pub fn switches(&self, workspace: &[f64]) -> Outcome<Cow<'_, Switches>> {
        match &self.switching {
            Switching::Known(switches) => Ok(Cow::Borrowed(switches)),
            Switching::Followed(follow) => follow(workspace).map(Cow::Owned),
        }
    }

    /// Whether the function is known to be made of arithmetic alone.
    pub fn is_rational(&self) -> bool {
        matches!(&self.switching, Switching::Known(switches) if switches.is_rational)
    }

    /// The inputs are left as they are, and so are the Jacobians unless they
    /// are asked for.
    #[inline(always)]
    pub fn run(&self, workspace: &mut [f64], jacobians: bool) -> Outcome<()> {
        if let Some(code) = &self.code {
            code.run(usize::from(jacobians), workspace, 0..0);
            if workspace[self.layout.flag()] == 0.0 {
                return Ok(());
            }
        }
        (self.interpreter)(workspace, jacobians)
    }
}
