//! Sorting things into sets, by their ints or by being equal.

use rustc_hash::FxHashMap;

use crate::routine::sum_product::Scope;

/// Distinct things in the order that they came, and for each the ints that it
/// serves.
pub struct Distinct<T> {
    numbers: FxHashMap<T, usize>,
    pub items: Vec<T>,
    pub users: Vec<Vec<u32>>,
}

/// Sorts things into the sets that shared ints connect, each in its old order.
pub fn connected<T>(things: Vec<T>, scope: impl Fn(&T) -> &Scope) -> Vec<Vec<T>> {
    if things.len() == 1 {
        return vec![things];
    }
    let mut parents: Vec<usize> = (0..things.len()).collect();
    let root = |parents: &mut [usize], mut thing: usize| {
        while parents[thing] != thing {
            parents[thing] = parents[parents[thing]];
            thing = parents[thing];
        }
        thing
    };
    let mut first_users = FxHashMap::default();
    for (number, thing) in things.iter().enumerate() {
        for &int in scope(thing) {
            let earlier = *first_users.entry(int).or_insert(number);
            let [a, b] = [earlier, number].map(|it| root(&mut parents, it));
            parents[a.max(b)] = a.min(b);
        }
    }
    let mut sets: Vec<Vec<T>> = things.iter().map(|_| Vec::new()).collect();
    for (number, thing) in things.into_iter().enumerate() {
        sets[root(&mut parents, number)].push(thing);
    }
    sets.retain(|set| !set.is_empty());
    sets
}

impl<T> Default for Distinct<T> {
    fn default() -> Distinct<T> {
        Distinct {
            numbers: FxHashMap::default(),
            items: Vec::new(),
            users: Vec::new(),
        }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Distinct<T> {
    /// Returns its number.
    pub fn add(&mut self, item: T, ints: &[u32]) -> usize {
        let number = *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.users.push(Vec::new());
            self.items.len() - 1
        });
        self.users[number].extend(ints);
        number
    }
}
