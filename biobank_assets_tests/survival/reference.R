# Fits each case that cases.py writes, and stores what the tests compare with.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)

describe <- function(path) {
  data <- read.csv(path, colClasses = "numeric")
  columns <- grep("^x", names(data), value = TRUE)
  control <- coxph.control(eps = 1e-13, toler.chol = 1e-15, iter.max = 200, timefix = FALSE)
  if (data$theta[1] > 0) {
    X <- as.matrix(data[columns])
    fit <- coxph(Surv(time, event) ~ ridge(X, theta = data$theta[1], scale = FALSE), data,
                 control = control)
    return(list(coef = unname(coef(fit)), se = sqrt(diag(fit$var))))
  }
  fit <- coxph(reformulate(columns, "Surv(time, event)"), data, weights = weight, robust = FALSE,
               control = control, model = TRUE)
  times <- unname(quantile(data$time[data$event == 1], c(0.25, 0.9), type = 1))
  list(
    coef = unname(coef(fit)),
    se = unname(sqrt(diag(vcov(fit)))),
    log_likelihood = fit$loglik[2],
    robust_se = unname(sqrt(colSums(residuals(fit, "dfbeta", weighted = TRUE)^2))),
    first_score_residuals = unname(residuals(fit, "score")[1, ]),
    ph_p_values = unname(cox.zph(fit)$table[, "p"]),
    times = times,
    first_survival = summary(survfit(fit, data[1, ], se.fit = FALSE), times)$surv,
    c_variance = concordance(Surv(time, event) ~ x0, data, reverse = TRUE)$var
  )
}

paths <- list.files(arguments[1], full.names = TRUE)
results <- setNames(lapply(paths, describe), sub("\\.csv$", "", basename(paths)))
results$version <- paste("survival", packageVersion("survival"))
writeLines(jsonlite::toJSON(results, digits = I(13), auto_unbox = TRUE, pretty = TRUE), arguments[2])
