# Writes reference.csv and reference.json. Run it in this folder: Rscript reference.R
set.seed(1)
n <- 150
people <- data.frame(
  age = round(runif(n, 20, 80)),
  sex = sample(c("female", "male"), n, TRUE),
  smoking = sample(c("never", "former", "current"), n, TRUE, c(0.5, 0.25, 0.25))
)
people$pressure <- round(100 + 0.5 * people$age + rnorm(n, sd = 10), 1)
smokes <- people$smoking == "current"
people$analyte <- round(0.02 * people$age + 0.8 * smokes + rnorm(n, sd = 1 + smokes), 3)
people$analyte[sample(n, 15)] <- NA
people$risk <- round(0.05 * people$age + 0.3 * smokes + rnorm(n, sd = 0.3), 3)
write.csv(people, "reference.csv", row.names = FALSE, na = "", quote = FALSE)

in_sds <- function(x) x / sqrt(mean((x - mean(x, na.rm = TRUE))^2, na.rm = TRUE))
people$y <- in_sds(people$analyte)

robust <- function(fit) {
  design <- model.matrix(fit)
  bread <- solve(crossprod(design))
  se <- sqrt(diag(bread %*% crossprod(design * resid(fit) / (1 - hatvalues(fit))) %*% bread))[[2]]
  effect <- coef(fit)[[2]]
  list(
    n = nobs(fit),
    effect = effect,
    ci_low = effect - qt(0.975, fit$df.residual) * se,
    p_value = 2 * pt(-abs(effect / se), fit$df.residual)
  )
}

two <- people[people$smoking != "former", ]
welch <- t.test(y ~ smoking, two)
measured <- people[!is.na(people$analyte), ]
residual <- function(column) resid(lm(measured[[column]] ~ age + sex, measured))

values <- list(
  smoking = c(
    robust(lm(y ~ I(smoking == "current") + age + sex, two)),
    unadjusted_effect = -diff(welch$estimate)[[1]],
    unadjusted_p_value = welch$p.value
  ),
  pressure = c(
    robust(lm(y ~ in_sds(pressure) + age + sex, people)),
    unadjusted_p_value = cor.test(people$y, people$pressure)$p.value
  ),
  partial = list(
    n = nrow(measured),
    partial_r = cor(residual("analyte"), residual("risk")),
    p_value = coef(summary(lm(risk ~ analyte + age + sex, people)))["analyte", 4]
  ),
  # Of 38 pairs of a gene and a trait, 5 stand for the analyte's loci. One trait has 2 of its 3
  # there, and another 3 of its 30; a third trait has none.
  fisher = sapply(list(c(2, 1, 3, 32), c(3, 27, 2, 6)), function(cells) {
    fisher.test(matrix(cells, 2), alternative = "greater")$p.value
  })
)
values$fisher_q <- p.adjust(c(values$fisher, 1), "BH")[1:2]
jsonlite::write_json(values, "reference.json", auto_unbox = TRUE, digits = NA, pretty = TRUE)
