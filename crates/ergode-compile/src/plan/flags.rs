//! The reasons for which code cannot answer for a point.

use super::Bodies;
use crate::scalar::Id;

#[derive(Clone, Copy)]
pub enum Flag {
    /// A check has failed.
    Failed,
    /// A rare case has arisen, which the code leaves out.
    Rare,
}

/// By [`Flag`]: the condition that raises it.
pub type Flags = [Id; 2];

pub const NO_FLAGS: Flags = [Id::ZERO; 2];

/// By [`Flag`]: the conditions that have been met with so far.
#[derive(Default)]
pub struct Conditions([Vec<Id>; 2]);

impl Conditions {
    pub fn push(&mut self, flag: Flag, condition: Id) {
        self.0[flag as usize].push(condition);
    }

    pub fn all(&self) -> impl Iterator<Item = Id> {
        self.0.iter().flatten().copied()
    }

    pub fn flags(&self, bodies: &mut Bodies) -> Flags {
        self.0.each_ref().map(|conditions| bodies.any(conditions))
    }
}
