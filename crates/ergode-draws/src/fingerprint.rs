//! Hashes that tell whether something has changed by accident. Fits store them,
//! so they must stay as they are.

const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

/// It is one to one, so a change in a single word always shows.
fn step(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(ODD).rotate_left(29)
}

pub fn fingerprint(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(ODD, step)
}

/// Of a column's draws in each chain. Its four parts are worked out side by
/// side.
pub(crate) fn fingerprint_column(chains: &[&[f64]]) -> [u64; 4] {
    let mut parts = [ODD; 4];
    let mut add = |draws: &[f64]| {
        for (part, draw) in parts.iter_mut().zip(draws) {
            *part = step(*part, draw.to_bits());
        }
    };
    for (fours, rest) in chains.iter().map(|chain| chain.as_chunks::<4>()) {
        for four in fours.iter() {
            add(four);
        }
        add(rest);
    }
    parts
}

pub fn fingerprint_bytes(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    fingerprint(
        words
            .chain(rest.iter().map(|&byte| byte.into()))
            .chain([bytes.len() as u64]),
    )
}
