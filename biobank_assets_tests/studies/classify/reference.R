# edgeR's tests of the genera of jacobs_ibd, for test_abundance.py.
# Run in this folder: Rscript reference.R REFERENCE_DATA_FOLDER
suppressMessages(library(edgeR))
folder <- file.path(commandArgs(TRUE)[1], "cohorts", "jacobs_ibd")
counts <- t(read.delim(file.path(folder, "genera.counts.tsv.gz"), row.names = 1))
people <- read.delim(file.path(folder, "metadata.tsv.gz"), row.names = 2)
group <- factor(people[colnames(counts), "Study.Group"], c("Normal", "CD", "UC"))
design <- model.matrix(~group)

tested <- which(rowSums(counts > 0) >= 5)
libraries <- calcNormFactors(DGEList(counts[tested, ], lib.size = colSums(counts)))
fit <- glmFit(estimateDisp(libraries, design), design)
tests <- lapply(2:3, function(coef) {
  table <- glmLRT(fit, coef = coef)$table
  data.frame(class_name = levels(group)[coef], column = tested - 1, signif(table[-3], 6))
})
write.csv(do.call(rbind, tests), "reference.csv", row.names = FALSE, quote = FALSE)
