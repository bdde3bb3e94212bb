# What glm does with the example of "Saddles and trust regions". Run from the repository's root.
x <- c(-2, 0, 0, 0, 2)
y <- c(10, 1, 1, 1, 10)
fit <- glm(y ~ x, family = gaussian("log"))

jsonlite::write_json(
  list(
    version = as.character(getRversion()),
    converged = as.integer(fit$converged),
    means = unname(fitted(fit)),
    deviance = deviance(fit)
  ),
  "tests/recorded/programs/saddles.json",
  auto_unbox = TRUE, digits = 10, pretty = TRUE
)
