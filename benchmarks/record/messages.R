# Every warning and error in the source of R's functions for GLMs, and those that the code beneath
# them gives when a fit goes wrong. The Clinic has an entry for each. Run from the repository's root.
library(MASS)
for (name in c("crabs", "endometrial", "quine", "trees")) {
  assign(name, read.csv(sprintf("glmnotes/datasets/%s.csv", name)))
}

# The text of an expression, with an ellipsis for whatever is known only when it runs.
wording <- function(code) {
  if (is.character(code)) return(code)
  if ("msg1" %in% all.names(code)) { # predict.lm keeps the start of three messages in a variable
    return(sprintf(code[[2]], "prediction from rank-deficient fit"))
  }
  if (!is.call(code)) return("…")
  switch(deparse1(code[[1]]),
    gettextf = , sprintf = gsub("%[sdf]", "…", wording(code[[2]])),
    ngettext = c(wording(code[[3]]), wording(code[[4]])),
    "…"
  )
}

messages_in <- function(code) {
  if (!is.call(code)) return(NULL)
  parts <- as.list(code)
  if (deparse1(parts[[1]]) %in% c("stop", "warning")) {
    unnamed <- if (is.null(names(parts))) parts[-1] else parts[-1][names(parts)[-1] == ""]
    return(do.call(paste0, lapply(unnamed, wording)))
  }
  if (identical(parts[1:2], list(quote(`<-`), quote(simfun)))) return(NULL) # simulation, not fitting
  unlist(lapply(Filter(is.call, parts), messages_in))
}

functions <- c(
  mget(envir = asNamespace("stats"), c(
    "glm", "glm.fit", "glm.control", "summary.glm", "anova.glm", "anova.glmlist",
    "gaussian", "binomial", "quasibinomial", "poisson", "quasipoisson", "Gamma",
    "inverse.gaussian", "quasi", "make.link", "power",
    "confint.glm", "profile.glm", "confint.profile.glm",
    "predict.glm", "predict.lm", ".checkMFClasses"
  )),
  mget(envir = asNamespace("MASS"), c("glm.nb", "theta.ml", "negative.binomial", "anova.negbin"))
)
# The binomial families build their checks when they are called.
code <- c(lapply(functions, body), as.list(binomial()$initialize))
in_source <- unlist(lapply(code, messages_in))

# What a call says, in order.
said_by <- function(call) {
  said <- character()
  keep <- function(condition) said <<- c(said, conditionMessage(condition))
  quietly <- function(condition) {
    keep(condition)
    tryInvokeRestart("muffleWarning")
    tryInvokeRestart("muffleMessage")
  }
  tryCatch(withCallingHandlers(call, warning = quietly, message = quietly), error = keep)
  said
}

grade <- glm(HG ~ NV + PI + EH, binomial, endometrial)
days <- glm(Days ~ Age, poisson, quine)
steps <- data.frame(x = 1:10, y = rep(0:1, each = 5))
twice <- capture.output(summary(glm(Volume ~ Girth + I(2 * Girth), data = trees)))
provoked <- c(
  said_by(glm(Satellites ~ log(Dark == "yes"), poisson, crabs)),
  said_by(glm(log(Satellites) ~ Width, gaussian, crabs)),
  said_by(glm(Days ~ Age, poisson, quine, offset = log(Days))),
  said_by(glm(Volume ~ log(Girth - 10), Gamma, trees)),
  said_by(glm(Volume ~ Girth, poisson, trees))[1],
  said_by(glm(Volume ~ Girth, gamma, trees)),
  said_by(glm(Volume ~ girth, data = trees)),
  said_by(glm(Volume ~ Girth, data = trees, weights = 1:3)),
  said_by(glm(Days ~ Sex, poisson, quine, subset = Sex == "F")),
  said_by(glm(Sex ~ Days, binomial, quine)),
  said_by(glm(factor(Age) ~ Days, poisson, quine)),
  said_by(glm(I(y + NA) ~ x, binomial, steps)),
  said_by(confint(grade)),
  said_by(confint(glm(y ~ x, binomial, steps))),
  said_by(confint(profile(days, maxsteps = 1))),
  said_by(glm(y ~ x, binomial, steps, mustart = rep(2, 10))),
  said_by(confint(profile(days), test = "Rao")),
  said_by(predict(days, data.frame(Age = "F4"))),
  said_by(predict(days, data.frame(Age = 1))),
  said_by(predict(glm(trees$Volume ~ trees$Girth), trees[1:2, ])),
  said_by(glm.nb(rep(3, 10) ~ 1)),
  said_by(glm.nb(rep(0, 10) ~ 1)),
  grep("singularities", twice, value = TRUE)
)

tidy <- function(messages) unique(trimws(gsub("\\s+", " ", messages)))
jsonlite::write_json(
  list(version = as.character(getRversion()), source = tidy(in_source), provoked = tidy(provoked)),
  "tests/recorded/programs/messages.json",
  auto_unbox = TRUE, pretty = TRUE
)
