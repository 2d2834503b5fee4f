# Run by lasso_cases.py. Writes glmnet's coefficients at four penalties of each case.
library(glmnet)
arguments <- commandArgs(trailingOnly = TRUE)
glmnet.control(fdev = 0, devmax = 1, mxitnr = 1000, epsnr = 1e-12)
results <- list()
for (file in list.files(arguments[1], full.names = TRUE)) {
  data <- as.matrix(read.table(file))
  x <- scale(data[, -(1:2)], scale = FALSE)
  y <- survival::Surv(data[, 1], data[, 2])
  fit <- glmnet(x, y, family = "cox", standardize = FALSE, nlambda = 40,
                lambda.min.ratio = if (ncol(x) > nrow(x)) 0.1 else 0.02,
                thresh = 1e-14, maxit = 1e7)
  steps <- round(length(fit$lambda) * 1:4 / 4)
  results[[sub(".txt", "", basename(file), fixed = TRUE)]] <- list(
    largest = fit$lambda[1],
    penalties = fit$lambda[steps],
    coef = round(t(as.matrix(fit$beta[, steps])), 6)
  )
}
jsonlite::write_json(results, arguments[2], digits = 10, auto_unbox = TRUE)
