// The embedded Laplace functions, with `form` choosing the likelihood. CmdStan 2.39
// cannot compile the built-in negative binomial.
functions {
  matrix covariance(array[] real x, real alpha, real rho) {
    return add_diag(gp_exp_quad_cov(x, alpha, rho), 1e-6);
  }

  real likelihood(vector theta, real mu, real sigma, data int form,
                  data array[] int group, data array[] int y, data vector z) {
    int n = size(theta);
    if (form == 1) return poisson_log_lpmf(y | mu + theta[group]);
    if (form == 2) return neg_binomial_2_log_lpmf(y | mu + theta[group], 5 * sigma);
    // This one is not log-concave.
    if (form == 3) return student_t_lpdf(z | 4, mu + theta[group], sigma);
    real total = 0;
    if (form == 4) {
      // A location and a log scale make a block of two, which is indefinite.
      for (i in 1:size(z)) {
        int first = 2 * ((group[i] - 1) %/% 2) + 1;
        total += normal_lpdf(z[i] | mu + theta[first], sigma * exp(0.3 * theta[first + 1]));
      }
    } else if (form == 5) {
      // Blocks of three, which are singular.
      for (i in 1:size(y)) {
        int first = 3 * ((group[i] - 1) %/% 3) + 1;
        total += categorical_logit_lpmf(y[i] % 3 + 1 | sigma * theta[first:first + 2] + [0, mu, 0]');
      }
    } else if (form == 6) {
      // One block.
      total = poisson_log_lpmf(y | mu + theta[group] - 0.5 * sigma * mean(theta));
    } else {
      // A decomposition.
      matrix[2, 2] scale = [[1 + sigma, 0.5], [0.5, 1]];
      for (i in 1:n %/% 2) {
        total += multi_student_t_lpdf(z[2 * i - 1:2 * i] | 8, mu + theta[2 * i - 1:2 * i], scale);
      }
    }
    return total;
  }
}
data {
  int form;
  int block_size;
  int n;
  int rows;
  array[n] real x;
  array[rows] int group;
  array[rows] int y;
  vector[rows] z;
  real tolerance;
  int solver;
}
transformed data {
  // CmdStan 2.39 cannot compile a call whose controls are a variable of this block.
  vector[n] guess = zeros_vector(n);
  array[rows] int is_odd;
  for (i in 1:rows) is_odd[i] = y[i] % 2;
}
parameters {
  real log_alpha;
  real log_rho;
  real mu;
  real log_sigma;
}
model {
  real alpha = exp(log_alpha);
  real rho = exp(log_rho);
  real sigma = exp(log_sigma);
  vector[n] m = rep_vector(mu, n);
  if (form <= 7) {
    target += laplace_marginal_tol(likelihood, (mu, sigma, form, group, y, z), block_size,
        covariance, (x, alpha, rho), (guess, tolerance, 500, solver, 1000, 1));
  } else if (form == 8) {
    y ~ laplace_marginal_tol_poisson_log(group, m, 1, covariance, (x, alpha, rho),
        (guess, tolerance, 500, solver, 1000, 1));
  } else {
    target += laplace_marginal_tol_bernoulli_logit_lupmf(is_odd | group, m, 1,
        covariance, (x, alpha, rho), (guess, tolerance, 500, solver, 1000, 1));
  }
}
