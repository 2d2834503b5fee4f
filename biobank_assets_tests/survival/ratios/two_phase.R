# The values in two_phase.json: Breslow and Lumley's calibration of a two-phase sample.
#   python -m biobank_assets_tests.survival.ratios.test_two_phase FOLDER
#   Rscript two_phase.R FOLDER > two_phase.json
suppressMessages(library(survey))

calibrated <- function(path) {
  people <- read.csv(path)
  people$id <- seq_len(nrow(people))
  covariates <- grep("^covariate", names(people), value = TRUE)
  model <- function(term) reformulate(c(term, covariates), "Surv(time, event)")
  on_imputed <- resid(coxph(model("imputed"), people), "dfbeta")
  people$auxiliary <- cbind(on_imputed, people$imputed, people$imputed^2)
  design <- twophase(
    id = list(~id, ~id), strata = list(NULL, ~stratum), subset = ~ !is.na(measured),
    data = people, method = "approx"
  )
  totals <- if (length(unique(people$stratum)) > 1) ~ auxiliary + stratum else ~auxiliary
  design <- calibrate(design, totals, phase = 2, calfun = "raking")
  fit <- svycoxph(model("measured"), design)
  sd <- sqrt(coef(svyvar(~measured, design))[[1]])
  list(log_ratio = coef(fit)[[1]] * sd, se = SE(fit)[[1]] * sd)
}

paths <- list.files(commandArgs(TRUE)[1], full.names = TRUE)
names(paths) <- sub(".csv", "", basename(paths), fixed = TRUE)
cat(jsonlite::toJSON(lapply(paths, calibrated), auto_unbox = TRUE, digits = 6, pretty = TRUE), "\n")
