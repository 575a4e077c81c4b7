//! The instruction sets that code can be made for.

use std::fmt;

use crate::Error;

/// An instruction set. A processor that has one also has all the lesser ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    /// The 128-bit vectors that every processor of the architecture has.
    Portable,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 F, DQ and VL.
    Avx512,
}

impl Isa {
    const ALL: [Isa; 3] = [Isa::Portable, Isa::Avx2, Isa::Avx512];

    /// The number of doubles in a vector.
    pub const fn lanes(self) -> usize {
        match self {
            Isa::Portable => 2,
            Isa::Avx2 => 4,
            Isa::Avx512 => 8,
        }
    }

    /// The widest set that this processor has.
    pub fn best() -> Isa {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") {
                let wide = has!("avx512f") && has!("avx512dq") && has!("avx512vl");
                return if wide { Isa::Avx512 } else { Isa::Avx2 };
            }
        }
        Isa::Portable
    }

    /// The best set, capped by the environment variable `ERGODE_ISA` if that is
    /// set and not empty.
    pub fn from_env() -> Result<Isa, Error> {
        match std::env::var_os("ERGODE_ISA").filter(|name| !name.is_empty()) {
            Some(name) => Ok(name.to_string_lossy().parse::<Isa>()?.min(Isa::best())),
            None => Ok(Isa::best()),
        }
    }

    /// Every set that this processor has, narrowest first.
    pub fn available() -> Vec<Isa> {
        Isa::ALL
            .into_iter()
            .filter(|&isa| isa <= Isa::best())
            .collect()
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Isa::Portable => "portable",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        })
    }
}

impl std::str::FromStr for Isa {
    type Err = Error;

    fn from_str(name: &str) -> Result<Isa, Error> {
        Isa::ALL
            .into_iter()
            .find(|isa| isa.to_string() == name)
            .ok_or_else(|| Error::UnknownIsa(name.into()))
    }
}
