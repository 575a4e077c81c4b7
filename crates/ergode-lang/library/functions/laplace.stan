// The default controls of the embedded Laplace functions, in the order of `src/check/laplace.rs`.

tuple(vector, real, int, int, int, int) generate_laplace_options(vector guess) {
  return (guess, 1.49012e-8, 500, 1, 1000, 1);
}

tuple(vector, real, int, int, int, int) generate_laplace_options(int size) {
  return generate_laplace_options(zeros_vector(size));
}

// What the compiler takes: the covariance, the guess, the tolerance, the step limit and the size of
// the blocks. It has one solver, which serves where any of Stan's three does.
tuple(matrix, vector, real, int, int) _laplace_operands(int block_size, matrix K,
    tuple(vector, real, int, int, int, int) options) {
  _check_square("the prior covariance", K);
  _check_not_empty("the prior covariance", K);
  if (block_size < 1 || rows(K) % block_size != 0) {
    fatal_error("the size of the Hessian's blocks is ", block_size,
                ", but must be positive and divide the number of latent values, ", rows(K));
  }
  _check_size("the size of the initial guess", size(options.1), rows(K));
  _check_nonnegative("the tolerance", options.2);
  _check_positive("the step limit", options.3);
  _check_lower_upper_bound("the solver's number", options.4, 1, 3);
  return (K, options.1, options.2, options.3, block_size);
}

tuple(matrix, vector, real, int, int) _laplace_operands(int block_size, matrix K) {
  return _laplace_operands(block_size, K, generate_laplace_options(rows(K)));
}

// The moments are the mode, and under it the Cholesky factor of the covariance.
tuple(vector, matrix) _laplace_solution(matrix moments) { return (moments[1]', moments[2:]); }

vector _laplace_rng(matrix moments) { return multi_normal_cholesky_rng(moments[1]', moments[2:]); }

// The built-in likelihoods. As in Stan, `~` drops no constants from them.

vector _laplace_predictors(vector theta, array[] int y, array[] int groups, vector offsets) {
  _check_size("the number of group indices", size(groups), size(y));
  _check_size("the size of the prior mean", size(offsets), size(theta));
  _check_lower_upper_bound("a group index", groups, 1, size(theta));
  return (theta + offsets)[groups];
}

real _poisson_log_likelihood(vector theta, array[] int y, array[] int groups, vector offsets) {
  return poisson_log_lpmf(y | _laplace_predictors(theta, y, groups, offsets));
}

real _bernoulli_logit_likelihood(vector theta, array[] int y, array[] int groups, vector offsets) {
  return bernoulli_logit_lpmf(y | _laplace_predictors(theta, y, groups, offsets));
}

real _neg_binomial_2_log_likelihood(vector theta, array[] int y, array[] int groups,
                                    vector precisions, vector offsets) {
  auto eta = _laplace_predictors(theta, y, groups, offsets);
  if (size(precisions) == 1) return neg_binomial_2_log_lpmf(y | eta, precisions[1]);
  _check_size("the number of precisions", size(precisions), size(theta));
  return neg_binomial_2_log_lpmf(y | eta, precisions[groups]);
}
