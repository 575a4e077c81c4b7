//! Which of the ints to be summed out each node of a net depends on.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::derived::conditional::net::{Net, id_of};
use crate::derived::conditional::terms::Term;
use crate::routine::sum_product::Scope;
use crate::value::Scalar;

/// The most ints that a term may depend on.
pub const WIDEST_SCOPE: usize = 8;

/// The deepest that the arithmetic of an int may nest, since it is followed by
/// recursion.
const DEEPEST: u16 = 2000;

/// The number of a set of ints.
pub type ScopeId = u32;

pub const NO_INTS: ScopeId = 0;
pub const TOO_MANY: ScopeId = 1;

/// An element of an int parameter.
pub struct Int {
    pub node: u32,
    pub coordinate: usize,
    pub values: Range<i64>,
    /// Which of the int parameters it belongs to.
    pub variable: usize,
}

impl Int {
    pub fn count(&self) -> usize {
        (self.values.end - self.values.start) as usize
    }
}

pub struct Scopes {
    by_node: Vec<ScopeId>,
    /// Each has the numbers of its ints, in rising order.
    pub sets: Vec<Scope>,
    known: FxHashMap<Scope, ScopeId>,
}

impl Scopes {
    /// Counts only the ints of the variables that are `chosen`.
    pub fn find(net: &Net, ints: &[Int], chosen: &[bool]) -> Scopes {
        let mut scopes = Scopes {
            by_node: vec![NO_INTS; net.nodes.len()],
            sets: vec![Scope::new(); 2],
            known: FxHashMap::default(),
        };
        for (number, int) in (0..).zip(ints).filter(|(_, int)| chosen[int.variable]) {
            scopes.by_node[int.node as usize] = scopes.sets.len() as ScopeId;
            scopes.sets.push(Scope::from_slice(&[number]));
        }
        let mut depths = vec![0; net.nodes.len()];
        for id in 0..net.nodes.len() {
            let mut scope = scopes.by_node[id];
            for operand in net.operands(id as u32).iter().filter_map(|&it| id_of(it)) {
                let theirs = scopes.by_node[operand as usize];
                if theirs != NO_INTS {
                    scope = scopes.union(scope, theirs);
                    depths[id] = depths[id].max(DEEPEST.min(depths[operand as usize] + 1));
                }
            }
            scopes.by_node[id] = if depths[id] < DEEPEST {
                scope
            } else {
                TOO_MANY
            };
        }
        scopes
    }

    /// A node that was made after they were found has no ints.
    #[inline]
    pub fn of(&self, scalar: Scalar) -> ScopeId {
        let scope = id_of(scalar).and_then(|id| self.by_node.get(id as usize));
        scope.copied().unwrap_or(NO_INTS)
    }

    pub fn of_term(&mut self, term: &Term) -> ScopeId {
        self.union(self.of(term.guard), self.of(term.value))
    }

    fn union(&mut self, a: ScopeId, b: ScopeId) -> ScopeId {
        if a == b || b == NO_INTS || a == TOO_MANY {
            return a;
        }
        if a == NO_INTS || b == TOO_MANY {
            return b;
        }
        let mut both = self.sets[a as usize].clone();
        both.extend_from_slice(&self.sets[b as usize]);
        both.sort_unstable();
        both.dedup();
        if both.len() > WIDEST_SCOPE {
            return TOO_MANY;
        }
        *self.known.entry(both).or_insert_with_key(|both| {
            self.sets.push(both.clone());
            self.sets.len() as ScopeId - 1
        })
    }
}
