# Writes reference.json with R (packages survey, Hmisc, mice, mitools and jsonlite):
#   python simulated.py > people.csv; Rscript reference.R people.csv > reference.json
suppressMessages({ library(survey); library(mice); library(mitools); library(jsonlite) })
people <- read.csv(commandArgs(trailingOnly = TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
people$site <- relevel(people$site, "leeds")
sampled <- function(data) svydesign(~town, strata = ~region, weights = ~w, data = data)
exact <- glm.control(1e-14)
left <- c(ill = "ill", pressure = "pressure", death = "Surv(years, died)")

fitted <- function(response, right, data, is_survey) {
  formula <- as.formula(paste(left[[response]], "~", right))
  if (is_survey) switch(response,
    ill = svyglm(formula, data, family = quasibinomial(), control = exact),
    pressure = svyglm(formula, data), death = svycoxph(formula, data))
  else switch(response,
    ill = glm(formula, binomial(), data$variables, control = exact),
    pressure = lm(formula, data$variables), death = coxph(formula, data$variables))
}

models <- function(response, is_survey) {
  design <- sampled(if (is_survey) people else transform(people, w = 1))
  at <- function(shares) unname(coef(svyquantile(~x, design, shares)))
  knots <- round(at(c(0.05, 0.35, 0.65, 0.95)), 2)
  bent <- function(x) Hmisc::rcspline.eval(x, knots, inclx = TRUE)
  design <- update(design, third = cut(x, c(-Inf, at(1:2 / 3), Inf)),
                   crp_sd = log(crp) / sqrt(c(svyvar(~log(crp), design))),
                   b2 = bent(x)[, 2], b3 = bent(x)[, 3])
  of <- function(right, pattern, among = design, contrast = NULL) {
    fit <- fitted(response, paste(right, "+ age + sex + income"), among, is_survey)
    own <- grep(pattern, names(coef(fit)))
    b <- coef(fit)[own]
    V <- vcov(fit)[own, own, drop = FALSE]
    L <- if (is.null(contrast)) diag(length(b)) else contrast
    list(coefficient = I(c(L %*% b)), se = I(sqrt(diag(L %*% V %*% t(L)))), chi_squared = c(b %*% solve(V, b)))
  }
  men <- fitted(response, "x + age + income", subset(design, sex == "male"), is_survey)
  list(unit = of("x", "^x"), sd = of("crp_sd", "crp"), category = of("site", "site"),
       quantile = of("third", "third"), trend = of("as.numeric(third)", "third"),
       spline = of("x + b2 + b3", "^x|^b", contrast = bent(c(-1, 2)) - bent(c(0.15, 0.15))),
       non_linearity = of("x + b2 + b3", "^b"), knots = knots,
       men = list(coefficient = I(coef(men)[["x"]]), se = I(sqrt(vcov(men)["x", "x"]))),
       interaction = of("x * sex", ":"), interaction_by_level = of("site * sex", ":"),
       p_value = if (!is_survey) tail(coef(summary(fitted(response, "site + age + sex + income", design, FALSE)))["siteyork", ], 1)[[1]])
}

design <- sampled(people)
york <- subset(design, site == "york")
curve <- survfit(Surv(years, died) ~ 1, york$variables, weights = w, influence = TRUE)
five <- findInterval(5, curve$time)
# An influence is per unit of weight in some versions of survival, and times the weight in others.
influence <- curve$influence.surv[, five]
if (abs(sum(influence)) < abs(sum(influence * york$variables$w))) influence <- influence / york$variables$w

# The imputation models hold what the analysis does, and the weight.
pooled <- function(response, predictors, m = 100) {
  frame <- cbind(people[c("x", "age", "sex", "income_told", "smoking_told")], log_w = log(people$w), predictors)
  drawn <- mice(frame, m, printFlag = FALSE, seed = 1)
  fits <- lapply(1:m, function(i) {
    people[c("income_told", "smoking_told")] <- complete(drawn, i)[c("income_told", "smoking_told")]
    fitted(response, "x + age + sex + income_told + smoking_told", sampled(people), TRUE)
  })
  each <- sapply(fits, function(fit) c(coef(fit)[["x"]], vcov(fit)["x", "x"]))
  all <- pool.scalar(each[1, ], each[2, ], n = degf(design) + 1, k = 1)
  few <- pool.scalar(each[1, 1:5], each[2, 1:5], n = degf(design) + 1, k = 1)
  list(coefficient = all$qbar, se = sqrt(all$t), between = all$b, imputations = m,
       five = list(coefficients = few$qhat, variances = few$u, se = sqrt(few$t), degrees_of_freedom = few$df))
}

cat(toJSON(auto_unbox = TRUE, digits = NA, null = "null", list(
  survey = sapply(names(left), models, TRUE, simplify = FALSE),
  plain = sapply(names(left), models, FALSE, simplify = FALSE),
  degrees_of_freedom = degf(design),
  table_one = list(
    survey = list(income = 2 * c(regTermTest(svyglm(income ~ smoking, design), ~smoking)$Ftest),
                  crp = c(svyranktest(crp ~ smoking, design)$parameter),
                  site = svychisq(~site + smoking, design)$p.value[[1]]),
    plain = list(crp = kruskal.test(crp ~ smoking, people)$p.value,
                 site = chisq.test(people$site, people$smoking)$p.value),
    quartiles = unname(coef(svyquantile(~crp, subset(design, smoking == "never"), 1:3 / 4)))),
  kaplan_meier = list(survival = curve$surv[five], se = c(SE(svytotal(influence, york)))),
  imputed = list(ill = pooled("ill", people["ill"]), pressure = pooled("pressure", people["pressure"]),
                 death = pooled("death", data.frame(people["died"], hazard = nelsonaalen(people, years, died))))
)), "\n")
