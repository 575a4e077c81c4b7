//! What random programs are made of. In a pattern `$` is a real, `#` a vector
//! of length N, `@` a real of row `n`, and `V` the variable that it defines.

pub const FUNCTIONS: &str = "functions {
  real clip(real v, real limit) {
    if (v > limit) return limit + log(v - limit + 1);
    if (v < -40) reject(\"far out\");
    return v;
  }
  real halve(real v) { return !(abs(v) > 0.4 && abs(v) < 99) ? v : 0.1 + halve(v / 2); }
  int first_above(vector v, real limit) {
    for (i in 1:size(v)) if (v[i] > limit + 0.013) return i;
    return 1;
  }
}";

/// A pattern with one of these is a fault if a size is 0.
pub const NEED_ELEMENTS: &[&str] = &[
    "[1]",
    "u[J]",
    ")[N]",
    "/ N",
    "N - 1",
    "[2:N]",
    "mean(",
    "max(z",
    "u[1 +",
    "categorical_rng",
    "tail(b",
];
/// With one of these it takes time in proportion to N squared, or to N times
/// another size.
pub const SLOW_IN_ROWS: &[&str] = &[
    "[1:n",
    "first_above",
    "while",
    "break",
    "halve",
    "(k in 1:K)",
    "softmax(w",
    "softmax(head",
    "A * w",
];
/// With one of these it has a square matrix of size J.
pub const SQUARE: &[&str] = &["J, J", "A"];

pub const REALS: &[&str] = &[
    "($ + $)",
    "($ + $)",
    "($ - $)",
    "($ * $)",
    "(0.5 * $)",
    "($ / (1 + square($)))",
    "exp(tanh($))",
    "log1p_exp($)",
    "inv_logit($)",
    "log_sum_exp($, $)",
    "sqrt(1 + square($))",
    "lgamma(s + inv_logit($))",
    "(s ^ tanh($))",
    "clip($, 0.31)",
    "($ > 0.123 ? $ : $)",
    "(a > 0.01 ? log(a) : $)",
    "sin($)",
    "halve($)",
    "log(s + square($))",
    "fmax($, 0.217)",
];

pub const IN_ROWS: &[&str] = &[
    "(X[n] * b)",
    "u[g[n]]",
    "flag[n]",
    "(flag[n] ? a : x[n])",
    "mean(z[1:n])",
    "z[shuffle[n]]",
];

pub const REDUCTIONS: &[&str] = &[
    "mean(#)",
    "(dot_product(#, #) / (N + 1))",
    "(sum(#) / (N + 1))",
    "log_sum_exp(append_row(#, 0))",
    "(#)[N]",
    "prod(inv_logit(#))",
    "max(z)",
    "(dot_self(b) / (K + 1))",
];

pub const CONSTANTS: &[&str] = &["0.7", "b[1]", "u[J]", "(-1.25)"];

pub const VECTORS: &[&str] = &[
    "(# + #)",
    "(# + $)",
    "($ * #)",
    "(# .* #)",
    "(# - #)",
    "(X * b)",
    "(a + X * b)",
    "(X * append_row(0.5, tanh(tail(b, K - 1))))",
    "(X[shuffle] * reverse(b))",
    "(b' * X')'",
    "((X * tanh($) + X[shuffle]) * b)",
    "(W * (b ./ unit))",
    "tanh(#)",
    "exp(-square(#))",
    "softmax(#)",
    "reverse(#)",
    "(#)[shuffle]",
    "(cumulative_sum(#) / (N + 1))",
    "append_row($, head(#, N - 1))",
    "append_row(head(#, N %/% 3), tail(#, N - N %/% 3))",
    "rep_vector($, N)",
    "(s * u + a)[g]",
    "exp(u)[g]",
    "(X * (X' * #) / (N + 1))",
    "(cholesky_decompose(add_diag(rep_matrix(s, J, J), 1)) * u)[g]",
    "((identity_matrix(J) - tanh($) * A) * u)[g]",
    "((A * s + A' * a - 0.1) * tanh(u))[g]",
];

