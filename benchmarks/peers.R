# Reads paths of trials (CSV: covariates, arm, and y or time and event) from standard input. For
# each, prints one line of JSON: the peers' p-values and grf's out-of-bag estimates of benefit.
suppressPackageStartupMessages({library(grf); library(coin); library(survival); library(jsonlite)})
threads <- as.integer(commandArgs(TRUE)[1])
only <- c(commandArgs(TRUE), "")[2]

one_at_a_time <- function(d, names) {
  p <- sapply(names, function(name) {
    d$x <- d[[name]]
    if (length(unique(d$x)) < 2) return(NA)
    fit <- function(terms) {
      if (is.null(d[["y"]])) return(coxph(reformulate(terms, "Surv(time, event)"), d))
      glm(reformulate(terms, "y"), if (all(d$y %in% 0:1)) binomial else gaussian, d)
    }
    small <- logLik(fit("arm + x")); large <- logLik(fit("arm * x"))
    df <- attr(large, "df") - attr(small, "df")
    if (df == 0) NA else pchisq(2 * as.numeric(large - small), df, lower.tail = FALSE)
  })
  min(1, min(p, na.rm = TRUE) * sum(!is.na(p)))
}

analyse <- function(d) {
  names <- setdiff(colnames(d), c("arm", "y", "time", "event"))
  if (only == "Bonferroni") return(list(p = list(Bonferroni = one_at_a_time(d, names))))
  x <- model.matrix(~ ., d[names])[, -1]
  started <- proc.time()[["elapsed"]]
  if (is.null(d[["y"]])) {
    forest <- causal_survival_forest(x, d$time, d$arm, d$event, W.hat = 0.5, seed = 1,
      horizon = quantile(d$time, 0.75), num.threads = threads)
    benefit <- predict(forest)$predictions
    # test_calibration takes no survival forest; this is the same regression on its scores.
    fit <- lm(get_scores(forest) ~ benefit)
    calibration <- pnorm(-coef(fit)[[2]] / sqrt(sandwich::vcovHC(fit)[2, 2]))
  } else {
    forest <- causal_forest(x, d$y, d$arm, W.hat = 0.5, seed = 1, num.threads = threads)
    benefit <- predict(forest)$predictions
    calibration <- test_calibration(forest)[2, 4]
  }
  rate <- rank_average_treatment_effect(forest, benefit)
  found <- list(seconds = proc.time()[["elapsed"]] - started)
  if (only == "forest") return(found)
  scored <- cbind(d[names], score = get_scores(forest))
  watch <- function(type) as.numeric(pvalue(independence_test(score ~ ., scored, teststat = type)))
  c(found, list(benefit = benefit, p = list(
    "grf calibration" = calibration, "grf RATE" = pnorm(-rate$estimate / rate$std.err),
    "WATCH maximum" = watch("maximum"), "WATCH quadratic" = watch("quadratic"),
    "Bonferroni" = one_at_a_time(d, names))))
}

input <- file("stdin", "r")
while (length(path <- readLines(input, 1))) {
  set.seed(1)
  found <- suppressWarnings(analyse(read.csv(path, stringsAsFactors = TRUE)))
  cat(toJSON(found, auto_unbox = TRUE, digits = 6), "\n")
  flush(stdout())
}
