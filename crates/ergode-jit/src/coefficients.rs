//! Approximations, with the lowest power first.
//!
//! Each interpolates its function at the Chebyshev points of its interval,
//! which is within a small factor of the best possible fit. The linear systems
//! were solved to 60 digits with mpmath. For the rational functions the points
//! are Chebyshev's in `log(1 + x)`, so they crowd towards the pole at -1. The
//! errors given are the largest on a finer grid.

/// `ln 2` to 32 bits, so that small multiples of it are exact, and the rest.
pub const LN_2_HIGH: f64 = 0.6931471803691238;
pub const LN_2_LOW: f64 = 1.9082149292705877e-10;

/// `(exp(r) - 1 - r) / r^2` for `|r| <= ln(2) / 2`, to 2e-18.
pub const EXP: [f64; 11] = [
    0.5,
    0.1666666666666667,
    0.04166666666666667,
    0.008333333333326141,
    0.0013888888888883752,
    0.00019841269874800493,
    2.4801587325533363e-05,
    2.7557255425746435e-06,
    2.7557273661348637e-07,
    2.510520637395701e-08,
    2.0914679376583935e-09,
];

/// The same for `|r| <= ln(2) / 16`, to 6e-15.
pub const EXP_EIGHTH: [f64; 6] = [
    0.5000000000000051,
    0.16666666666666724,
    0.04166666661752646,
    0.00833333332787334,
    0.0013889587108239542,
    0.00019842045637239258,
];

/// The bits of `2^(j / 8)`.
pub const EIGHTH_POWERS: [u64; 8] = [
    0x3ff0_0000_0000_0000,
    0x3ff1_72b8_3c7d_517b,
    0x3ff3_06fe_0a31_b715,
    0x3ff4_bfda_d536_2a27,
    0x3ff6_a09e_667f_3bcd,
    0x3ff8_ace5_422a_a0db,
    0x3ffa_e89f_995a_d3ad,
    0x3ffd_5818_dcfb_a487,
];

/// `(2 atanh(s) / s - 2) / s^2` in powers of `s^2`, for `|s| <= 1 / 5`, to
/// 3e-15.
pub const LOG: [f64; 7] = [
    0.6666666666666693,
    0.3999999999934565,
    0.2857142883267973,
    0.22222183180681265,
    0.18184588603804439,
    0.15284232657100633,
    0.151136808935312,
];

pub struct Rational {
    pub numerator: [f64; 8],
    pub denominator: [f64; 8],
}

/// The rational functions hold from zero to here, and the tails from here on.
pub const GAMMA_SPLIT: f64 = 4.0;

/// `lgamma(1 + x) / (x (x - 1))`, to 4e-15 relatively.
pub const LGAMMA: Rational = Rational {
    numerator: [
        0.5772156649015313,
        1.4610423907144652,
        1.3693403949391425,
        0.5891565491907735,
        0.1174020296680354,
        0.009664120286276518,
        0.00023841723751706276,
        3.7147523206520275e-07,
    ],
    denominator: [
        1.0,
        2.9560766676831167,
        3.3590356173577898,
        1.8513627259304806,
        0.5153793583096116,
        0.06883097284885041,
        0.0037808544726366934,
        5.7791265847929e-05,
    ],
};

/// `(log(2 pi) - 1) / 2`.
pub const STIRLING: f64 = 0.4189385332046727;

/// `x (lgamma(x) - (x - 1/2) (log x - 1) - STIRLING)` in powers of `1 / x^2`,
/// to 4e-16.
pub const LGAMMA_TAIL: [f64; 8] = [
    0.08333333333333302,
    -0.00277777777714881,
    0.0007936505792475166,
    -0.0005952098662897389,
    0.0008398890452701349,
    -0.0018485657084907699,
    0.004897400222972809,
    -0.009270537961723677,
];

/// The positive root of digamma, as the sum of two doubles.
pub const DIGAMMA_ROOT: [f64; 2] = [1.4616321449683622, 9.549995429965697e-17];

/// `x digamma(x) / (x - root)`, to 3e-16 relatively.
pub const DIGAMMA: Rational = Rational {
    numerator: [
        0.6841666717870696,
        2.3588215086112077,
        2.504738316363651,
        1.1447676054361935,
        0.2448276553279161,
        0.023651492008274797,
        0.0008741310723124943,
        7.695203888704843e-06,
    ],
    denominator: [
        1.0,
        2.1863470045403264,
        1.6851248562359202,
        0.5901501165021099,
        0.09856548065721231,
        0.007397056855564607,
        0.00020511593612058848,
        1.2090337097232077e-06,
    ],
};

/// `x^2 (log x - 1 / (2 x) - digamma(x))` in powers of `1 / x^2`, to 5e-15.
pub const DIGAMMA_TAIL: [f64; 8] = [
    0.0833333333333288,
    -0.008333333324038556,
    0.003968250794862893,
    -0.004166247559344269,
    0.007547968675167764,
    -0.02005399419388151,
    0.060156789876368126,
    -0.12187734127140076,
];
