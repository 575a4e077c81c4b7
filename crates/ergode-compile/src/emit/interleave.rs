//! Running several trips of a loop side by side.
//!
//! A trip through `exp` and a division is a chain of a hundred cycles, and a
//! processor's scheduler fills up with instructions that wait. Taking a few
//! trips' instructions in turn keeps its arithmetic busy.

use ergode_jit::ir::{Address, CodeBlock, Inst, Order, Value};

/// The most instructions in an interleaved body, and the fewest times that it
/// must run.
const MOST_INSTRUCTIONS: usize = 400;
const FEWEST_ROUNDS: u32 = 4;

/// From this many trips on, it pays to keep padding that only the last has out
/// of the loop.
const PEELED: u32 = 24;

/// A loop that does most of a block's trips, and straight-line code for the
/// rest, if there are any.
pub fn interleave(block: CodeBlock, lanes: u32, tables: &[u32]) -> (CodeBlock, Option<CodeBlock>) {
    if !block.wide || block.order != Order::All || block.trips < 2 * FEWEST_ROUNDS {
        return (block, None);
    }
    // Padded slices are stored by reading them first, and may overlap the next
    // trip's.
    let is_awkward =
        |inst: &Inst| matches!(inst, Inst::Call(..) | Inst::Store(Address::Slice(_), _));
    let suits = |&copies: &u32| {
        copies * FEWEST_ROUNDS <= block.trips
            && copies as usize * block.body.len() <= MOST_INSTRUCTIONS
    };
    let copies = [4, 2].into_iter().find(suits);
    let Some(copies) = copies.filter(|_| !block.body.iter().any(is_awkward)) else {
        return (block, None);
    };
    let is_whole = |inst: &Inst| match *inst {
        Inst::Lanes(start) => tables[start as usize..][..block.trips as usize - 1]
            .iter()
            .all(|mask| mask.count_ones() == lanes),
        _ => true,
    };
    let is_masked = block.body.iter().any(|inst| matches!(inst, Inst::Lanes(_)));
    let peels = is_masked && block.trips >= PEELED && block.body.iter().all(is_whole);
    let looped = if peels { block.trips - 1 } else { block.trips };
    let done = looped / copies * copies;
    let body = side_by_side(&block.body, 0..copies, lanes, peels);
    let rest = (done < block.trips).then(|| {
        CodeBlock::new(
            true,
            1,
            side_by_side(&block.body, done..block.trips, lanes, false),
        )
    });
    (
        CodeBlock {
            step: copies as u8,
            ..CodeBlock::new(true, done - copies + 1, body)
        },
        rest,
    )
}

/// A body that does each of the trips that come so many after its own. If they
/// are `whole`, it masks no lanes.
fn side_by_side(body: &[Inst], trips: std::ops::Range<u32>, lanes: u32, whole: bool) -> Vec<Inst> {
    let mut merged = Vec::new();
    // By trip: what each instruction became. A mask of all lanes becomes
    // nothing.
    let mut values: Vec<Vec<Option<Value>>> = vec![Vec::new(); trips.len()];
    for &inst in body {
        for (ahead, values) in trips.clone().zip(&mut values) {
            let new = |value: Value| values[value.0 as usize];
            values.push(match inst {
                Inst::Lanes(_) if whole => None,
                Inst::Select(mask, kept, _) | Inst::And(mask, kept) if new(mask).is_none() => {
                    new(kept)
                }
                _ => {
                    let inst = inst
                        .with_operands(|value| new(value).expect("lanes only select and narrow"));
                    merged.push(moved(inst, ahead, lanes));
                    Some(Value(merged.len() as u32 - 1))
                }
            });
        }
    }
    merged
}

/// The instruction that does the work of so many trips later.
pub fn moved(inst: Inst, trips: u32, lanes: u32) -> Inst {
    let later = |address| match address {
        Address::Fixed(_) => address,
        Address::Stream(start) => Address::Stream(start + trips * lanes),
        Address::Splat(start) => Address::Splat(start + trips),
        Address::Slice(start) => Address::Slice(start + trips),
        Address::Gather(start) => Address::Gather(start + trips * lanes),
    };
    match inst {
        Inst::Data(start) => Inst::Data(start + trips * lanes),
        Inst::Lanes(start) => Inst::Lanes(start + trips),
        Inst::Load(address) => Inst::Load(later(address)),
        Inst::Store(address, value) => Inst::Store(later(address), value),
        Inst::Add(address, value) => Inst::Add(later(address), value),
        _ => inst,
    }
}
