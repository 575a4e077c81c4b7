//! Estimating a model's log density and gradient from a few of its rows.

use std::sync::Arc;

use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use crate::executable::{Executable, Memory};
use crate::fault::Outcome;
use crate::graph::Purpose;
use crate::instance::Instance;
use crate::passes::{Passes, Variant};
use crate::plan::Goal;
use crate::rewrite::{GROUP, Stratum};

/// A table with more groups of fields than this outgrows a core's own cache.
const CACHED: usize = 1 << 13;

/// The code for one size of batch.
pub(super) struct BatchCode {
    executable: Executable,
    strata: Vec<Stratum>,
}

impl BatchCode {
    pub fn new(instance: &Instance, size: usize) -> Outcome<BatchCode> {
        let graph = instance.trace_everywhere(Purpose::Rewriting)?.graph;
        let mut passes = Passes::new(instance.options);
        let (executable, strata) = passes.run(graph, Goal::Density, Variant::Minibatch(size))?;
        Ok(BatchCode { executable, strata })
    }
}

/// One thread's means of evaluating batches of one size.
pub struct Minibatch {
    code: Arc<BatchCode>,
    memory: Memory,
    arch: Arch,
    /// The rows whose data are in the workspace.
    loaded: Vec<usize>,
}

impl Minibatch {
    pub(super) fn new(code: Arc<BatchCode>) -> Minibatch {
        Minibatch {
            memory: code.executable.memory(),
            code,
            arch: Arch::new(),
            loaded: Vec::new(),
        }
    }

    /// For each set of rows of one shape: how many there are, and how many of
    /// them a batch has. Identical rows count once. The rows are numbered
    /// through the sets in order.
    pub fn strata(&self) -> impl Iterator<Item = (usize, usize)> {
        self.code
            .strata
            .iter()
            .map(|stratum| (stratum.rows, stratum.count))
    }

    /// The log density and its gradient as if each stratum's rows were all like
    /// its share of `rows`. It is `-inf` if one of those rows, or a check that
    /// reads no rows, rejects the point.
    ///
    /// # Panics
    /// Unless `rows` has the right number from each stratum in turn.
    pub fn estimate(&mut self, rows: &[usize], point: &[f64], gradient: &mut [f64]) -> f64 {
        // A new batch nearly always differs at once.
        if rows.first() != self.loaded.first() || rows != self.loaded {
            self.load(rows);
        }
        let executable = &self.code.executable;
        self.memory.workspace[..point.len()].copy_from_slice(point);
        if !executable.run(&mut self.memory) {
            return f64::NEG_INFINITY;
        }
        gradient.copy_from_slice(&self.memory.workspace[executable.adjoint..][..point.len()]);
        self.memory.workspace[executable.log_density].max(f64::NEG_INFINITY)
    }

    fn load(&mut self, mut rows: &[usize]) {
        rows.clone_into(&mut self.loaded);
        let mut earlier = 0;
        for stratum in &self.code.strata {
            let own;
            (own, rows) = rows.split_at(stratum.count);
            let inputs = &mut self.memory.workspace[stratum.first..];
            self.arch.dispatch(Transpose {
                stratum,
                rows: own,
                earlier,
                inputs,
            });
            earlier += stratum.rows;
        }
    }
}

/// Copies the fields of some rows into the inputs, where each field's values
/// lie together.
struct Transpose<'a> {
    stratum: &'a Stratum,
    rows: &'a [usize],
    /// The number of the stratum's first row.
    earlier: usize,
    inputs: &'a mut [f64],
}

impl WithSimd for Transpose<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Transpose {
            stratum,
            rows,
            earlier,
            inputs,
        } = self;
        let count = rows.len();
        let lanes = S::F64_LANES;
        let table: &[[[f64; 4]; 2]] = cast_slice(&stratum.table);
        for (group, fields) in (0..stratum.groups).zip(inputs.chunks_mut(GROUP * count)) {
            let records = &table[group * stratum.rows..][..stratum.rows];
            if table.len() > CACHED {
                for &row in rows.iter() {
                    prefetch(&records[row - earlier]);
                }
            }
            for (index, band) in rows.chunks_exact(lanes).enumerate() {
                let mut halves = [[simd.splat_f64s(0.0); 4]; 2];
                for (lane, &row) in band.iter().enumerate() {
                    let record = &records[row - earlier];
                    cast_slice_mut(&mut halves[0])[lane] = record[0];
                    cast_slice_mut(&mut halves[1])[lane] = record[1];
                }
                // This shuffles the rows too, but alike for every field.
                let vectors = [
                    simd.deinterleave_shfl_f64s(halves[0]),
                    simd.deinterleave_shfl_f64s(halves[1]),
                ];
                let values: &[f64] = cast_slice(&vectors);
                for field in 0..GROUP {
                    let start = field * count + index * lanes;
                    fields[start..start + lanes].copy_from_slice(&values[field * lanes..][..lanes]);
                }
            }
            for index in count - count % lanes..count {
                let values = records[rows[index] - earlier].as_flattened();
                (0..GROUP).for_each(|field| fields[field * count + index] = values[field]);
            }
        }
    }
}

/// Starts a value on its way into the cache.
#[inline(always)]
fn prefetch<T>(_value: &T) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(_value).cast());
    }
}
