//! The Markov blankets of a parameter's elements, and which of those can be
//! drawn together.

use std::ops::Range;

use super::net::{Net, NodeKind, id_of};
use super::terms::Term;
use crate::value::Scalar;

const NOBODY: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;

/// A *member* is what is drawn as one: a scalar, or a whole simplex.
pub struct Blankets {
    /// By node: the one member that it depends on, or `NOBODY`, or `SEVERAL`.
    owners: Vec<u32>,
    members: usize,
    /// Whether a value of the parameter can stop a kernel, which then can't say
    /// whose value it was.
    pub is_fragile: bool,
}

/// Members that share no term, each with the terms that depend on it.
pub type Colour = Vec<(u32, Vec<u32>)>;

impl Blankets {
    pub fn find(net: &Net, slots: Range<usize>, width: usize) -> Blankets {
        let mut found = Blankets {
            owners: Vec::with_capacity(net.nodes.len()),
            members: slots.len() / width,
            is_fragile: false,
        };
        for (id, node) in (0..).zip(&net.nodes) {
            let owner = match node.kind {
                NodeKind::Input(slot) if slots.contains(&(slot as usize)) => {
                    ((slot as usize - slots.start) / width) as u32
                }
                _ => found.owner(net.operands(id)),
            };
            found.is_fragile |= owner != NOBODY
                && match node.kind {
                    NodeKind::Routine(number) => net.operations[number as usize].can_fail(),
                    kind => kind == NodeKind::Check,
                };
            found.owners.push(owner);
        }
        found
    }

    #[inline]
    fn owner(&self, scalars: &[Scalar]) -> u32 {
        scalars
            .iter()
            .filter_map(|&scalar| id_of(scalar))
            .fold(NOBODY, |owner, id| match self.owners[id as usize] {
                other if other == owner || other == NOBODY => owner,
                other if owner == NOBODY => other,
                _ => SEVERAL,
            })
    }

    pub fn may_depend(&self, id: u32, member: u32) -> bool {
        [member, SEVERAL].contains(&self.owners[id as usize])
    }

    pub fn touches(&self, term: &Term) -> bool {
        self.owner(&[term.guard, term.value]) != NOBODY
    }

    /// Colours the members greedily, unless that would take the net's work past
    /// `budget`.
    pub fn colours(&self, net: &mut Net, terms: &[Term], budget: usize) -> Option<Vec<Colour>> {
        let mut blankets = vec![Vec::new(); self.members];
        for (number, term) in (0..).zip(terms) {
            let roots = [term.guard, term.value];
            let mut add = |owner: u32| match blankets.get_mut(owner as usize) {
                Some(blanket) if blanket.last() != Some(&number) => blanket.push(number),
                _ => {}
            };
            match self.owner(&roots) {
                SEVERAL if net.work > budget => return None,
                SEVERAL => {
                    let cone = net.cone(roots, |id, _| self.owners[id as usize] == SEVERAL);
                    let below = cone.iter().flat_map(|&id| net.operands(id));
                    below
                        .chain(&roots)
                        .for_each(|&scalar| add(self.owner(&[scalar])));
                }
                owner => add(owner),
            }
        }
        // By term: a bit for each colour among its members. Past those, each
        // member has a colour to itself.
        let mut taken = vec![0_u64; terms.len()];
        let mut colours = vec![Colour::new(); 64];
        let mut singletons = Vec::new();
        for (member, blanket) in (0..).zip(blankets) {
            match blanket
                .iter()
                .fold(0, |used, &term| used | taken[term as usize])
                .trailing_ones()
            {
                colour if colour == 64 || self.is_fragile => {
                    singletons.push(vec![(member, blanket)])
                }
                colour => {
                    for &term in blanket.iter() {
                        taken[term as usize] |= 1 << colour;
                    }
                    colours[colour as usize].push((member, blanket));
                }
            }
        }
        Some(
            colours
                .into_iter()
                .filter(|colour| !colour.is_empty())
                .chain(singletons)
                .collect(),
        )
    }
}
