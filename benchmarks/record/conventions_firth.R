# Firth's fit to the endometrial data, by two R packages, for "From R and statsmodels".
# Run from the repository's root, with logistf, brglm2 and jsonlite installed.
tumours <- read.csv("glmnotes/datasets/endometrial.csv")
first <- logistf::logistf(HG ~ NV + PI + EH, tumours)
second <- glm(HG ~ NV + PI + EH, binomial, tumours, method = brglm2::brglmFit)

nv <- function(fit) unname(c(coef(fit)["NV"], sqrt(diag(vcov(fit)))[2], confint(fit)["NV", ]))
jsonlite::write_json(
  list(
    version = as.character(getRversion()),
    logistf_version = as.character(packageVersion("logistf")),
    brglm2_version = as.character(packageVersion("brglm2")),
    logistf = nv(first),
    brglm2 = nv(second)
  ),
  "tests/recorded/programs/conventions_firth.json",
  auto_unbox = TRUE, digits = 10, pretty = TRUE
)
