# A small cohort with tied times and competing events, and what R makes of it.
# Run in this folder: Rscript reference.R
suppressMessages({library(cmprsk); library(survival)})
set.seed(1)
n <- 400
x <- round(rnorm(n), 2)
latent <- cbind(runif(n, 1, 12), rexp(n, 0.08 * exp(0.7 * x)), rexp(n, 0.06 * exp(-0.4 * x)))
exact_years <- round(apply(latent, 1, min), 8)
years <- ceiling(4 * exact_years) / 4
cause <- apply(latent, 1, which.min) - 1
horizons <- c(1, 3, 5, 10)

incidence <- timepoints(cuminc(years, cause), horizons)

# Cause-specific Cox models, and the absolute risks that they imply. A multi-state fit has no
# Efron correction, so it gets the times without ties.
id <- seq_len(n)
both <- coxph(Surv(exact_years, factor(cause)) ~ x, id = id)
new <- data.frame(x = c(-1, 0, 1))
risks <- summary(survfit(both, new), times = horizons)$pstate[, , 2]
event <- coxph(Surv(years, cause == 1) ~ x, ties = "efron")
baseline <- summary(survfit(event, data.frame(x = 0)), times = horizons)$cumhaz

# The calibration slope at 5 years of a made-up risk. Censoring follows the events of its time.
censoring <- survfit(Surv(years + 1e-3 * (cause == 0), cause == 0) ~ 1)
followed <- stepfun(censoring$time, c(1, censoring$surv))
is_case <- years <= 5 & cause == 1
weight <- (years >= 5 | cause > 0) / followed(pmin(years, 5))
slope <- coef(glm(is_case ~ I(x - 1), quasibinomial, weights = weight))[[2]]

jsonlite::write_json(
  list(
    x = x, years = years, exact_years = exact_years, cause = cause, horizons = horizons,
    incidence = incidence$est, incidence_se = sqrt(incidence$var[1, ]),
    coefs = unname(coef(both)), risks = t(risks),
    coef = unname(coef(event)), baseline = baseline, slope = slope
  ),
  "reference.json", digits = 12, auto_unbox = TRUE
)
