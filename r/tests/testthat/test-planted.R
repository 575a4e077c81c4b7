# The statistical checks of the other files must fail on a wrong answer. Each bug
# here is planted in the program of helper.R.

exact <- mean_posterior()
likelihood <- "y ~ normal(mu, 1);"

test_that("an observation in place of another moves the mean", {
  model <- planted(likelihood, "y[:7] ~ normal(mu, 1); y[3] ~ normal(mu, 1);")
  expect_failure(expect_mean(model$sample(seed = 1)$draws("mu"), exact$mean))
})

test_that("a tempered likelihood widens the posterior", {
  model <- planted(likelihood, "target += 0.7 * normal_lpdf(y | mu, 1);")
  draws <- model$sample(seed = 1)$draws("mu")
  expect_failure(expect_mean((draws - exact$mean)^2, exact$sd^2))
})

test_that("a prior's variance in place of its deviation changes the prior and the evidence", {
  model <- planted("normal(0, 2)", "normal(0, 4)")
  expect_failure(expect_mean(model$sample(prior = TRUE, seed = 1)$draws("mu")^2, 4))
  evidence <- model$sample(seed = 1)$evidence()
  expect_failure(expect_within(evidence$log_evidence, mean_evidence(), evidence$se))
})

test_that("predictions that have seen their observation are too good", {
  loo <- mean_model()$sample(seed = 1)$loo()
  expect_failure(expect_within(loo$elpd_loo + loo$p_loo, sum(mean_elpd()), loo$mcse))
})
