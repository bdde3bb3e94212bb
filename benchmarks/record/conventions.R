# What R prints for the examples in "From R and statsmodels" and the Clinic.
# Run from the repository's root, with MASS, sandwich and jsonlite installed.
library(MASS)
library(sandwich)
for (path in Sys.glob("glmnotes/datasets/*.csv")) {
  assign(sub("[.]csv$", "", basename(path)), read.csv(path))
}
error <- function(fit, term, covariance = vcov(fit)) sqrt(covariance[term, term])

timber <- Volume ~ log(Girth) + log(Height)
volume <- glm(timber, Gamma("log"), trees)
short <- glm(timber, Gamma("log"), trees, weights = as.numeric(Height < 85))
deleted <- glm(timber, Gamma("log"), trees, subset = Height < 85)
thin <- update(volume, . ~ log(Girth))
salary <- glm(Salary ~ log(Years) + I(log(Years)^2) + Hits, Gamma("log"), hitters)
infected <- glm(present ~ trt + week, binomial, bacteria)
absence <- Days ~ Eth + Sex + Age + Lrn
given <- glm(absence, negative.binomial(1.275), quine)
estimated <- glm.nb(absence, quine)
deaths <- cbind(killed, n - killed) ~ dose
careless <- suppressWarnings(glm(killed / n ~ dose, binomial, beetles))
damage <- glm(incidents ~ type + factor(year) + factor(period), poisson, ships, offset = log(service))
grade <- glm(HG ~ NV + PI + EH, binomial, endometrial)
tiny <- glm(timber, gaussian("log"), transform(trees, Volume = Volume / 1e6))

found <- list(
  version = as.character(getRversion()),
  MASS = as.character(packageVersion("MASS")),
  sandwich = as.character(packageVersion("sandwich")),
  expected = error(salary, 1),
  HC0 = error(salary, 1, sandwich(salary)),
  HC3 = error(salary, 1, vcovHC(salary)),
  clustered = error(infected, "week", vcovCL(infected, cluster = ~ID)),
  wald = confint.default(volume)["log(Height)", ],
  profile = suppressMessages(confint(volume))["log(Height)", ],
  score = with(anova(thin, volume, test = "Rao"), Rao[2] / summary(volume)$dispersion),
  given_shape = error(given, "EthN"),
  shape = estimated$theta,
  shape_error = estimated$SE.theta,
  estimated_shape = error(estimated, "EthN"),
  quasibinomial = error(glm(deaths, quasibinomial, beetles), "dose"),
  aic = AIC(volume),
  aic_doubled = AIC(update(volume, weights = rep(2, 31))),
  binomial_aic = AIC(glm(deaths, binomial, beetles)),
  binomial_aic_doubled = AIC(glm(deaths, binomial, beetles, weights = rep(2, 8))),
  binomial_aic_twice_the_trials = AIC(glm(deaths, binomial, transform(beetles, killed = 2 * killed, n = 2 * n))),
  short_df = df.residual(short),
  short_error = suppressWarnings(error(short, "log(Girth)")),
  short_aic = AIC(short),
  short_sandwich = suppressWarnings(error(short, "log(Girth)", sandwich(short))),
  deleted_sandwich = error(deleted, "log(Girth)", sandwich(deleted)),
  null = damage$null.deviance,
  null_without_intercept = update(damage, . ~ . - 1)$null.deviance,
  leverage = hatvalues(salary)[[1]],
  aliased = coef(glm(time ~ log(conc) + log(conc^2) + lot, Gamma("log"), clotting))[[2]],
  nv = coef(grade)[["NV"]],
  nv_error = error(grade, "NV"),
  tolerance = glm.control()$epsilon,
  tiny = coef(tiny)[["log(Height)"]],
  tiny_steps = tiny$iter,
  tiny_converged = tiny$converged,
  careless_p = coef(summary(careless))["dose", 4]
)
jsonlite::write_json(
  lapply(found, unname), "tests/recorded/programs/conventions.json",
  auto_unbox = TRUE, digits = 10, pretty = TRUE
)
