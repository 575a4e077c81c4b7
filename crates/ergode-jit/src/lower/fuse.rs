//! Removes dead operations, and merges those with one use into it: products
//! into sums, and on AVX-512 anything that can be masked into its mask.

use crate::ir::Binary;
use crate::kernel::{Action, Avx512, Id, Kernel, Op, Section};

/// A wide loop of fewer operations waits on its accumulators rather than on the
/// arithmetic units.
const SHORT_LOOP: usize = 16;

pub fn fuse(kernel: &mut Kernel, has_fma: bool) {
    let uses = remove_dead(kernel);
    let latency_bound = kernel.lanes == 1 || kernel.section(Section::Body).count() < SHORT_LOOP;
    // Whether each result depends on an earlier trip.
    let mut carried = Vec::with_capacity(kernel.ops.len());
    for index in 0..kernel.ops.len() {
        let op = kernel.ops[index];
        carried
            .push(op.action == Action::Variable || op.used().any(|input| carried[input.index()]));
        let mergeable = |id: Id| {
            let input = kernel[id];
            (uses[id.index()] == 1 && input.section == op.section && input.mask().is_none())
                .then_some(input)
        };
        let masked = |id: Id, mask: Id| {
            let mut merged = mergeable(id)?;
            merged.inputs[Op::MASK] = mask;
            matches!(
                merged.action,
                Action::Arithmetic(_) | Action::Fma { .. } | Action::Compare { .. }
            )
            .then_some((id, merged))
        };
        let [x, y, _, mask] = op.inputs;
        let merged = match op.action {
            Action::Arithmetic(sum @ (Binary::Add | Binary::Subtract)) if has_fma => {
                let fused = |product: Id, addend: Id| {
                    let Op {
                        action,
                        inputs: [a, b, ..],
                        ..
                    } = mergeable(product)?;
                    // A fused operation takes longer than the addition that it
                    // replaces.
                    let delays =
                        latency_bound && carried[addend.index()] && !carried[product.index()];
                    let fma = Action::Fma {
                        negate_product: sum == Binary::Subtract && product == y,
                        negate_addend: sum == Binary::Subtract && product == x,
                    };
                    (action == Action::Arithmetic(Binary::Multiply) && !delays).then_some((
                        product,
                        Op {
                            action: fma,
                            inputs: [a, b, addend, Id::NONE],
                            ..op
                        },
                    ))
                };
                fused(y, x).or_else(|| fused(x, y))
            }
            Action::Copy if mask != Id::NONE => masked(x, mask),
            Action::Avx512(Avx512::MaskAnd) => masked(y, x).or_else(|| masked(x, y)),
            _ => None,
        };
        if let Some((absorbed, merged)) = merged {
            kernel.ops[absorbed.index()].section = Section::Never;
            kernel.ops[index] = merged;
        }
    }
}

/// Returns the number of uses of each result, up to 255.
fn remove_dead(kernel: &mut Kernel) -> Vec<u8> {
    let mut uses = vec![0u8; kernel.ops.len()];
    for (index, op) in kernel.ops.iter_mut().enumerate().rev() {
        if uses[index] == 0 && !op.action.is_effect() {
            op.section = Section::Never;
        } else {
            for input in op.used() {
                uses[input.index()] = uses[input.index()].saturating_add(1);
            }
        }
    }
    uses
}
