# Writes reference.json with R (packages survey, foreign and jsonlite), straight from CDC's files:
#   Rscript reference.R NHANES_FOLDER > reference.json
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

release <- function(years, suffix, files = list()) {
  people <- xpt(paste0("DEMO", suffix), c("RIDAGEYR", "RIAGENDR", "RIDRETH1", "RIDEXPRG", "SDMVPSU",
                                          "SDMVSTRA", "WTMEC2YR", "WTMEC4YR"))
  files[[paste0("BMX", suffix)]] <- c("BMXBMI", "BMXARMC")
  files[[paste0("SMQ", suffix)]] <- c("SMQ020", "SMQ040")
  for (name in names(files)) people <- merge(people, xpt(name, files[[name]]), all.x = TRUE)
  lines <- readLines(find(paste0("NHANES_", years, "_MORT_2019_PUBLIC")))
  field <- function(first, last) suppressWarnings(as.numeric(substr(lines, first, last)))
  linked <- data.frame(SEQN = field(1, 6), dead = field(16, 16), cause = field(17, 19), months = field(46, 48))
  transform(merge(people, linked), age = pmin(RIDAGEYR, 80), capped = RIDAGEYR >= 80,
            bmi = floor(BMXBMI * 10 + 0.5 + 1e-9) / 10, group = cut(RIDAGEYR, c(19, 39, 59, Inf)))
}

design <- function(people, weight) {
  people$weight <- ifelse(is.na(weight), 0, weight)
  whole <- svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~weight, nest = TRUE, data = people)
  subset(whole, RIDAGEYR >= 20 & weight > 0)
}

estimate <- function(x) list(estimate = unname(coef(x)), se = unname(c(SE(x))))

crude_and_by_age <- function(formula, design) {
  groups <- svyby(formula, ~group, design, svymean, covmat = TRUE)
  list(crude = estimate(svymean(formula, design)),
       age = estimate(svycontrast(groups, c(0.3966, 0.3718, 0.2316))))
}

cox <- function(formula, design, terms) {
  fit <- svycoxph(formula, design)
  list(estimate = I(unname(coef(fit)[terms])), se = I(unname(SE(fit)[terms])), n = fit$n, events = fit$nevent)
}

recent <- rbind(release("2015_2016", "_I", list(TCHOL_I = "LBXTC")),
                release("2017_2018", "_J", list(TCHOL_J = "LBXTC")))
recent <- design(recent, recent$WTMEC2YR / 2)
obese <- update(subset(recent, !is.na(bmi) & !RIDEXPRG %in% 1), y = as.numeric(bmi >= 30))
few <- subset(obese, RIDRETH1 == 2 & RIAGENDR == 1)

early <- rbind(release("1999_2000", "", list(LAB10 = "LBXGH")),
               release("2001_2002", "_B", list(L10_B = "LBXGH")),
               release("2003_2004", "_C", list(L10_C = "LBXGH")))
sera <- merge(early, xpt("SSBNP_A", c("SSBNP", "WTSSCB2Y", "WTSSCB4Y")), all.x = TRUE)
sera <- design(sera, ifelse(is.na(sera$WTMEC4YR), sera$WTSSCB2Y / 3, sera$WTSSCB4Y * 2 / 3))
sera <- subset(sera, !is.na(months) & !is.na(bmi) & !is.na(SSBNP))
per_sd <- function(values, design) values / sqrt(c(svyvar(values, design)))
sera <- update(sera, peptide = per_sd(log(sera$variables$SSBNP), sera))
early <- design(early, ifelse(is.na(early$WTMEC4YR), early$WTMEC2YR / 3, early$WTMEC4YR * 2 / 3))
early <- subset(early, !is.na(months) & !is.na(bmi))

fasting <- rbind(release("2005_2006", "_D", list(TRIGLY_D = c("LBXTR", "WTSAF2YR"))),
                 release("2007_2008", "_E", list(TRIGLY_E = c("LBXTR", "WTSAF2YR"))))
women <- subset(design(fasting, fasting$WTSAF2YR / 2), !is.na(months) & !is.na(LBXTR) & RIAGENDR == 2)

cat(toJSON(auto_unbox = TRUE, digits = NA, pretty = TRUE, list(
  obesity = crude_and_by_age(~y, obese),
  obesity_few = c(crude_and_by_age(~y, few), list(interval = c(confint(svyciprop(~y, few, method = "beta"))))),
  cholesterol_women = crude_and_by_age(~LBXTC, subset(recent, !is.na(LBXTC) & RIAGENDR == 2)),
  hba1c_mean = estimate(svymean(~LBXGH, subset(early, !is.na(LBXGH)))),
  hba1c_sd = sqrt(unname(coef(svyvar(~LBXGH, subset(early, !is.na(LBXGH)))))),
  hba1c = cox(Surv(months, dead) ~ LBXGH + age + capped + RIAGENDR + bmi, subset(early, !is.na(LBXGH)), 1),
  ethnicity = cox(Surv(months, dead) ~ factor(RIDRETH1, c(3, 4, 1, 5, 2)) + age + capped + RIAGENDR + bmi, early, 1:4),
  arm = cox(Surv(months, dead) ~ BMXARMC + age + capped + RIAGENDR + bmi,
            subset(early, !is.na(BMXARMC) & !RIDEXPRG %in% 1 & (SMQ020 %in% 2 | SMQ040 %in% 1:3)), 1),
  peptide = cox(Surv(months, dead) ~ peptide + age + capped + RIAGENDR + bmi, sera, 1),
  by_age = cox(Surv(age, age + months / 12, dead) ~ LBXGH + bmi + strata(RIAGENDR, capped),
               subset(early, !is.na(LBXGH) & months > 0), 1),
  triglycerides = cox(Surv(months, cause %in% 1) ~ log(LBXTR) + age + capped, women, 1)
)), "\n")
