// Finds the places at which a line of TeX may be broken. It knows nothing of the page.
window.gnTex = (() => {
  const TOKEN = /\\(?:begin|end)\{[^}]*\}|\\\\(?:\[[^\]]*\])?|\\[a-zA-Z]+|\\.|\s+|./gsu;
  const OPENS = /^(\{|\\left|\\begin\{.*)$/, CLOSES = /^(\}|\\right|\\end\{.*)$/;
  const RELATION = new RegExp(String.raw`^([=<>]|\\(leq?|geq?|neq?|lt|gt|ll|gg|approx|sim|simeq`
    + "|equiv|propto|to|succeq|preceq|succ|prec|iff|implies|overset|stackrel|xrightarrow"
    + "|(Long)?[Rr]ightarrow|longrightarrow|(Longl|L)eftrightarrow))$");
  const SIGN = /^([+-]|\\pm|\\mp)$/;
  // A sign or a relation that follows one of these belongs to it.
  const PREFIX = /^([\^_,:]|\\not|\\cdot|\\times|\\[Bb]igg?m?)$/;
  const BLANK = /^(\s+|\\[,;:! ])$/;

  // Cut TeX into its outermost items: single tokens, and groups such as {...} or \left(...\right).
  function items(tex) {
    const found = [];
    let depth = 0, delimiterDue = false;
    for (const token of tex.match(TOKEN) ?? []) {
      if (depth > 0 || delimiterDue) found[found.length - 1] += token;
      else found.push(token);
      if (delimiterDue) {
        delimiterDue = !token.trim();
      } else {
        depth += OPENS.test(token) - CLOSES.test(token);
        delimiterDue = token === "\\left" || token === "\\right";
      }
    }
    return found;
  }

  // Split at the items that match a pattern, and drop those items.
  function splitAt(tex, separator) {
    const parts = [""];
    for (const item of items(tex)) {
      if (separator.test(item)) parts.push("");
      else parts[parts.length - 1] += item;
    }
    return parts.map((part) => part.trim());
  }

  // Split before each item that `breaks(item, previous)` accepts, outside all brackets.
  function breakBefore(tex, breaks) {
    const parts = [""];
    let brackets = 0, previous = null;
    for (const item of items(tex)) {
      if (previous !== null && brackets === 0 && breaks(item, previous, parts.at(-1))) parts.push("");
      parts[parts.length - 1] += item;
      brackets += /^([([]|\\\{|\\langle|\\lvert|\\lVert)$/.test(item);
      brackets -= /^([)\]]|\\\}|\\rangle|\\rvert|\\rVert)$/.test(item);
      if (!BLANK.test(item)) previous = item;
    }
    return parts;
  }

  const isOperand = (item) => ![RELATION, SIGN, PREFIX].some((kind) => kind.test(item));
  const isLarge = (item) => /^\\(left\b|begin\{|[dt]?frac$|sum$|int$|prod$)/.test(item);

  return {
    items,
    splitAt,
    startsWithRelation: (tex) => RELATION.test(items(tex.trim())[0] ?? ""),
    sides: (tex) => breakBefore(tex, (item, previous) => RELATION.test(item) && isOperand(previous)),
    listed: (tex) => breakBefore(tex, (item, previous) => previous === "," && !BLANK.test(item)),
    terms: (tex) => breakBefore(tex, (item, previous) => SIGN.test(item) && isOperand(previous)),
    // A product may break at a multiplication sign, or between two large factors.
    factors: (tex) => breakBefore(tex, (item, previous, soFar) =>
      /^\\(cdot|times)$/.test(item)
      || (isLarge(item) && isOperand(previous) && /(\\,|\\right\W|matrix\})\s*$/.test(soFar))),
    // The name and the contents of an environment, if the TeX is that and nothing else.
    environment(tex) {
      const [only, ...rest] = items(tex.trim());
      const [, name, body] = /^\\begin\{([^}]*)\}(.*)\\end\{\1\}$/s.exec(only ?? "") ?? [];
      const after = rest.join("").trim();
      return name && /^[.,;]?$/.test(after) ? { name, body: body + after } : {};
    },
  };
})();