pub const REAL_DEFINITIONS: &[&str] = &[
    "real V = $;",
    "real V = 0; for (n in 1:N) V += @ / (N + 1);",
    "real V = $; for (n in 1:N) V = tanh(V * @ + @);",
    "real V = $; if ($ > 0.21) V = V * $; else if ($ < -0.3) { real t = $; V += t; }",
    "real V = $; if (V < -3) reject(\"too small\");",
    "real V = $; { int k = 0; while (abs(V) > 0.3 && k < 60) { V *= 0.5; k += 1; } V += k * a; }",
    "real V = 0; for (n in 1:N) { if (@ > 0.5) break; V += @; if (@ > 0.1) continue; V *= 0.9; }",
    "real V; { int n = 1; while (n < N - 1 && @ < 0.6) n += 1; V = @; }",
    "real V = mean(head(#, 1 + (N > 1 && $ > 0.2)));",
];

pub const VECTOR_DEFINITIONS: &[&str] = &[
    "vector[N] V = #;",
    "vector[N] V = #;",
    "vector[N] V; for (n in 1:N) V[n] = @;",
    "vector[N] V; for (n in 1:N) { if (flag[n]) V[n] = @; else V[n] = @; }",
    "vector[N] V; for (n in 1:N) V[n] = count[n] == 0 ? 0.3 : count[n] == 1 ? a : count[n] == 2 ? @ : @;",
    "vector[N] V = #; for (n in 1:N) if (n % 9 == 1) V[n] = x[n];",
    "vector[N] V = #; for (n in 1:N) if (@ > 0.17) V[g[n] > N ? n : g[n]] += @;",
    "vector[N] V = #; for (n in 1:N) for (k in 1:K) V[n] += X[n, k] * b[k];",
    "vector[N] V = #; for (n in 1:N) for (k in 1:(1 + (@ > 0.1) + (@ > 0.4))) V[n] += @ / k;",
    "vector[N] V = #; for (n in 1:N) for (k in 1:K) { if (@ > b[k]) { V[n] += 1; if (a > 0.02) break; } V[n] *= 0.8; }",
    "vector[N] V = #; for (n in 1:N) V[first_above(z, @)] += X[first_above(x, @)] * b;",
    "vector[N] V = #; for (n in 2:N) V[n] += halve(V[1 + (V[n - 1] > 0.03) * (n - 2)]);",
    "vector[N] V = #; for (n in 2:N) V[n] = tanh(V[n - 1] * @ + @);",
    "vector[N] V = #; for (n in 3:N) V[n] = flag[n] ? log1p_exp(0.4 * V[n - 2]) : sin(V[n - 1] + V[n - 2] * @);",
    "vector[N] V = #; for (n in 2:N) V[n] += tanh(dot_product(V[1:n - 1], tail(x, n - 1)) / n);",
    "vector[N] V = #; for (n in 2:N) V[n] = @ + tanh(dot_product(V[1:n - 1], reverse(z[1:n - 1])) / n);",
    "vector[N] V = #; for (n in 2:N) V[n] += 0.02 * sum(tanh(V[1:n - 1][max(1, n - 35):])) * inv_logit(@);",
    "vector[N] V = #; for (n in 2:N) V[n] += sin(dot_self(V[1:n - 1]) / (n + sum(square(V[1:n %/% 2]))));",
    "vector[N] V = #; for (n in 1:N) if (n > K && n < 90) V[n] += tanh(dot_product(V[n - K:n - 1], b) / (K + 1));",
    "vector[N] V = #; { vector[J] w = u; for (n in 1:min(N, 6)) {
       for (j in 1:J) w[j] = tanh(A[j] * w + @); V[n] = w[g[n]]; } }",
    "vector[N] V = #; { vector[J] w = u; for (n in 1:min(N, 9)) { w = tanh(A * w + @); V[n] = w[g[n]]; } }",
    "vector[N] V; { vector[J] w = u; for (n in 1:N) { w = softmax(w * @ + u); V[n] = w[g[n]]; } }",
    "vector[N] V; { matrix[2, 2] P = [[s, 0], [0, 1]]; for (n in 1:N) {
       P = inverse(P + [[1 + square(@), 0.1], [0.1, 2]]); V[n] = P[1, 1]; } }",
];

