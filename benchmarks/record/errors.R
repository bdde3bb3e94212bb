# What R prints for the examples of "Which standard error?" and "Three tests".
# Run from the repository's root: Rscript benchmarks/record/errors.R
library(sandwich)

load_table <- function(name) read.csv(file.path("glmnotes/datasets", paste0(name, ".csv")))
error_of <- function(covariance, name) sqrt(covariance[name, name])
out <- list(
  version = as.character(getRversion()),
  sandwich_version = as.character(packageVersion("sandwich"))
)

salaries <- glm(Salary ~ log(Years) + I(log(Years)^2) + Hits, Gamma("log"), load_table("hitters"))
out$hits <- coef(salaries)[["Hits"]]
out$hits_summary <- error_of(vcov(salaries), "Hits")
out$hits_sandwich <- error_of(sandwich(salaries), "Hits")
out$hits_hc3 <- error_of(vcovHC(salaries), "Hits")

bacteria <- load_table("bacteria")
bacteria$trt <- relevel(factor(bacteria$trt), "placebo")
closely <- glm.control(epsilon = 1e-14, maxit = 1000)
risk <- glm(present ~ trt + week, binomial("log"), bacteria, start = c(-0.3, 0, 0, 0), control = closely)
out$bacteria_coef <- unname(coef(risk))
out$bacteria_clustered <- unname(sqrt(diag(vcovCL(risk, cluster = bacteria$ID, type = "HC0"))))

trees <- load_table("trees")
girth <- glm(Volume > 30 ~ Girth, binomial, trees, control = closely)
out$girth_wald <- coef(summary(girth))["Girth", "z value"]^2
out$girth_ratio <- anova(girth)["Girth", "Deviance"]
out$girth_score <- anova(girth, test = "Rao")["Girth", "Rao"]

beetles <- load_table("beetles")
for (link in c("logit", "cloglog")) {
  bent <- glm(cbind(killed, n - killed) ~ dose + I(dose^2), binomial(link), beetles, control = closely)
  added <- anova(bent, test = "Rao")["I(dose^2)", ]
  out[[paste0("beetles_", link)]] <- c(coef(summary(bent))[3, "z value"]^2, added$Deviance, added$Rao)
}

jsonlite::write_json(
  out, "tests/recorded/programs/errors.json",
  auto_unbox = TRUE, digits = 10, pretty = TRUE
)
