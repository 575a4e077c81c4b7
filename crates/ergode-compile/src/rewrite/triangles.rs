//! Replacing groups of rows by the triangular factors of their QR
//! decompositions, which have the same sums of squares.
//!
//! With the rarest atoms first, the later rows of a triangle hold only atoms
//! that many groups share, such as the slopes beside group intercepts. Those
//! rows are grouped and factored again.

use rustc_hash::FxHashMap;

use crate::value::Scalar;

/// Entries this small beside their column are rounding error.
const NEGLIGIBLE: f64 = 1e-14;

/// The rows of one signature, side by side.
pub struct RowGroup {
    pub scale: Scalar,
    pub atoms: Vec<Scalar>,
    pub rows: Vec<f64>,
}

#[derive(Default)]
pub struct RowGroups {
    groups: Vec<RowGroup>,
    by_signature: FxHashMap<Vec<Scalar>, usize>,
}

impl RowGroups {
    /// A signature is a scale and then the atoms. A row is their coefficients
    /// and then a constant.
    pub fn add(&mut self, signature: &[Scalar], row: impl IntoIterator<Item = f64>) {
        let index = self
            .by_signature
            .get(signature)
            .copied()
            .unwrap_or_else(|| {
                self.by_signature
                    .insert(signature.to_vec(), self.groups.len());
                self.groups.push(RowGroup {
                    scale: signature[0],
                    atoms: signature[1..].to_vec(),
                    rows: Vec::new(),
                });
                self.groups.len() - 1
            });
        let group = &mut self.groups[index];
        group.rows.extend(row);
        if group.rows.len() >= signature.len() * (4 * signature.len()).max(512) {
            group.factor();
        }
    }

    /// The triangles that replace the rows, in rounds. Each round finishes the
    /// rarest atoms of every group, and hands what remains to the next.
    pub fn eliminate(mut self) -> Vec<Vec<RowGroup>> {
        let mut rounds = Vec::new();
        while !self.groups.is_empty() {
            let mut uses = FxHashMap::<Scalar, usize>::default();
            self.groups
                .iter()
                .flat_map(|group| &group.atoms)
                .for_each(|&atom| *uses.entry(atom).or_default() += 1);
            let mut rest = RowGroups::default();
            for group in &mut self.groups {
                group.reorder(|atom| (uses[&atom], atom));
                group.factor();
                let width = group.atoms.len() + 1;
                let rarest = group
                    .atoms
                    .iter()
                    .take_while(|atom| uses[atom] == uses[&group.atoms[0]])
                    .count();
                if !group.atoms.is_empty() {
                    let signature: Vec<_> = [group.scale]
                        .iter()
                        .chain(&group.atoms[rarest..])
                        .copied()
                        .collect();
                    for row in group.rows.chunks(width).skip(rarest) {
                        rest.add(&signature, row[rarest..].iter().copied());
                    }
                    // Rows of zeros fill up a short group, so that its
                    // neighbours stay contiguous.
                    let kept = if rarest <= 2 {
                        rarest
                    } else {
                        rarest.min(group.rows.len() / width)
                    };
                    group.rows.resize(kept * width, 0.0);
                }
            }
            self.groups.sort_by(|a, b| a.atoms.cmp(&b.atoms));
            rounds.push(std::mem::replace(&mut self, rest).groups);
        }
        rounds
    }
}

impl RowGroup {
    fn reorder<K: Ord>(&mut self, key: impl Fn(Scalar) -> K) {
        let mut order: Vec<usize> = (0..self.atoms.len()).collect();
        order.sort_by_key(|&index| key(self.atoms[index]));
        self.atoms = order.iter().map(|&index| self.atoms[index]).collect();
        order.push(self.atoms.len());
        self.rows = self
            .rows
            .chunks(order.len())
            .flat_map(|row| order.iter().map(|&index| row[index]))
            .collect();
    }

    /// Replaces the rows by their triangular factor, by Householder
    /// reflections. A column that the earlier ones span takes no row, which a
    /// general QR has no reason to promise.
    fn factor(&mut self) {
        let width = self.atoms.len() + 1;
        let squares = |rows: &[f64], column| {
            rows.chunks(width)
                .map(|row| row[column] * row[column])
                .sum::<f64>()
        };
        let mut rank = 0;
        let mut projections = Vec::new();
        for column in 0..width {
            let (done, rest) = self.rows.split_at_mut(rank * width);
            let norm = squares(rest, column).sqrt();
            let floor = if column + 1 < width {
                NEGLIGIBLE * squares(done, column).sqrt()
            } else {
                0.0
            };
            if norm <= floor {
                rest.chunks_mut(width).for_each(|row| row[column] = 0.0);
                continue;
            }
            let diagonal = -norm.copysign(rest[column]);
            rest[column] -= diagonal;
            projections.clear();
            projections.resize(width - column - 1, 0.0);
            for row in rest.chunks(width) {
                for (sum, entry) in projections.iter_mut().zip(&row[column + 1..]) {
                    *sum += row[column] * entry;
                }
            }
            let scale = 1.0 / (diagonal * rest[column]);
            for row in rest.chunks_mut(width) {
                let share = scale * std::mem::take(&mut row[column]);
                for (entry, sum) in row[column + 1..].iter_mut().zip(&projections) {
                    *entry += share * sum;
                }
            }
            rest[column] = diagonal;
            rank += 1;
        }
        self.rows.truncate(rank * width);
    }
}
