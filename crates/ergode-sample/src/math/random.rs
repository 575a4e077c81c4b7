//! Random streams that depend on the seed and the chain alone.

use std::hash::{BuildHasher, RandomState};

use rand::RngCore;
use serde::{Deserialize, Serialize};

/// xoshiro256++ (Blackman and Vigna 2021). Owning it keeps seeds and saved
/// chains valid when `rand` changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Random([u64; 4]);

impl Random {
    pub fn new(seed: u64, chain: usize) -> Random {
        // Counting down from the top keeps clear of the keys of the draws.
        Random([0, 1, 2, 3].map(|word| key(seed, chain, u64::MAX - word)))
    }

    /// Another stream, seeded from this one.
    pub fn branch(&mut self) -> Random {
        Random::new(self.next_u64(), 0)
    }
}

impl RngCore for Random {
    #[inline(always)]
    fn next_u64(&mut self) -> u64 {
        let [a, b, c, d] = self.0;
        self.0 = [
            a ^ b ^ d,
            a ^ b ^ c,
            a ^ c ^ (b << 17),
            (b ^ d).rotate_left(45),
        ];
        a.wrapping_add(d).rotate_left(23).wrapping_add(a)
    }

    fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand::rand_core::impls::fill_bytes_via_next(self, bytes);
    }
}

/// A hash of the seed, the chain and the draw, by SplitMix64's finaliser.
pub(crate) fn key(seed: u64, chain: usize, draw: u64) -> u64 {
    [seed, chain as u64, draw]
        .into_iter()
        .fold(0, |hash, word| {
            let hash = (hash ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
            let hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            hash ^ (hash >> 31)
        })
}

/// A seed from the system's entropy, of 31 bits so that R and JavaScript can
/// hold it.
pub(crate) fn fresh_seed() -> u64 {
    RandomState::new().hash_one(()) >> 33
}

#[test]
fn the_stream_is_xoshiro() {
    let mut random = Random([1, 2, 3, 4]);
    assert_eq!(
        [(); 4].map(|()| random.next_u64()),
        [41943041, 58720359, 3588806011781223, 3591011842654386]
    );
}
