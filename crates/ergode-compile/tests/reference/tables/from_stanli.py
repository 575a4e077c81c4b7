"""Prints from_stanli.jsonl: a small program for each part of the library, with stanli's
exact result.
"""

import itertools
import json
import random
import re
import zlib
from collections.abc import Iterator

import stanli

# Each variable that a case may name: its type, and its value when it is data.
VARIABLES = {
    "r": ("real", "0.3"),
    "q": ("real", "-0.8"),
    "p": ("real<lower=0>", "1.7"),
    "k": ("real<lower=0>", "2.4"),
    "u": ("real<lower=0, upper=1>", "0.35"),
    "l": ("real<upper=0>", "-1.2"),
    "h": ("real<lower=1>", "2.5"),
    "v": ("vector[3]", "[0.2, -1, 2]'"),
    "w": ("vector[3]", "[1, 0.4, -0.5]'"),
    "t": ("row_vector[3]", "[0.7, -2, 1]"),
    "a": ("array[3] real", "{0.1, 1.5, -1}"),
    "c": ("vector<lower=0>[3]", "[0.5, 1, 2]'"),
    "s": ("simplex[3]", "[0.2, 0.3, 0.5]'"),
    "o": ("ordered[3]", "[-1, 0.5, 2]'"),
    "O": ("array[3] ordered[2]", "{[1, 2]', [0, 0.5]', [-1, 3]'}"),
    "V": ("array[2] vector[3]", "{[1, 2, 3]', [0, -1, 0.5]'}"),
    "W": ("array[2] vector[3]", "{[0, 1, 1]', [2, -1, 0]'}"),
    "M": ("matrix[3, 3]", "[[1, 2, 0.1], [0.5, -1, 0], [0, 0.3, 1]]"),
    "N": ("matrix[3, 2]", "[[1, 2], [0.5, -1], [0, 0.3]]"),
    "S": ("cov_matrix[3]", "[[2, 0.5, 0], [0.5, 1, 0.1], [0, 0.1, 3]]"),
    "L": ("cholesky_factor_cov[3]", "[[2, 0, 0], [0.5, 1, 0], [0, 0.1, 3]]"),
    "C": ("corr_matrix[3]", "[[1, 0.5, 0], [0.5, 1, 0.1], [0, 0.1, 1]]"),
    "K": ("cholesky_factor_corr[3]", "[[1, 0, 0], [0.6, 0.8, 0], [0, 0.6, 0.8]]"),
    # Large enough to take the matrix routines, where the others are unrolled.
    "B": ("matrix[10, 10]", ""),
    "b": ("vector[10]", ""),
}

TYPES = """
vector<lower=1>[3]; vector<upper=1>[3]; matrix<lower=-1, upper=3>[2, 3]; vector<offset=1, multiplier=2>[3]
vector<lower=[0, negative_infinity(), 1]', upper=[positive_infinity(), 2, 4]'>[3]
row_vector<multiplier=[2, 3]>[2]; ordered[4]; ordered[1]; positive_ordered[4]; simplex[5]; simplex[1]
unit_vector[3]; sum_to_zero_vector[5]; sum_to_zero_matrix[3, 4]; cholesky_factor_corr[5]
cholesky_factor_corr[1]; corr_matrix[5]; cov_matrix[4]; cholesky_factor_cov[4]; cholesky_factor_cov[5, 3]
"""

