# Processor seconds of lme4's and glmmTMB's point estimates, for the model of
# bench/structure/programs/crossed_normal.stan.
#
#   Rscript bench/specialists.R FOLDER
#
# FOLDER is what `python -m bench.structure` wrote. lme4's InstEval is added to
# it as insteval.stan and insteval.json, so that ergode can fit that too.

folder <- commandArgs(trailingOnly = TRUE)[1]
path <- function(name) file.path(folder, name)

ratings <- lme4::InstEval
design <- model.matrix(~service, ratings)
insteval <- list(
  N = nrow(ratings), Y = ratings$y, K = ncol(design), X = design, prior_only = 0
)
for (number in 1:3) {
  group <- ratings[[c("s", "d", "dept")[number]]]
  insteval[[paste0("N_", number)]] <- nlevels(group)
  insteval[[paste0("J_", number)]] <- as.integer(group)
  insteval[[paste0("Z_", number, "_1")]] <- rep(1, nrow(ratings))
}
jsonlite::write_json(insteval, path("insteval.json"), auto_unbox = TRUE)
invisible(file.copy(path("crossed_normal.stan"), path("insteval.stan")))

model <- y ~ x + (1 | a) + (1 | b) + (1 | c)
seconds <- function(fit, rows) {
  median(replicate(3, sum(system.time(fit(model, rows))[1:2])))
}
for (name in c("crossed_normal", "insteval")) {
  data <- jsonlite::fromJSON(path(paste0(name, ".json")))
  rows <- data.frame(
    y = data$Y, a = factor(data$J_1), b = factor(data$J_2), c = factor(data$J_3)
  )
  rows$x <- data$X[, -1]
  cat(
    name, "lme4", seconds(lme4::lmer, rows),
    "glmmTMB", seconds(glmmTMB::glmmTMB, rows), "\n"
  )
}
