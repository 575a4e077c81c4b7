"""Prints algebra.jsonl, or solvers.jsonl if given `solvers`: containers and solvers, by
mpmath.

A case is a Stan expression in the variables below, and the same thing from its
definition. The log density is a weighted sum of the result, and the gradient is by
central differences.
"""

# A case calls its definition at once, so the definition may read a loop's variable.
# ruff: noqa: B023

import inspect
import itertools
import json
import sys

from mpmath import mp

mp.dps = 50

# Each variable's type and its value, with a matrix as a list of rows.
VARIABLES = {
    "x": ("real", 0.7),
    "y": ("real", 1.3),
    "z": ("real", 2.1),
    "v": ("vector[3]", [0.4, -1.2, 0.9]),
    "w": ("vector[3]", [1.5, 0.6, 2.2]),
    "A": ("matrix[3, 3]", [[0.3, -1.1, 0.8], [1.4, 0.2, -0.5], [-0.6, 0.9, 1.7]]),
    "B": ("matrix[3, 2]", [[-0.7, 1.2], [0.5, 0.1], [1.6, -0.9]]),
    "D": ("matrix[2, 2]", [[1.1, -0.4], [0.6, 0.3]]),
    "E": (
        "matrix[5, 5]",
        [
            [(7 * i + 3 * j * j + i * j) % 11 / 4 - 1.25 for j in range(5)]
            for i in range(5)
        ],
    ),
}


def entries(value):
    """Column by column, as Stan has them."""
    if isinstance(value, mp.matrix):
        return [value[i, j] for j in range(value.cols) for i in range(value.rows)]
    return list(value) if isinstance(value, (list, tuple)) else [value]


def case(expression, definition, functions=""):
    names = list(inspect.signature(definition).parameters)
    values = [
        mp.matrix(v) if isinstance(v, list) else mp.mpf(v)
        for v in (VARIABLES[n][1] for n in names)
    ]
    point = [entry for value in values for entry in entries(value)]

    def result(point):
        rest = iter(point)

        def columns(like):
            return mp.matrix(
                [[next(rest) for _ in range(like.rows)] for _ in range(like.cols)]
            ).T

        return definition(
            *(columns(v) if isinstance(v, mp.matrix) else next(rest) for v in values)
        )

    def density(moved=None, step=0):
        found = entries(
            result([p + (step if i == moved else 0) for i, p in enumerate(point)])
        )
        return sum(mp.sin(i + 1) * entry for i, entry in enumerate(found))

    step, count = mp.mpf(10) ** -12, len(entries(result(point)))
    gradient = [
        float((density(i, step) - density(i, -step)) / (2 * step))
        for i in range(len(point))
    ]
    total = f"sin(1) * {expression}"
    if count > 1:
        total = (
            f"sin(linspaced_row_vector({count}, 1, {count})) * to_vector({expression})"
        )
    declared = " ".join(f"{VARIABLES[name][0]} {name};" for name in names)
    program = f"parameters {{ {declared} }} model {{ target += {total}; }}"
    program = f"functions {{ {functions} }} {program}" if functions else program
    numbers = {
        "point": [float(p) for p in point],
        "log_density": float(density()),
        "gradient": gradient,
    }
    print(json.dumps({"program": program, **numbers}))


def trace(M):
    return sum(M[i, i] for i in range(M.rows))


def orthonormal(M):
    """Gram and Schmidt's Q, for as many columns as M has rows at most."""
    Q = M[:, : min(M.rows, M.cols)]
    for j in range(Q.cols):
        for i in range(j):
            Q[:, j] -= Q[:, i] * mp.fdot(Q[:, i], Q[:, j])
        Q[:, j] /= mp.norm(Q[:, j])
    return Q


def completed(M):
    """The full Q of a 3 by 2 matrix, whose last column comes from Householder's
    reflections.
    """
    full, _ = mp.qr(M)
    return entries(orthonormal(M)) + entries(full[:, 2])


