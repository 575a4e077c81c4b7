library(testthat)
test_check("ergode")
