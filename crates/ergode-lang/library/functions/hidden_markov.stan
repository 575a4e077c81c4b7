// Hidden Markov models. log_omega has a row for each state and a column for each time, Gamma has the
// probabilities of moving from its row to its column, and rho those of the first state.

array[] vector _scaled_filter(array[] vector rows) = _hmm_filter;
array[] vector _log_filter(array[] vector rows) = _hmm_log_filter;

void _check_chain(matrix log_omega, matrix Gamma, vector rho) {
  _check_square("the transition matrix", Gamma);
  _check_size("the size of the transition matrix", rows(Gamma), rows(log_omega));
  _check_size("the number of initial probabilities", size(rho), rows(log_omega));
  _check_simplex("the initial distribution", rho);
  _check_simplex("each row of the transition matrix", _split_rows(Gamma));
}

// What a filter takes.
array[] vector _stacked(array[] vector densities, matrix Gamma, vector rho) {
  return append_array({rho}, append_array(_split_rows(Gamma), densities));
}

// For each time, the log probabilities of the states given the earlier observations.
array[] vector _log_predictions(array[] vector log_omega, matrix Gamma, vector rho) {
  return size(log_omega) == 0 ? log_omega : _log_filter(_stacked(log_omega, Gamma, rho));
}

// Each time's densities, over the largest of them so that they cannot all underflow.
real _largest(each vector log_omega) { return _freeze(_max(log_omega)); }
vector _relative_densities(each vector log_omega) { return exp(log_omega - _largest(log_omega)); }
real _log_total(each vector weights) { return log(sum(weights)); }
real _log_evidence(each vector log_prediction, each vector log_omega) {
  return log_sum_exp(log_prediction + log_omega);
}

real hmm_marginal(matrix log_omega, matrix Gamma, vector rho) {
  _check_chain(log_omega, Gamma, rho);
  auto times = _split_rows(log_omega');
  if (size(times) == 0) return 0;
  auto weights = _scaled_filter(_stacked(_relative_densities(times), Gamma, rho));
  if (_rarely(is_nan(weights[size(times), 1]))) {
    return sum(_log_evidence(_log_predictions(times, Gamma, rho), times));
  }
  return sum(_log_total(weights)) + sum(_largest(times));
}

vector _smoothed(each vector log_prediction, each vector log_omega, each vector log_later) {
  return softmax(log_prediction + log_omega + log_later);
}

// The probability of the later observations is the same filter, run backwards.
matrix hmm_hidden_state_prob(data matrix log_omega, data matrix Gamma, data vector rho) {
  _check_chain(log_omega, Gamma, rho);
  auto times = _split_rows(log_omega');
  auto log_later = reverse(_log_predictions(reverse(times), Gamma', ones_vector(size(rho))));
  auto smoothed = _smoothed(_log_predictions(times, Gamma, rho), times, log_later);
  return _join_rows(smoothed, size(times), size(rho))';
}

// Draws the last state, and then each one before given the one after.
array[] int hmm_latent_rng(matrix log_omega, matrix Gamma, vector rho) {
  _check_chain(log_omega, Gamma, rho);
  auto times = _split_rows(log_omega');
  auto log_predictions = _log_predictions(times, Gamma, rho);
  auto log_Gamma = log(Gamma);
  auto log_onward = zeros_vector(size(rho));
  array[size(times)] int states;
  for (t in _steps(size(times), size(times), -1)) {
    states[t] = categorical_logit_rng(log_predictions[t] + times[t] + log_onward);
    log_onward = log_Gamma[:, states[t]];
  }
  return states;
}