def kernel(of_distance, points, others, scales):
    def distance(a, b):
        return mp.norm(
            [(p - q) / scale for p, q, scale in zip(a, b, scales, strict=False)]
        )

    return mp.matrix([[of_distance(distance(a, b)) for b in others] for a in points])


def softmax(values):
    return [mp.exp(value) / sum(mp.exp(other) for other in values) for value in values]


def all_paths(log_omega, Gamma, rho):
    def weight(path):
        moves = mp.fprod(Gamma[a][b] for a, b in itertools.pairwise(path))
        return (
            rho[path[0]]
            * moves
            * mp.exp(sum(log_omega[state, t] for t, state in enumerate(path)))
        )

    return mp.log(
        sum(map(weight, itertools.product(range(len(rho)), repeat=log_omega.cols)))
    )


def containers():
    case("sort_asc(v)", lambda v: sorted(v))
    case("sort_desc(to_array_1d(A))", lambda A: sorted(entries(A), reverse=True))
    case("w[sort_indices_desc(v)]", lambda v, w: [w[2], w[0], w[1]])
    case(
        "to_vector(E)[sort_indices_asc(to_vector(E) + linspaced_vector(25, 0, 0.01))]",
        lambda E: [
            entries(E)[i]
            for i in sorted(range(25), key=lambda i: entries(E)[i] + i / 2400)
        ],
    )
    case("rank(v, 3) * x", lambda v, x: 2 * x)
    case("quad_form_sym(A + A', v)", lambda A, v: v.T * (A + A.T) * v)
    case("quad_form_sym(A + A', B)", lambda A, B: B.T * (A + A.T) * B)
    case("trace_dot(A[:2], B)", lambda A, B: trace(A[:2, :] * B))
    case("trace_quad_form(A, v)", lambda A, v: v.T * A * v)
    case("trace_quad_form(A, B)", lambda A, B: trace(B.T * A * B))
    case("trace_gen_quad_form(D, A, B)", lambda D, A, B: trace(D * B.T * A * B))
    case("mdivide_left_spd(A * A', v)", lambda A, v: (A * A.T) ** -1 * v)
    case("mdivide_left_spd(A * A', B)", lambda A, B: (A * A.T) ** -1 * B)
    case("mdivide_right_spd(v', A * A')", lambda A, v: v.T * (A * A.T) ** -1)
    case("mdivide_right_spd(B', A * A')", lambda A, B: B.T * (A * A.T) ** -1)
    case("determinant(A)", lambda A: mp.det(A))
    case("determinant(E)", lambda E: mp.det(E))
    case("determinant([[x]])", lambda x: x)
    case("log_determinant(-A)", lambda A: mp.log(abs(mp.det(A))))
    for power in 1, 2, 7:
        case(f"matrix_power(D, {power})", lambda D: D**power)
    case("matrix_exp([[x]])", lambda x: mp.exp(x))
    case("matrix_exp(0.1 * D)", lambda D: mp.expm(0.1 * D))
    case("matrix_exp(E[:4, :4])", lambda E: mp.expm(E[:4, :4]))
    case("matrix_exp(5 * E)", lambda E: mp.expm(5 * E))
    case("matrix_exp_multiply(A, B)", lambda A, B: mp.expm(A) * B)
    case("scale_matrix_exp_multiply(z, A, B)", lambda z, A, B: mp.expm(z * A) * B)
    case("qr_thin_Q(B)", lambda B: orthonormal(B))
    case("qr_thin_R(E[:, :3])", lambda E: orthonormal(E[:, :3]).T * E[:, :3])
    case("qr_thin_R([[-x]])", lambda x: x)
    case("qr_Q(A)", lambda A: orthonormal(A))
    case("qr_Q(B)", lambda B: completed(B))
    case("qr_Q(B')", lambda B: orthonormal(B.T))
    case("qr_R(B')", lambda B: orthonormal(B.T).T * B.T)
    case("qr_R(B)", lambda B: mp.matrix((orthonormal(B).T * B).tolist() + [[0, 0]]))
    case("qr(B).1 * qr(B).2 + qr_thin(B).1 * qr_thin(B).2", lambda B: 2 * B)
    spectral = "eigendecompose_sym(A + A')"
    case(
        f"diag_post_multiply({spectral}.1, exp({spectral}.2)) * {spectral}.1'",
        lambda A: mp.expm(A + A.T),
    )
    case("singular_values(B)", lambda B: mp.svd_r(B, compute_uv=False))
    case("singular_values(E[:3])", lambda E: mp.svd_r(E[:3, :], compute_uv=False))
    case("svd_U(B) * svd_V(B)'", lambda B: B * mp.sqrtm(B.T * B) ** -1)
    case("square(svd(B').3)", lambda B: mp.svd_r(B)[0].apply(lambda entry: entry**2))
    case("generalized_inverse(A)", lambda A: A**-1)
    case("generalized_inverse(x * identity_matrix(2))", lambda x: mp.eye(2) / x)
    case("generalized_inverse(B')", lambda B: B * (B.T * B) ** -1)
    case(
        "generalized_inverse(v * w')",
        lambda v, w: w * v.T / (mp.norm(v) * mp.norm(w)) ** 2,
    )

    sparse = "4, 3, append_row(w, x), {3, 1, 2, 1}, {1, 3, 3, 4, 5}"

    def dense(w, x):
        return mp.matrix([[w[1], 0, w[0]], [0, 0, 0], [0, w[2], 0], [x, 0, 0]])

    case(f"csr_matrix_times_vector({sparse}, v)", lambda w, x, v: dense(w, x) * v)
    case(f"csr_to_dense_matrix({sparse})", lambda w, x: dense(w, x))

    transitions = "[softmax(A[1]')', softmax(A[2]')', softmax(A[3]')']"
    for times in 1, 4:
        case(
            f"hmm_marginal(E[:3, :{times}] - 900, {transitions}, softmax(v))",
            lambda E, A, v: all_paths(
                E[:3, :times] - 900, [softmax(row) for row in A.tolist()], softmax(v)
            ),
        )
    chains = "[softmax(E[1]')', softmax(E[2]')', softmax(E[3]')', softmax(E[4]')', softmax(E[5]')']"
    case(
        f"hmm_marginal(x * E[:, :3], {chains}, uniform_simplex(5))",
        lambda E, x: all_paths(
            x * E[:, :3], [softmax(row) for row in E.tolist()], [mp.mpf(1) / 5] * 5
        ),
    )

    root3, root5 = mp.sqrt(3), mp.sqrt(5)
    line, plane, other = "to_array_1d(v)", "{B[1]', B[2]', B[3]'}", "{D[1]', D[2]'}"
    for name, shape in {
        "exponential": lambda r: mp.exp(-r),
        "matern32": lambda r: (1 + root3 * r) * mp.exp(-root3 * r),
        "matern52": lambda r: (1 + root5 * r + 5 * r * r / 3) * mp.exp(-root5 * r),
    }.items():

        def cov(x, P, Q, scales):
            return x * x * kernel(shape, P.tolist(), Q.tolist(), scales)

        case(f"gp_{name}_cov({line}, x, y)", lambda v, x, y: cov(x, v, v, [y]))
        case(
            f"gp_{name}_cov({plane}, {other}, x, y)",
            lambda B, D, x, y: cov(x, B, D, [y, y]),
        )
        case(
            f"gp_{name}_cov({plane}, x, {{y, z}})",
            lambda B, x, y, z: cov(x, B, B, [y, z]),
        )

    def periodic(x, y, z, P, Q):
        return kernel(
            lambda r: x * x * mp.exp(-2 * (mp.sin(mp.pi * r) / y) ** 2),
            P.tolist(),
            Q.tolist(),
            [z, z],
        )

    case(
        f"gp_periodic_cov({line}, x, y, z)", lambda v, x, y, z: periodic(x, y, z, v, v)
    )
    case(
        f"gp_periodic_cov({plane}, {other}, x, y, z)",
        lambda B, D, x, y, z: periodic(x, y, z, B, D),
    )
    case(f"gp_dot_prod_cov({line}, x)", lambda v, x: v * v.T + x * x)
    case(f"gp_dot_prod_cov({plane}, {other}, x)", lambda B, D, x: B * D.T + x * x)

    part = (
        "real part_lpdf(array[] real s, int a, int b, real mu, real sigma) "
        "{ return normal_lupdf(s | mu, sigma) + 10 * a + b; }"
    )

    def squares(x):
        return 12 - ((1 - x) ** 2 + (2.5 - x) ** 2) / 8

    constant = 2 * mp.log(2 * mp.sqrt(2 * mp.pi))
    case("reduce_sum(part_lupdf, {1, 2.5}, 1, x, 2)", lambda x: squares(x), part)
    case(
        "reduce_sum_static(part_lpdf, {1, 2.5}, 9, x, 2)",
        lambda x: squares(x) - constant,
        part,
    )
    case(
        "reduce_sum(part_lupdf, {x, y}, 1, 0, 1)",
        lambda x, y: 12 - (x * x + y * y) / 2,
        part,
    )
    case("(x + reduce_sum(part_lpdf, zeros_array(0), 1, x, 2))", lambda x: x, part)
    job = "vector job(vector a, vector b, data array[] real r, array[] int n) "
    job += "{ return (a .* b)[:n[1]] + r[1]; }"
    jobs = "map_rect(job, v, {w, v, v}, {{1}, {2}, {3}}, {{2}, {0}, {1}})"
    case(jobs, lambda v, w: [v[0] * w[0] + 1, v[1] * w[1] + 1, v[0] ** 2 + 3], job)