pub const TERMS: &[&str] = &[
    "target += $;",
    "target += #;",
    "for (n in 1:N) (1 + flag[n]) ~ categorical(softmax([@, @, 0]' * @));",
    "target += 0.1 * tanh(target());",
    "z ~ std_normal(); u ~ normal($, s); b ~ student_t(4, 0, s);",
    "z[2:N] ~ logistic($ * z[1:N - 1], s);",
    "target += -dot_self(z - z[shuffle]) / 9;",
    "y ~ normal(#, s);",
    "y ~ normal(a + u[g] + $ * x, s * (1 + square(x)));",
    "y ~ normal(a + W * (b ./ unit), s);",
    "y + 1e5 ~ normal(1e5 + u[g] + W * (b ./ unit) + u[g] .* x, 1 + s);",
    "1e-9 * y ~ normal_id_glm(1e-9 * W, 1e-9 * a, b ./ unit, 1e-9 * s);",
    "for (n in 1:N) for (k in 0:count[n]) y[n] ~ normal(X[n] * b + u[g[n]], flag[n] ? s : 3);",
    "target += normal_lpdf(# | #, 1 + s);",
    "for (n in 1:N) target += normal_lpdf(y[n] | @ + $ * x[n], exp(u[g[n]]));",
    "flag ~ bernoulli_logit(#);",
    "flag ~ bernoulli_logit_glm(X, #, b);",
    "for (n in 1:N) flag[n] ~ bernoulli(inv_logit(fmin(@, 9.3)));",
    "count ~ neg_binomial_2(exp(tanh(#)), s);",
    "count ~ poisson_log(tanh(#));",
    "y ~ student_t(2 + s, #, exp(tanh(#)));",
    "exp(y) ~ gamma(s, exp(tanh(#)));",
    "for (n in 1:N) if (@ > 0.07) count[n] ~ poisson_log(tanh(@));",
    "for (n in 1:N) target += log_mix(inv_logit($), normal_lpdf(y[n] | @, s), student_t_lpdf(y[n] | 3, @, 2));",
    "{ real lp = 0; for (n in 1:N) { lp += @; lp -= normal_lpdf(y[n] | @, 3); } target += 0.5 * lp; }",
    "for (n in 1:N) { vector[K + 1] p; p[K + 1] = 0; for (k in 1:K) p[k] = b[k] * @; target += log_sum_exp(p); }",
    "for (n in 1:N) target += log_softmax(head(u, g[n]) * @)[1];",
    "for (n in 1:N) if (@ > 3) reject(\"too large\");",
    "target += u[1 + (J > 1 && a > 0.1)] * $;",
];

/// These read `wild`, which has NaN and infinities. The first few skip them, by
/// data or by parameters.
pub const WILD_TERMS: &[&str] = &[
    "for (n in 1:N) if (!is_nan(wild[n]) && !is_inf(wild[n])) wild[n] ~ normal(@, s);",
    "for (n in 1:N) target += abs(wild[n] * s) < 50 ? wild[n] * s * @ : @;",
    "for (n in 1:N) { real t = wild[n] + @; if (is_nan(t)) target += a; else if (!is_inf(t)) t ~ cauchy(0, s); }",
    "for (n in 1:N) target += fmin(fmax(wild[n] + @, -1.03), 1.07);",
    "for (n in 1:N) if (!is_nan(wild[n])) target += inv_logit(wild[n] + @) + log1p_exp(@ - abs(wild[n]));",
    "for (n in 1:N) if (!is_nan(wild[n])) target += log_sum_exp(@ - abs(wild[n]), @) + tanh(wild[n] + @);",
    "wild ~ normal(#, s);",
    "y ~ normal(a * wild + #, s);",
    "flag ~ bernoulli_logit(wild + #);",
    "target += exp(# - abs(wild));",
];

pub const DRAWS: &[&str] = &[
    "array[N] real r = normal_rng(#, s);",
    "array[N] int r; for (n in 1:N) r[n] = @ > 0.11 ? poisson_rng(s) : bernoulli_rng(inv_logit(@));",
    "int r = categorical_rng(softmax(u)); real picked = u[r] * $;",
    "real r = -1; while (r < 0) r = normal_rng(tanh($), 1);",
    "real r = gamma_rng(s, 2) + normal_rng(0, $);",
];
