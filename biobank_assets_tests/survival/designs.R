# Fits each cohort that designs.py writes under every mix of strata, entry, weights and clusters.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)
parts <- c("strata", "entry", "weights", "clusters")
designs <- unlist(lapply(0:4, function(size) combn(parts, size, simplify = FALSE)), FALSE)

describe <- function(design, data) {
  data$w <- if ("weights" %in% design) data$weights else 1
  data$group <- if ("clusters" %in% design) data$clusters else seq_len(nrow(data))
  data$s <- data$strata
  outcome <- if ("entry" %in% design) "Surv(entry, time, event)" else "Surv(time, event)"
  within <- if ("strata" %in% design) "strata(s)"
  fit <- coxph(reformulate(c(paste0("x", 0:3), within), outcome), data, weights = w,
               cluster = group, model = TRUE, control = coxph.control(eps = 1e-11, iter.max = 100))
  data$y <- aeqSurv(with(data, eval(str2lang(outcome))))
  pairs <- concordancefit(data$y, round(data$x3, 1), if (length(within)) data$s, data$w,
                          cluster = data$group, reverse = TRUE)
  found <- list(
    coef = unname(coef(fit)),
    se = sqrt(diag(if ("clusters" %in% design) fit$var else fit$naive.var)),
    robust_se = sqrt(diag(fit$var)),
    log_likelihood = fit$loglik[2],
    c_index = pairs$concordance,
    c_variance = c(pairs$var)
  )
  if (!any(c("weights", "clusters") %in% design)) {
    fit <- coxph(formula(fit), data, model = TRUE)
    found$ph_p_values <- unname(cox.zph(fit)$table[, "p"])
    found$survival <- summary(survfit(fit, data[1, ], se.fit = FALSE), 60.3, extend = TRUE)$surv
  }
  found
}

results <- list(version = paste("survival", packageVersion("survival")))
for (path in list.files(arguments[1], full.names = TRUE)) {
  data <- read.csv(path, colClasses = "numeric")
  for (design in designs) {
    name <- paste(sub("\\.csv$", "", basename(path)), paste(design, collapse = "+"))
    results[[name]] <- describe(design, data)
  }
}
writeLines(jsonlite::toJSON(results, digits = I(12), auto_unbox = TRUE, pretty = TRUE), arguments[2])