def solvers():
    def ode(body):
        return f"vector f(real t, vector s, matrix M) {{ {body} }}"

    def flow(A, v, x, y):
        return mp.expm((y - x) * A) * v

    tight = "1e-11, 1e-11, 100000"
    linear = ode("return M * s;")
    for method in "rk45", "ckrk", "adams", "bdf":
        case(f"ode_{method}_tol(f, v, x, {{1, y}}, {tight}, A)[2]", flow, linear)
    each = "rep_vector(1e-11, 3)"
    for solver in 1, 2:
        controls = f"1e-11, {each}, 1e-11, {each}, 1e-11, 1e-11, 100000, 150, 1, {solver}, {solver}"
        case(f"ode_adjoint_tol_ctl(f, v, x, {{y}}, {controls}, A)[1]", flow, linear)
    # These have no formula.
    halving = "real n = 1; while (n < 4 + dot_self(s)) n *= 2; return n * M * s / n;"
    case(f"ode_rk45_tol(f, v, x, {{y}}, {tight}, A)[1]", flow, ode(halving))
    case(
        f"ode_bdf_tol(f, v, x, {{y}}, {tight}, inverse(A))[1]",
        flow,
        ode("return M \\ s;"),
    )

    # The second state is tied to the first by a constraint that the arguments change.
    tied = (
        "vector f(real t, vector s, vector r, real a, real b) "
        "{ return [b * r[1] + s[2], s[2] - a * square(s[1])]'; }"
    )

    def decay(x, y, z):
        return [1 / (1 / x + 2 * y / z), y / (1 / x + 2 * y / z) ** 2]

    start = "[x, y * x * x]', [-y * x * x / z, 0]'"
    case(f"dae(f, {start}, 0, {{0.5, 2, 3}}, y, z)[2]", decay, tied)
    case(f"dae_tol(f, {start}, 5, {{7}}, {tight}, y, z)[1]", decay, tied)
    mass = "vector f(real t, vector s, vector r, matrix M) { return M * r - s; }"
    case("dae(f, v, A \\ v, 0, {1}, A)[1]", lambda A, v: mp.expm(A**-1) * v, mass)

    cubic = "vector f(vector s, matrix M, vector b) { return M * pow(s, 3) - b; }"

    def roots(A, v):
        return [mp.sign(cube) * mp.cbrt(abs(cube)) for cube in A**-1 * v]

    case("solve_newton(f, [-1, -1, 1]', A, v)", roots, cubic)
    case("solve_powell_tol(f, [30, 2, -9]', 1e-10, 1e-8, 500, A, v)", roots, cubic)
    # Newton's steps alone would diverge from here.
    flat = "vector f(vector s, real a) { return atan(s - a); }"
    case("solve_newton_tol(f, [20 * y]', 1e-3, 1e-6, 100, x)[1]", lambda x, y: x, flat)
    old = (
        "vector f(vector s, vector p, array[] real r, array[] int n) "
        "{ return [s[1] * exp(s[1]) - p[1], n[1] * s[2] - r[1] * s[1] * p[2]]'; }"
    )

    def lambert(x, y):
        return [mp.lambertw(x), mp.lambertw(x) * y * 0.75]

    case("algebra_solver(f, [0, 0]', [x, y]', {1.5}, {2})", lambert, old)
    case(
        "algebra_solver_newton(f, [3, 3]', [x, y]', {1.5}, {2}, 1e-3, 1e-8, 50.0)",
        lambert,
        old,
    )

    def integral(body, low, high, definition, arguments="{x, y}, {0.5}"):
        f = f"real f(real u, real uc, array[] real p, array[] real r, array[] int n) {{ return {body}; }}"
        case(f"integrate_1d(f, {low}, {high}, {arguments}, {{2}})", definition, f)

    below, above = "negative_infinity()", "positive_infinity()"
    bell = "exp(normal_lpdf(u | p[1], p[2]))"
    integral(bell, "-z", "y", lambda x, y, z: mp.ncdf(y, x, y) - mp.ncdf(-z, x, y))
    integral(bell, below, "z", lambda x, y, z: mp.ncdf(z, x, y))
    integral(bell, below, "-z", lambda x, y, z: mp.ncdf(-z, x, y))
    integral(bell, "-z", above, lambda x, y, z: 1 - mp.ncdf(-z, x, y))
    integral(bell, "z", "z", lambda x, y, z: 0)
    integral(
        f"exp(n[1] * u) * {bell}", below, above, lambda x, y: mp.exp(2 * x + 2 * y * y)
    )
    integral("u^(p[1] - 1) * exp(-p[2] * u)", 0, above, lambda x, y: mp.gamma(x) / y**x)
    integral("p[2] / (p[1] + u * u)", below, above, lambda x, y: mp.pi * y / mp.sqrt(x))
    integral(
        "u^(p[1] - 1) * (u > r[1] ? uc : 1 - u)^(p[2] - 2)",
        0,
        1,
        lambda x, y: mp.beta(x, y - 1),
    )
    integral(
        "determinant([[u, p[1]], [p[2], u]])", 0, 1, lambda x, y: mp.mpf(1) / 3 - x * y
    )
    plain = "real f(real u, real uc, vector b) { return exp(b[1] * u); }"

    def grown(v, x):
        return mp.expm1(v[0] * x) / v[0]

    case("integrate_1d_double_exponential(f, 0, x, v)", grown, plain)
    case("integrate_1d_gauss_kronrod_tol(f, 0, x, 1e-9, 0, 10, v)", grown, plain)
    nested = f"{plain} vector g(vector s, real a) "
    nested += "{ return [integrate_1d_double_exponential(f, 0, s[1], [a]') - 1]'; }"
    case("solve_newton(g, [1]', x)[1]", lambda x: mp.log1p(x) / x, nested)
    # Calls in a long loop share their code.
    shared = (
        "real f(real u, real uc, real c, real a) { return exp(-(c + a) * u); } "
        "real total(real a) { real sum = 0; "
        f"for (i in 1:20) sum += integrate_1d_double_exponential(f, 0, {above}, i / 4.0, a); return sum; }}"
    )
    case(
        "total(x)", lambda x: sum(1 / (x + mp.mpf(i) / 4) for i in range(1, 21)), shared
    )


solvers() if sys.argv[1:] == ["solvers"] else containers()
