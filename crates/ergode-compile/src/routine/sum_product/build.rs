//! Laying out the steps that sum a factor graph.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::order::{Bucket, Scope, order};
use super::{Component, Source, Step, SumProduct};

/// A table of the input, by its number, and the variables that index it.
pub type Factor = (Scope, u32);

pub struct Builder {
    built: SumProduct,
    /// Where each list of places starts. A long chain needs only a few.
    known_places: FxHashMap<Vec<u32>, u32>,
}

impl Builder {
    /// The input will be tables of these lengths, one after another.
    pub fn new(lengths: impl Iterator<Item = usize>) -> Builder {
        let mut built = SumProduct::default();
        for len in lengths {
            built.tables.push(built.inputs..built.inputs + len);
            built.inputs += len;
        }
        built.values = built.inputs;
        Builder {
            built,
            known_places: FxHashMap::default(),
        }
    }

    /// Adds a connected graph whose variables have these numbers of values,
    /// unless it is too wide. Returns its variables in the order of their
    /// steps.
    pub fn add(
        &mut self,
        sizes: &[usize],
        factors: &[Factor],
        most_cells: usize,
    ) -> Option<Vec<u32>> {
        let buckets = order(sizes, factors.iter().map(|(scope, _)| scope), most_cells)?;
        let mut turns = vec![0; sizes.len()];
        for (turn, bucket) in (0..).zip(&buckets) {
            turns[bucket.variable as usize] = turn;
        }
        let first_turn = |scope: &Scope| scope.iter().map(|&it| turns[it as usize]).min();
        // By turn: the tables and messages that it multiplies.
        let mut waiting = vec![SmallVec::<[(&Scope, usize); 3]>::new(); buckets.len()];
        for (scope, table) in factors {
            let turn = first_turn(scope).expect("a factor has a variable");
            waiting[turn as usize].push((scope, self.built.tables[*table as usize].start));
        }
        let first_step = self.built.steps.len();
        for (turn, bucket) in buckets.iter().enumerate() {
            let message = self.built.values;
            let mut sources = std::mem::take(&mut waiting[turn]);
            sources.sort_by_key(|(scope, _)| scope.len());
            self.add_step(bucket, &sources, sizes, &turns);
            if let Some(later) = first_turn(&bucket.separator) {
                waiting[later as usize].push((&bucket.separator, message));
            }
        }
        self.built.components.push(Component {
            steps: first_step..self.built.steps.len(),
            tables: factors.iter().map(|&(_, table)| table).collect(),
        });
        Some(buckets.iter().map(|bucket| bucket.variable).collect())
    }

    pub fn finish(self) -> SumProduct {
        self.built
    }

    fn add_step(
        &mut self,
        bucket: &Bucket,
        sources: &[(&Scope, usize)],
        sizes: &[usize],
        turns: &[u32],
    ) {
        let built = &mut self.built;
        let first_source = built.sources.len() as u32;
        for &(scope, start) in sources {
            let places = places(bucket, scope, sizes);
            let places = *self.known_places.entry(places).or_insert_with_key(|new| {
                built.places.extend(new);
                (built.places.len() - new.len()) as u32
            });
            built.sources.push(Source {
                start: start as u32,
                places,
            });
        }
        let first_given = built.givens.len() as u32;
        for &other in &bucket.separator {
            let other = other as usize;
            built.givens.push((turns[other], sizes[other] as u32));
        }
        let columns = sizes[bucket.variable as usize];
        let rows = bucket.cells / columns;
        built.steps.push(Step {
            rows: rows as u32,
            columns: columns as u32,
            sources: first_source..built.sources.len() as u32,
            own: sources.partition_point(|(scope, _)| scope.len() == 1) as u32,
            givens: first_given..built.givens.len() as u32,
            cells: built.cells as u32,
            message: built.values as u32,
        });
        built.cells += bucket.cells;
        built.values += rows;
    }
}

/// For each cell of a bucket, the cell of a table that agrees with it.
fn places(bucket: &Bucket, scope: &Scope, sizes: &[usize]) -> Vec<u32> {
    let mut places = vec![0];
    for &variable in bucket.separator.iter().chain([&bucket.variable]) {
        let stride = scope.iter().position(|&it| it == variable).map_or(0, |at| {
            let faster = scope[at + 1..].iter().map(|&it| sizes[it as usize]);
            faster.product::<usize>() as u32
        });
        let size = sizes[variable as usize] as u32;
        let along = |&place: &u32| (0..size).map(move |value| place + value * stride);
        places = places.iter().flat_map(along).collect();
    }
    places
}
