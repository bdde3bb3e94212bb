"""Each definition in the table of notation is what the package computes, for one gamma row."""

import sympy as sp

import glmnotes as gn


def tie(text):
    beta, mu = sp.symbols("beta mu", positive=True)
    x, y, w, phi = 2, 3, 5, 7
    model = gn.GLM([[x]], [y], "gamma", "log", weights=[w])
    point = model.exactly_at([beta], dispersion=phi)
    (mean,), (eta,), (step,) = point.mean, point.eta, gn.scoring(point)
    formulas = model.family.variance, model.link.predictor
    V, g = (sp.Lambda(mu, formula.subs(*formula.free_symbols, mu)) for formula in formulas)

    text.let({"V": V, "g": g, r"\nabla": beta, r"\phi": phi, "w_i": w, "y_i": y, "d": step})
    text.let({r"\eta": eta, r"\mu": mean, r"\eta_i": eta, r"\mu_i": mean, r"\ell": point.loglik})
    text.let({r"\mu_i'": mean.diff(beta) / x, "U": point.score, "s": point.slope([step])})
    text.let({"H": point.loglik.diff(beta, 2)})
    text.defines(r"\eta = g(\mu)", r"s = U^{\mathsf T}d")
    text.defines(r"\nabla^2\ell", equals=-point.observed)
    text.defines("-H", equals=point.observed)
    text.defines(r"w_i\mu_i'/(\phi V(\mu_i))", equals=point.score[0] / (x * (y - mean)))
    text.defines(r"\eta_i + (y_i - \mu_i)\,g'(\mu_i)", equals=x * (beta + step))

    for source, name, family in [
        (r"V(\mu) = \mu^\xi", r"\xi", gn.tweedie(3)),
        (r"V(\mu) = \mu + \mu^2/k", "k", gn.negative_binomial(3)),
    ]:
        (symbol,) = family.variance.free_symbols
        text.let({r"\mu": symbol, name: 3, r"V(\mu)": family.variance})
        text.defines(source)
    text.mentions(r"\operatorname{Var} Y_i = \phi V(\mu_i)/w_i", r"\partial\mu_i/\partial\beta_j")
    text.mentions("X^2", r"\sigma_i^2", r"\sigma^2", r"\beta - \hat\beta", r"\phi/w")
