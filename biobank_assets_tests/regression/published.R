# Writes published.json with R (packages survey, foreign and jsonlite), straight from CDC's files:
#   Rscript published.R NHANES_FOLDER > published.json
suppressMessages({ library(survey); library(jsonlite) })
folder <- commandArgs(trailingOnly = TRUE)[1]
find <- function(name) list.files(folder, paste0("^", name, "\\."), recursive = TRUE, full.names = TRUE)

xpt <- function(name, columns) {
  plain <- tempfile()
  packed <- gzfile(find(name), "rb")
  writeBin(readBin(packed, "raw", 1e8), plain)
  close(packed)
  table <- foreign::read.xport(plain)
  table[setdiff(columns, names(table))] <- NA
  table[c("SEQN", columns)]
}

release <- function(number) {
  suffix <- if (number == 1) "" else paste0("_", LETTERS[number])
  read <- function(stem, ...) xpt(paste0(stem, suffix), c(...))
  lines <- readLines(find(sprintf("NHANES_%d_%d_MORT_2019_PUBLIC", 1997 + 2 * number, 1998 + 2 * number)))
  field <- function(first, last) suppressWarnings(as.numeric(substr(lines, first, last)))
  people <- Reduce(function(a, b) merge(a, b, all.x = TRUE), list(
    read("DEMO", "SDDSRVYR", "RIDAGEYR", "RIAGENDR", "RIDRETH1", "RIDEXPRG", "DMDEDUC2", "SDMVPSU",
         "SDMVSTRA", "WTMEC2YR", "WTMEC4YR"),
    read("BMX", "BMXBMI"), read("BPX", "BPXDI1"), read("SMQ", "SMQ020", "SMQ040"),
    read(c("LAB25", "L25", "L25", "CBC")[min(number, 4)], "LBDNENO", "LBDLYMNO"),
    data.frame(SEQN = field(1, 6), dead = field(16, 16), months = field(46, 48))
  ))
  transform(people, age = pmin(RIDAGEYR, 80), capped = RIDAGEYR >= 80, nlr = LBDNENO / LBDLYMNO,
            bmi = floor(BMXBMI * 10 + 0.5 + 1e-9) / 10,
            education = factor(ifelse(DMDEDUC2 > 5, NA, DMDEDUC2)),
            smoking = ifelse(SMQ020 %in% 2, "never", c("current", "current", "former")[SMQ040]),
            weight = ifelse(is.na(WTMEC4YR), WTMEC2YR, 2 * WTMEC4YR))
}
everyone <- do.call(rbind, lapply(c(1:8, 10), release))
design <- function(releases) {
  people <- everyone[everyone$SDDSRVYR %in% releases & everyone$weight > 0, ]
  svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~weight, nest = TRUE, data = people)
}
estimates <- function(fit, terms) {
  list(coefficient = I(unname(coef(fit)[terms])), se = I(unname(SE(fit)[terms])),
       n = nrow(fit$survey.design), degrees_of_freedom = degf(fit$survey.design))
}

adults <- subset(design(4:8), RIDAGEYR >= 20 & !RIDEXPRG %in% 1 & !is.na(bmi))
severe <- svyglm(bmi >= 40 ~ factor(SDDSRVYR) + RIAGENDR + cut(RIDAGEYR, c(19, 39, 59, Inf)), adults,
                 family = quasibinomial(), control = glm.control(1e-14))

older <- subset(design(10), RIDAGEYR >= 40 & !is.na(BPXDI1))
diastolic <- svyglm(BPXDI1 ~ RIDAGEYR + factor(RIDRETH1, c(1, 4, 5, 2, 3)), older)

followed <- subset(design(1:8), RIDAGEYR > 30 & complete.cases(months, nlr, bmi, education, smoking))
cuts <- unname(coef(svyquantile(~nlr, followed, 1:3 / 4)))
followed <- update(followed, quartile = as.numeric(cut(nlr, c(-Inf, cuts, Inf))))
adjusted <- Surv(months, dead) ~ age + capped + RIAGENDR + factor(RIDRETH1) + education + smoking + bmi
trend <- svycoxph(update(adjusted, ~ quartile + .), followed)
curves <- svykm(Surv(months, dead) ~ quartile, followed)

cat(toJSON(auto_unbox = TRUE, digits = NA, pretty = TRUE, list(
  severe = estimates(severe, 2:5),
  diastolic = estimates(diastolic, 2:6),
  trend = c(estimates(trend, 1), list(interval = exp(unname(confint(trend)[1, ])))),
  quartiles = estimates(svycoxph(update(adjusted, ~ factor(quartile) + .), followed), 1:3),
  cuts = cuts,
  survival = unname(sapply(curves, function(curve) curve$surv[findInterval(120, curve$time)]))
)), "\n")
