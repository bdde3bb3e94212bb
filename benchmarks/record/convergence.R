# What R prints for the examples of "Why IRLS fails to converge", "When there is no maximum" and
# "What to report". Run from the repository's root: Rscript benchmarks/record/convergence.R

load_table <- function(name) read.csv(file.path("glmnotes/datasets", paste0(name, ".csv")))

# A fit with the text of its warnings, or the text of its error.
attempt <- function(call) {
  said <- character()
  note <- function(w) {
    said <<- union(said, conditionMessage(w))
    invokeRestart("muffleWarning")
  }
  fit <- tryCatch(withCallingHandlers(call, warning = note), error = conditionMessage)
  list(fit = fit, warnings = I(said))
}
out <- list(version = as.character(getRversion()))

heart <- load_table("heart")
risk <- cbind(Deaths, Patients - Deaths) ~
  factor(AgeGroup) + factor(Severity) + factor(Delay) + factor(Region)
start <- c(log(sum(heart$Deaths) / sum(heart$Patients)), rep(0, 8))
short <- attempt(glm(risk, binomial("log"), heart, start = start))
long <- attempt(glm(risk, binomial("log"), heart, start = start, maxit = 1000))
out$heart_error <- attempt(glm(risk, binomial("log"), heart))$fit
out$heart_warnings <- short$warnings
out$heart_steps <- c(long$fit$iter, short$fit$iter)
out$heart_deviances <- c(long$fit$deviance, short$fit$deviance)

trees <- load_table("trees")
timber <- lapply(c(1, 1e3, 1e6), function(unit) {
  glm(Volume / unit ~ log(Girth) + log(Height), gaussian("log"), trees)
})
out$timber_steps <- sapply(timber, function(fit) fit$iter)
out$timber_height <- sapply(timber, function(fit) coef(fit)[[3]])
out$timber_in_millions <- out$timber_height[[3]]
out$timber_converged <- sapply(timber, function(fit) fit$converged)
out$epsilon <- glm.control()$epsilon
rule <- grep("abs(dev - devold)", deparse(glm.fit, width.cutoff = 500), fixed = TRUE, value = TRUE)
out$rule <- trimws(rule)
out$rule_constant <- as.numeric(sub(".*/\\(([0-9.]+) \\+.*", "\\1", rule))
out$trees_warnings <- attempt(glm(Volume > 30 ~ Girth, binomial("probit"), trees))$warnings

tumours <- attempt(glm(HG ~ NV + PI + EH, binomial, load_table("endometrial")))
nv <- summary(tumours$fit)$coefficients["NV", ]
out$nv <- unname(nv[1:2])
out$nv_wald <- unname(nv[3:4])
out$nv_converged <- tumours$fit$converged
out$nv_warnings <- tumours$warnings

ships <- subset(load_table("ships"), type == "D" & service > 0)
based <- glm(incidents ~ factor(year) + offset(log(service)), poisson, ships)
out$ships_intercept <- unname(summary(based)$coefficients[1, 1:2])
out$ships_converged <- based$converged

males <- Satellites ~ I(Width - 21) + Dark + GoodSpine
edge <- attempt(glm(males, poisson("identity"), load_table("crabs"), start = rep(1, 4)))
out$crabs_deviance <- edge$fit$deviance
out$crabs_errors <- unname(summary(edge$fit)$coefficients[, 2])
out$crabs_warnings <- edge$warnings

jsonlite::write_json(
  out, "tests/recorded/programs/convergence.json",
  auto_unbox = TRUE, digits = 10, pretty = TRUE
)