# A name, the variate, then the arguments.
WITH_CDF = """
normal r q p; normal v w c; std_normal v; lognormal c r p; student_t v k r p; cauchy v r p; logistic v r p
double_exponential v r p; exponential c p; weibull c k p; beta u k p; uniform u l h
"""
WITHOUT_CDF = """
gamma c k p; inv_gamma c k p; dirichlet s c; bernoulli {0,1,1} u; bernoulli_logit {0,1,1} v
binomial {0,2,5} 5 u; binomial_logit {0,2,5} 5 v; poisson {0,2,5} c; poisson_log {0,2,5} v
neg_binomial_2 {0,2,500} c p; neg_binomial_2_log {0,2,5} v p; categorical 2 s; categorical {1,3,3} s
categorical_logit 2 v; categorical_logit {1,3} v; ordered_logistic 2 r o; ordered_logistic {1,3,4} v o
ordered_logistic {1,3,2} v O; multi_normal v w S; multi_normal V v S; multi_normal_cholesky v w L
multi_normal_cholesky V W L; lkj_corr C p; lkj_corr_cholesky K p; normal_id_glm w M r v p
bernoulli_logit_glm {0,1,1} M r v; poisson_log_glm {0,1,4} M w v; binomial_logit_glm {0,1,4} 5 M r v
neg_binomial_2_log_glm {0,1,4} M r v p; ordered_logistic_glm {1,3,4} M v o; ordered_logistic_glm 2 M v o
categorical_logit_glm {1,3,3} M v S; beta_binomial {0,2,5} 5 c p; beta_neg_binomial {0,2,5} c p k
yule_simon {1,2,5} c; neg_binomial {0,2,5} c p; discrete_range {1,2,5} 1 6; hypergeometric 2 5 4 6
beta_proportion s u p; chi_square c p; inv_chi_square c p; scaled_inv_chi_square c p k; frechet c p k
exp_mod_normal v r p k; skew_normal v r p q; skew_double_exponential v r p u; gumbel v r p; rayleigh c p
loglogistic c p k; pareto h u p; pareto_type_2 c l p k; von_mises v r p; multi_normal_prec V v S
"""
# Stan approximates the derivatives of these, so from_mpmath.py has them.
APPROXIMATE = {
    "normal_lcdf",
    "normal_lccdf",
    "std_normal_lcdf",
    "std_normal_lccdf",
    "beta_cdf",
}

TRUNCATIONS = """
u ~ cauchy(r, p) T[0, ]; u ~ logistic(r, p) T[, 2]; s ~ logistic(v, p) T[-1, 2]
s ~ cauchy(v, p) T[0, ]; u ~ cauchy(v, p) T[-k, 2]; u ~ student_t(3, r, p) T[0, ]
"""

OF_VECTORS = """
square inv inv_square exp2 expm1 sin cos tan atan sinh cosh tanh abs floor ceil trunc round inv_logit
inv_cloglog log1p_exp log_inv_logit log1m_inv_logit erfc Phi Phi_approx softmax log_softmax cumulative_sum
reverse diag_matrix to_matrix to_array_1d
"""
OF_PROBABILITIES = (
    "sqrt inv_sqrt log2 log10 log1p log1m atanh logit lgamma digamma inv_Phi"
)

SCALARS = """
log_sum_exp(r, q); log_sum_exp(M); log_sum_exp(a); log_diff_exp(r + p, r); log1m_exp(-p); log_mix(u, r, q)
lbeta(p, k); lbeta(p, 1000 * k); beta(p, k); lchoose(p + k, k)
lchoose(p + 900, k); fmax(r, q); fmin(r, q); fdim(r + 2, q); fma(r, p, u); lmultiply(r, p); p ^ r; mean(M)
sd(v); variance(a); prod(v); max(M); min(t); squared_distance(v, w)
quad_form(M, v); t * v; r * (-7 %/% 2) + p * (-7 % 3) + u * (7 %/% -2)
multi_normal_lpdf(b | b / 2, add_diag(tcrossprod(B), 1))
"""
CONTAINERS = r"""
v * t; t * M; M / S; t / S; S \ v; S \ N; inverse(M); inverse_spd(S); cholesky_decompose(S)
mdivide_left_tri_low(L, N); mdivide_right_tri_low(t, L); mdivide_right_tri_low(N', L); crossprod(N)
tcrossprod(N); multiply_lower_tri_self_transpose(M); multiply_lower_tri_self_transpose(N); quad_form(S, N)
quad_form_diag(M, v); diag_pre_multiply(v, N); diag_post_multiply(M, t); add_diag(N, r); add_diag(M, v)
diagonal(N); eigenvalues_sym(S); square(eigenvectors_sym(S))
rows_dot_product(M, S); columns_dot_product(M, S); rows_dot_self(N); columns_dot_self(v); rows_dot_self(t)
to_matrix(N, 2, 3); to_matrix(v, 1, 3, 0); to_matrix(N, 2, 3, 0); to_matrix(to_array_1d(N), 2, 3, 0)
to_row_vector(N); rep_matrix(v, 2); rep_matrix(t, 2); append_row(t, M)
append_row(t, t); append_col(v, N); append_col(v, w); append_col(r, t); append_row(v, r)
append_array(a, {1, 2}); head(v, 2); tail(t, 2); segment(a, 2, 2); row(N, 2); col(N, 2); sub_col(M, 2, 1, 2)
block(M, 2, 1, 2, 2); r * linspaced_vector(5, 1, 3); r * linspaced_vector(1, 1, 3)
r * uniform_simplex(3); gp_exp_quad_cov(a, p, k)
gp_exp_quad_cov(V, p, k); r ./ v; s .^ v
"""


