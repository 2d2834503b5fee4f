# Writes published.json with R (packages survey, foreign and jsonlite), straight from CDC's files:
#   Rscript published.R DATA_FOLDER > published.json
suppressMessages({ library(survey); library(jsonlite) })
folder <- commandArgs(trailingOnly = TRUE)[1]

xpt <- function(name, ...) {
  plain <- tempfile()
  path <- list.files(folder, paste0("^", name, "\\.xpt"), recursive = TRUE, full.names = TRUE)
  packed <- gzfile(path, "rb")
  writeBin(readBin(packed, "raw", 1e8), plain)
  close(packed)
  unique(foreign::read.xport(plain)[c("SEQN", ...)])
}
people <- function(suffix, ...) {
  demo <- xpt(paste0("DEMO", suffix), "RIDAGEYR", "RIDEXPRG", "SDMVPSU", "SDMVSTRA", "WTINT2YR", "WTMEC2YR")
  Reduce(function(a, b) merge(a, b, all.x = TRUE), list(...), demo)
}
design <- function(rows, weight) {
  rows$weight <- ifelse(is.na(rows[[weight]]), 0, rows[[weight]])
  subset(svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~weight, nest = TRUE, data = rows), weight > 0)
}
mean_of <- function(values, design, times = 1) {
  found <- svymean(times * as.numeric(values), design)
  list(value = unname(coef(found)), se = c(SE(found)))
}
percent <- function(condition, design) mean_of(eval(substitute(condition), design$variables), design, 100)
percentile <- function(formula, design, share) {
  found <- svyquantile(formula, design, share)[[1]]
  list(value = found[1], ci_low = found[2], ci_high = found[3], se = found[4])
}
adults <- function(design) subset(design, RIDAGEYR >= 20 & !RIDEXPRG %in% 1)

i <- people("_I", xpt("PBCD_I", "LBXBPB", "WTSH2YR"), xpt("RXQ_RX_I", "RXDUSE"), xpt("GLU_I", "LBXGLU", "WTSAF2YR"),
            xpt("DR1TOT_I", "DR1TKCAL"), xpt("DR2TOT_I", "DR2TKCAL", "WTDR2D"))
lead <- subset(design(i, "WTSH2YR"), !is.na(LBXBPB) & RIDAGEYR >= 1)
logs <- svymean(~log(LBXBPB), lead)
limits <- exp(confint(logs, df = degf(lead)))
asked <- subset(design(i, "WTINT2YR"), RXDUSE %in% 1:2)
two_days <- subset(design(i, "WTDR2D"), RIDAGEYR >= 20 & !is.na(DR1TKCAL + DR2TKCAL))
fasting <- subset(design(i, "WTSAF2YR"), RIDAGEYR >= 20 & !is.na(DR1TKCAL) & LBXGLU >= 100)

pressure <- subset(design(people("_J", xpt("BPX_J", "BPXDI1")), "WTMEC2YR"), RIDAGEYR >= 40 & !is.na(BPXDI1))

early <- rbind(people("", xpt("LAB10AM", "LBXGLU", "WTSAF4YR"), xpt("DIQ", "DIQ010")),
               people("_B", xpt("L10AM_B", "LBXGLU", "WTSAF4YR"), xpt("DIQ_B", "DIQ010")))
early <- subset(adults(design(early, "WTSAF4YR")), !is.na(LBXGLU) & DIQ010 %in% 1:3)
early <- update(early, today = 1.023 * (0.9815 * LBXGLU + 3.5707 + 1.148) - 0.5108)

l <- people("_L", xpt("BMX_L", "BMXBMI"), xpt("TCHOL_L", "LBXTC", "WTPH2YR"), xpt("GHB_L", "LBXGH"),
            xpt("GLU_L", "LBXGLU", "WTSAF2YR"), xpt("DIQ_L", "DIQ010"), xpt("BPQ_L", "BPQ150"),
            xpt("BPXO_L", paste0("BPXOSY", 1:3), paste0("BPXODI", 1:3)))
l$systolic <- rowMeans(l[paste0("BPXOSY", 1:3)], na.rm = TRUE)
l$diastolic <- rowMeans(l[paste0("BPXODI", 1:3)], na.rm = TRUE)
weighed <- subset(adults(design(l, "WTMEC2YR")), !is.na(BMXBMI))

cat(toJSON(auto_unbox = TRUE, digits = NA, pretty = TRUE, list(
  lead_95 = percentile(~LBXBPB, lead, 0.95),
  lead_gm = list(value = exp(unname(coef(logs))), ci_low = limits[1], ci_high = limits[2]),
  children = percent(RXDUSE == 1, subset(asked, RIDAGEYR <= 11)),
  older = percent(RXDUSE == 1, subset(asked, RIDAGEYR >= 60)),
  two_days = with(two_days$variables, mean_of((DR1TKCAL + DR2TKCAL) / 2, two_days)),
  fasting_diet = mean_of(fasting$variables$DR1TKCAL, fasting),
  lower = percentile(~BPXDI1, pressure, 0.25),
  middle = percentile(~BPXDI1, pressure, 0.5),
  upper = percentile(~BPXDI1, pressure, 0.75),
  impaired = c(percent(LBXGLU >= 100 & LBXGLU < 126 & DIQ010 != 1, early),
               value_today = percent(today >= 100 & today < 126 & DIQ010 != 1, early)$value),
  obesity = percent(BMXBMI >= 30, weighed),
  severe_obesity = percent(BMXBMI >= 40, weighed),
  hypertension = percent(systolic >= 130 | diastolic >= 80 | BPQ150 %in% 1,
                         subset(design(l, "WTMEC2YR"), RIDAGEYR >= 18 & !RIDEXPRG %in% 1 & !is.na(systolic))),
  high_cholesterol = percent(LBXTC >= 240, subset(design(l, "WTPH2YR"), RIDAGEYR >= 20 & !is.na(LBXTC))),
  diabetes = percent((DIQ010 == 1 | LBXGLU >= 126 | LBXGH >= 6.5) %in% TRUE, adults(design(l, "WTSAF2YR")))
)), "\n")
