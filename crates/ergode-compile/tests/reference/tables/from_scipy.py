"""Prints from_scipy.jsonl: for each random expression, SciPy's cdf at a few cuts."""

import json

import numpy as np
from scipy import stats
from scipy.special import expit

DRAWS = {
    "std_normal_rng()": stats.norm(),
    "normal_rng(1, 2)": stats.norm(1, 2),
    "lognormal_rng(0.3, 0.5)": stats.lognorm(0.5, scale=np.exp(0.3)),
    "student_t_rng(3, 1, 2)": stats.t(3, 1, 2),
    "cauchy_rng(1, 2)": stats.cauchy(1, 2),
    "logistic_rng(1, 2)": stats.logistic(1, 2),
    "double_exponential_rng(1, 2)": stats.laplace(1, 2),
    "gamma_rng(0.5, 2)": stats.gamma(0.5, scale=0.5),
    "gamma_rng(7, 2)": stats.gamma(7, scale=0.5),
    "inv_gamma_rng(3, 2)": stats.invgamma(3, scale=2),
    "exponential_rng(2)": stats.expon(scale=0.5),
    "weibull_rng(2, 3)": stats.weibull_min(2, scale=3),
    "beta_rng(0.3, 2)": stats.beta(0.3, 2),
    "uniform_rng(1, 3)": stats.uniform(1, 2),
    "bernoulli_rng(0.3)": stats.bernoulli(0.3),
    "bernoulli_logit_rng(1)": stats.bernoulli(expit(1)),
    "bernoulli_logit_glm_rng([[1, 2], [3, -1]], [0, 0.5]', [0.2, 2]')[2]": stats.bernoulli(
        expit(-0.9)
    ),
    "binomial_rng(9, 0.3)": stats.binom(9, 0.3),
    "binomial_rng(5000, 0.8)": stats.binom(5000, 0.8),
    "poisson_rng(4)": stats.poisson(4),
    "poisson_rng(900)": stats.poisson(900),
    "poisson_log_rng(1)": stats.poisson(np.e),
    "neg_binomial_2_rng(3, 2)": stats.nbinom(2, 0.4),
    "neg_binomial_2_log_rng(log(3), 2)": stats.nbinom(2, 0.4),
    "beta_proportion_rng(0.2, 5)": stats.beta(1, 4),
    "chi_square_rng(3)": stats.chi2(3),
    "inv_chi_square_rng(3)": stats.invgamma(1.5, scale=0.5),
    "scaled_inv_chi_square_rng(3, 2)": stats.invgamma(1.5, scale=6),
    "exp_mod_normal_rng(1, 2, 0.4)": stats.exponnorm(1.25, 1, 2),
    "skew_normal_rng(1, 2, -3)": stats.skewnorm(-3, 1, 2),
    "skew_double_exponential_rng(1, 2, 0.2)": stats.laplace_asymmetric(0.5, 1, 2.5),
    "frechet_rng(2, 3)": stats.invweibull(2, scale=3),
    "gumbel_rng(1, 2)": stats.gumbel_r(1, 2),
    "loglogistic_rng(2, 3)": stats.fisk(3, scale=2),
    "pareto_rng(2, 3)": stats.pareto(3, scale=2),
    "pareto_type_2_rng(1, 2, 3)": stats.lomax(3, 1, 2),
    "rayleigh_rng(2)": stats.rayleigh(scale=2),
    "von_mises_rng(-1, 2) + 1 - 2 * pi()": stats.vonmises(2),
    "von_mises_rng(0, 0)": stats.uniform(-np.pi, 2 * np.pi),
    "von_mises_rng(0, 1e40)": stats.norm(0, 1e-20),
    "neg_binomial_rng(2, 0.25)": stats.nbinom(2, 0.2),
    "beta_binomial_rng(9, 2, 0.5)": stats.betabinom(9, 2, 0.5),
    "beta_neg_binomial_rng(3, 5, 2)": stats.betanbinom(3, 5, 2),
    "yule_simon_rng(2.5)": stats.yulesimon(2.5),
    "discrete_range_rng(-2, 4)": stats.randint(-2, 5),
    "hypergeometric_rng(12, 15, 8)": stats.hypergeom(23, 15, 12),
    # Each of these has the probabilities of 1 + binomial(2, 0.3).
    "categorical_rng([0.49, 0.42, 0.09]')": stats.binom(2, 0.3, 1),
    "categorical_logit_rng(log([49, 42, 9]'))": stats.binom(2, 0.3, 1),
    "ordered_logistic_rng(1, 1 + logit([0.49, 0.91]'))": stats.binom(2, 0.3, 1),
    "ordered_probit_rng(1, 1 + inv_Phi([0.49, 0.91]'))": stats.binom(2, 0.3, 1),
    # Margins and sums of multivariate draws.
    "dirichlet_rng([1, 2, 0.5]')[2]": stats.beta(2, 1.5),
    "multi_normal_rng([1, 2]', [[1, 0.5], [0.5, 4]])[2]": stats.norm(2, 2),
    "sum(multi_normal_rng([1, 2]', [[1, 0.5], [0.5, 4]]))": stats.norm(3, np.sqrt(6)),
    "sum(multi_normal_cholesky_rng([1, 2]', [[1, 0], [2, 4]]))": stats.norm(3, 5),
    "lkj_corr_rng(4, 1.5)[1, 2]": stats.beta(2.5, 2.5, -1, 2),
    "lkj_corr_rng(4, 1.5)[3, 4]": stats.beta(2.5, 2.5, -1, 2),
    "tcrossprod(lkj_corr_cholesky_rng(4, 1.5))[4, 2]": stats.beta(2.5, 2.5, -1, 2),
    "multinomial_rng([0.2, 0.3, 0, 0.5]', 20)[2]": stats.binom(20, 0.3),
    "multinomial_logit_rng(log([2, 3, 5]'), 20)[1]": stats.binom(20, 0.2),
    "dirichlet_multinomial_rng([1, 2, 0.5]', 9)[2]": stats.betabinom(9, 2, 1.5),
    "sum(multi_student_t_rng(3, [1, 2]', [[1, 0.5], [0.5, 4]]))": stats.t(
        3, 3, np.sqrt(6)
    ),
    "sum(multi_student_t_cholesky_rng(3, [1, 2]', [[1, 0], [2, 4]]))": stats.t(3, 3, 5),
    "sum(wishart_rng(3.5, [[1, 0.5], [0.5, 4]]))": stats.chi2(3.5, scale=6),
    "sum(tcrossprod(wishart_cholesky_rng(3.5, [[1, 0], [2, 4]])))": stats.chi2(
        3.5, scale=25
    ),
    "sum(inv_wishart_rng(3.5, [[1, 0.5], [0.5, 4]]))": stats.invgamma(1.25, scale=3),
    "square(inv_wishart_cholesky_rng(3.5, [[2, 0], [2, 4]])[1, 1])": stats.invgamma(
        1.25, scale=2
    ),
    # These hold only if separate calls, and the elements of one call, are independent.
    "std_normal_rng() + std_normal_rng()": stats.norm(0, np.sqrt(2)),
    "sum(normal_rng(zeros_vector(25), 1))": stats.norm(0, 5),
    "sum(bernoulli_rng(rep_vector(0.3, 20)))": stats.binom(20, 0.3),
}

for draw, distribution in DRAWS.items():
    cuts = np.unique(
        distribution.ppf([0.005, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.995])
    )
    cuts = cuts[distribution.cdf(cuts) < 1]
    print(
        json.dumps(
            {
                "draw": draw,
                "cuts": cuts.tolist(),
                "probabilities": distribution.cdf(cuts).tolist(),
            }
        )
    )
