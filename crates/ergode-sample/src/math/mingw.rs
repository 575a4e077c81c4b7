//! Elementary functions in place of MinGW's, which R for Windows is built with.
//!
//! MinGW computes these in x87 registers, whose precision it raises on a program's
//! first thread alone. A result would depend on which thread had come to it. The
//! linker takes these definitions before it reaches MinGW's library.

#![allow(unsafe_code)]

macro_rules! replace {
    ($($name:ident($($argument:ident),+)),+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: f64),+) -> f64 {
            libm::$name($($argument),+)
        }
    )+};
}

replace!(exp(x), expm1(x), log(x), log1p(x), pow(x, y));