def entries(text: str) -> list[str]:
    return re.split(r"; |\n", text.strip())


def weighed(container: str) -> str:
    """Adds each element with a weight of its own, so that a wrong order shows."""
    flat = f"to_vector({container})"
    return f"for (i in 1:num_elements({container})) target += sin(i) * {flat}[i];"


def named(text: str) -> list[str]:
    return [name for name in VARIABLES if re.search(rf"\b{name}\b", text)]


def program(statements: str, data: tuple[str, ...] = ()) -> str:
    """Declares the variables that the statements name, as parameters unless they are
    among `data`.
    """
    known = " ".join(
        f"{VARIABLES[name][0]} {name} = {VARIABLES[name][1]};" for name in data
    )
    free = " ".join(
        f"{VARIABLES[name][0]} {name};"
        for name in named(statements)
        if name not in data
    )
    head = f"transformed data {{ {known} }} " if data else ""
    return f"{head}parameters {{ {free or 'real unused;'} }} model {{ {statements} }}"


def distribution(entry: str, has_cdf: bool) -> Iterator[str]:
    name, variate, *rest = entry.split()
    arguments, variables = ", ".join(rest), named(entry)
    # What `~` drops depends on which arguments are data: try none, all, and all but
    # each one.
    for count in sorted({0, max(len(variables) - 1, 0), len(variables)}):
        for data in itertools.combinations(variables, count):
            # stanli keeps the LKJ density of data alone, which Stan's C++ drops.
            if not (name.startswith("lkj") and count == len(variables)):
                yield program(f"{variate} ~ {name}({arguments});", data)
    suffixes = ["lpdf" if variate in VARIABLES else "lpmf"] + [
        "cdf",
        "lcdf",
        "lccdf",
    ] * has_cdf
    for function in (f"{name}_{suffix}" for suffix in suffixes):
        if function not in APPROXIMATE:
            yield program(f"target += {function}({variate} | {arguments});")


def programs() -> Iterator[str]:
    for declared in entries(TYPES):
        yield f"parameters {{ {declared} x; real unused; }} model {{ {weighed('x')} }}"
        if "<" not in declared:
            both = weighed("x[1] + 2 * x[2]")
            yield f"parameters {{ array[2] {declared} x; real unused; }} model {{ {both} }}"
    for text, has_cdf in [(WITH_CDF, True), (WITHOUT_CDF, False)]:
        for entry in entries(text):
            yield from distribution(entry, has_cdf)
    yield from (program(f"{statement};") for statement in entries(TRUNCATIONS))
    yield from (
        program(weighed(f"{function}(3 * v)")) for function in OF_VECTORS.split()
    )
    yield from (
        program(weighed(f"{function}(s)")) for function in OF_PROBABILITIES.split()
    )
    yield from (program(f"target += {scalar};") for scalar in entries(SCALARS))
    yield from (program(weighed(container)) for container in entries(CONTAINERS))


def main() -> None:
    for source in programs():
        model = stanli.Model(stan_code=source)
        # Seeded by the program, so that a new case changes no other.
        rng = random.Random(zlib.crc32(source.encode()))
        point = [round(rng.uniform(-1, 1), 3) for _ in range(model.n_unconstrained)]
        value, gradient = model.log_prob_grad(point)
        print(
            json.dumps(
                {
                    "program": source,
                    "point": point,
                    "log_density": value,
                    "gradient": gradient.tolist(),
                }
            )
        )


if __name__ == "__main__":
    main()
