# What MASS::glm.nb does in "Choosing a variance function". Run from the repository's root.
absence <- Days ~ Eth + Sex + Age + Lrn
fit <- MASS::glm.nb(absence, MASS::quine)
without <- update(fit, . ~ . - Eth)
by_age <- update(fit, . ~ . + Eth:Age)
# The book's table is from MASS 7.3-60. In 7.3-66 one count differs, so read the book's own copy.
visits <- read.csv("glmnotes/datasets/epilepsy.csv")
patients <- aggregate(seizures ~ subject + trt + base, visits, sum)
trial <- MASS::glm.nb(seizures ~ log(base) + trt, patients)
even <- suppressWarnings(MASS::glm.nb(y ~ 1, data.frame(y = c(2, 3, 3, 4, 3, 3))))

jsonlite::write_json(
  list(
    version = as.character(getRversion()),
    coef = unname(coef(fit)),
    se = unname(sqrt(diag(vcov(fit)))),
    shape = fit$theta,
    shape_se = fit$SE.theta,
    aic = AIC(fit),
    ratio = fit$twologlik - without$twologlik,
    interaction_p = pchisq(by_age$twologlik - fit$twologlik, 3, lower.tail = FALSE),
    interval = unname(suppressMessages(confint(fit, "EthN"))),
    drug = coef(trial)[["trtprogabide"]],
    even_shape = even$theta,
    even_warning = even$th.warn
  ),
  "tests/recorded/programs/choosing.json",
  auto_unbox = TRUE, digits = 10, pretty = TRUE
)
