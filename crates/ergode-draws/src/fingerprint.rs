//! Hashes that tell whether something has changed by accident. Fits store them, so they must stay as they are.

/// Each step is one to one, so a change in a single word always shows.
pub fn fingerprint(words: impl IntoIterator<Item = u64>) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    words.into_iter().fold(ODD, |hash, word| (hash ^ word).wrapping_mul(ODD).rotate_left(29))
}

pub fn fingerprint_bytes(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    fingerprint(words.chain(rest.iter().map(|&byte| byte.into())).chain([bytes.len() as u64]))
}
