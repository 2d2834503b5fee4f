# Prints the values that test_statistics.py holds: Rscript reference.R
# Bergsma (2013), "A bias-correction for Cramer's V and Tschuprow's T", on R's chi-squared.
corrected <- function(counts) {
  n <- sum(counts)
  r <- nrow(counts)
  k <- ncol(counts)
  phi2 <- unname(chisq.test(counts, correct = FALSE)$statistic) / n
  phi2 <- max(0, phi2 - (r - 1) * (k - 1) / (n - 1))
  sqrt(phi2 / (min(r - (r - 1)^2 / (n - 1), k - (k - 1)^2 / (n - 1)) - 1))
}
hair_by_eye <- margin.table(HairEyeColor, 1:2)
print(unclass(hair_by_eye))
print(corrected(hair_by_eye), digits = 12)
print(corrected(hair_by_eye[1:2, 1:3]), digits = 12)
