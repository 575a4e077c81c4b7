//! Random well-typed programs with data, aimed at the compiler's decisions:
//! sizes around the vector widths and the lengths at which loops change form,
//! gathers, shared and repeated rows, sums, recurrences, branches, checks and
//! matrices.

mod data;
mod patterns;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use patterns::*;

const SIZES: [usize; 16] = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 40, 65];
/// Loops are interleaved from 8 vectors of rows on, and their last trip is
/// peeled from 24.
const LONG: [usize; 14] = [
    48, 63, 64, 71, 95, 96, 97, 127, 129, 185, 192, 199, 257, 300,
];
/// Adjoints are stored in loops of up to 1,024 vectors, and products are halved
/// from 2,000 rows on.
const LONGER: [usize; 5] = [2048, 2049, 4096, 4100, 8195];
/// Threads share loops of these lengths, and the tracer stops looking for
/// repeated rows.
const LONGEST: [usize; 3] = [40_000, 50_001, 65_543];

pub struct Case {
    pub source: String,
    pub json: String,
}

impl Case {
    pub fn any(seed: u64) -> Case {
        Generator::case(seed, |this| {
            let [mut n, mut j, mut k] = [(); 3].map(|()| this.pick(&SIZES));
            match seed % 20 {
                _ if seed % 2000 == 7 => (n, k) = (this.pick(&LONGEST), k % 6),
                _ if seed % 400 == 9 => n = this.pick(&LONGER),
                0 => {
                    [n, j, k] = this.pick(&[[0, 0, 0], [0, j, k], [0, j, 0], [n, j, 0], [n, j, 0]])
                }
                1..6 => n = this.pick(&LONG),
                6 => j = this.pick(&LONG),
                _ => {}
            }
            this.is_wild = seed % 7 == 3;
            [n, j, k]
        })
    }

    /// One that is small, and has only finite data.
    pub fn tame(seed: u64) -> Case {
        Generator::case(seed, |this| [(); 3].map(|()| this.pick(&SIZES)))
    }
}

struct Generator {
    rng: SmallRng,
    /// The variables in scope: reals, and vectors of length N.
    reals: Vec<String>,
    vectors: Vec<String>,
    names: usize,
    /// Patterns with any of these don't suit the sizes.
    unsuitable: Vec<&'static str>,
    rows: usize,
    /// Whether the pattern being filled is a long loop, which can't afford a
    /// reduction in each iteration.
    is_in_long_loop: bool,
    is_wild: bool,
}

impl Generator {
    fn case(seed: u64, sizes: impl FnOnce(&mut Self) -> [usize; 3]) -> Case {
        let mut this = Generator {
            rng: SmallRng::seed_from_u64(seed),
            reals: ["a", "s"].map(String::from).to_vec(),
            vectors: ["x", "z", "u[g]"].map(String::from).to_vec(),
            names: 0,
            unsuitable: Vec::new(),
            rows: 0,
            is_in_long_loop: false,
            is_wild: false,
        };
        let sizes @ [n, j, k] = sizes(&mut this);
        let is_slow = n > 300 || (n * n.max(j).max(k) > 1100 && this.rng.random_ratio(4, 5));
        for (needles, applies) in [
            (NEED_ELEMENTS, n * j * k == 0),
            (SLOW_IN_ROWS, is_slow),
            (SQUARE, j > 65),
        ] {
            this.unsuitable.extend(needles.iter().filter(|_| applies));
        }
        this.rows = n;
        let bounds = this.pick(&["", "<lower=-1, upper=2>"]);
        let transformed = this.repeat(0, 2, Self::definition);
        let scope = (this.reals.clone(), this.vectors.clone());
        let mut model =
            this.repeat(0, 2, Self::definition) + &this.repeat(1, 3, |this| this.fill(TERMS, 2));
        if this.is_wild {
            model += &this.fill(WILD_TERMS, 1);
        }
        // A variable that no term uses would show nothing about its gradient.
        if let Some(last) = this.vectors[3..].last() {
            model += &format!("\ntarget += sin({last});");
        }
        (this.reals, this.vectors) = scope;
        let generated = this.repeat(0, 1, Self::definition) + &this.fill(DRAWS, 1);
        let body = format!(
            "parameters {{ real a; real<lower=0> s; vector[J] u; vector[K] b; vector{bounds}[N] z; }}
transformed parameters {{\n{transformed}}}\nmodel {{\n{model}\n}}\ngenerated quantities {{\n{generated}\n}}\n"
        );
        let (declarations, json) = data::data(sizes, &body, &mut this.rng);
        Case {
            source: format!("{FUNCTIONS}\ndata {{ {declarations} }}\n{body}"),
            json,
        }
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options
            .choose(&mut self.rng)
            .expect("there is an option")
            .clone()
    }

    fn pattern(&mut self, patterns: &[&'static str]) -> &'static str {
        loop {
            let pattern = self.pick(patterns);
            if !self
                .unsuitable
                .iter()
                .any(|needle| pattern.contains(needle))
            {
                return pattern;
            }
        }
    }

    fn repeat(&mut self, least: usize, most: usize, make: fn(&mut Self) -> String) -> String {
        (0..self.rng.random_range(least..=most))
            .map(|_| make(self) + "\n")
            .collect()
    }

    fn fill(&mut self, patterns: &[&'static str], depth: usize) -> String {
        let pattern = self.pattern(patterns);
        self.fill_holes(pattern, depth)
    }

    fn fill_holes(&mut self, pattern: &str, depth: usize) -> String {
        let outer = self.is_in_long_loop;
        self.is_in_long_loop |= pattern.contains('@') && self.rows > 17;
        let hole = |letter| match letter {
            '$' => self.real(depth, false),
            '@' => self.real(depth, true),
            '#' => self.vector(depth),
            other => other.to_string(),
        };
        let text = pattern.chars().map(hole).collect();
        self.is_in_long_loop = outer;
        text
    }

    fn real(&mut self, depth: usize, in_row: bool) -> String {
        match self.rng.random_range(0..10) {
            ..6 if depth > 0 => {
                let pattern = self
                    .pattern(REALS)
                    .replace('$', if in_row { "@" } else { "$" });
                self.fill_holes(&pattern, depth - 1)
            }
            _ if in_row && self.rng.random_bool(0.7) => {
                let vector = self.pick(&self.vectors.clone());
                let row = self.pick(&["n", "n", "N + 1 - n"]);
                match &vector[..] {
                    _ if self.rng.random_bool(0.4) => self.pattern(IN_ROWS).to_owned(),
                    "u[g]" => format!("u[g[{row}]]"),
                    _ => format!("{vector}[{row}]"),
                }
            }
            6 | 7 if depth > 0 && !self.is_in_long_loop => self.fill(REDUCTIONS, depth - 1),
            0 | 8 => self.pattern(CONSTANTS).to_owned(),
            _ => self.pick(&self.reals.clone()),
        }
    }

    fn vector(&mut self, depth: usize) -> String {
        match depth == 0 || self.rng.random_bool(0.25) {
            true => self.pick(&self.vectors.clone()),
            false => self.fill(VECTORS, depth - 1),
        }
    }

    /// Declares and sets a variable.
    fn definition(&mut self) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        let is_real = self.rng.random_bool(0.25);
        let text = self
            .fill(
                if is_real {
                    REAL_DEFINITIONS
                } else {
                    VECTOR_DEFINITIONS
                },
                2,
            )
            .replace('V', &name);
        if is_real {
            &mut self.reals
        } else {
            &mut self.vectors
        }
        .push(name);
        text
    }
}
