// Lays mathematics out so that it can wrap. MathJax 3 never breaks a line, so each display is cut
// into pieces that it typesets one by one, and displays.css arranges them.
(() => {
  const { items, splitAt, listed, sides, terms, factors, environment, startsWithRelation } = gnTex;
  const MARK = /\\quad\s*\{\\scriptsize\s*\\textsf\{(proved|computed|definition|not checked)\}\}/;
  const EXPLANATION = new URL("../book/welcome.html#what-is-checked", document.currentScript.src);
  const SHORT = 24; // characters of TeX: so little fits any screen, and is left whole
  const LONG_INLINE = 48; // characters of TeX, past which a formula in a sentence may break
  const SMALLEST = 0.8; // a display shrinks this far before it scrolls
  const NARROW_LEFT = 0.3; // of the width: a chain's left side may take this much beside wrapped lines

  function add(parent, className, tag = "span") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className }));
  }

  // Add a formula as nested parts. A line then breaks at a relation sooner than inside a sum, and
  // inside a sum sooner than inside a product. The empty group keeps the space before an operator.
  function addParts(parent, tex, cutters = [relationParts, terms, factors]) {
    const [cut, ...finer] = cutters;
    if (!cut || tex.length <= SHORT) {
      const lead = startsWithRelation(tex) ? "{}" : "";
      add(parent, "gn-piece").textContent = `\\(\\displaystyle ${lead}${tex} \\)`;
      return;
    }
    const parts = cut(tex).map((part, i) => (i ? `{}${part}` : part));
    const className = cut === relationParts ? "gn-parts" : "gn-parts gn-sum";
    const holder = parts.length > 1 ? add(parent, className) : parent;
    parts.forEach((part) => addParts(holder, part, finer));
  }

  // A short left side stays with what it equals, and is not left on a line alone.
  function relationParts(tex) {
    const [first, second, ...rest] = sides(tex);
    if (second === undefined) return [first];
    return first.length <= SHORT / 2 ? [first + second, ...rest] : [first, second, ...rest];
  }

  function addFormulas(line, tex) {
    for (const formula of splitAt(tex, /^\\qquad$/).filter(Boolean)) {
      const holder = add(line, "gn-formula");
      splitAt(formula, /^\\quad$/).filter(Boolean).forEach((clause) => addParts(holder, clause));
    }
  }

  // The contents of a cell that is only {\small ...}, or else undefined.
  function noteIn(cell) {
    const [only, ...rest] = items(cell.replace(/^(\\q?quad|\s)+/, ""));
    return rest.length ? undefined : /^\{\\small\b(.*)\}$/s.exec(only ?? "")?.[1];
  }

  // A reason's words become the page's own text, which wraps.
  function addReason(parent, tex) {
    const reason = add(parent, "gn-reason", "div"), all = items(tex);
    let maths = "";
    const flush = () => {
      for (const formula of listed(maths).filter((part) => part.trim())) {
        add(reason, "math").textContent = `\\(${formula} \\)`;
        add(reason, "", "wbr");
      }
      maths = "";
    };
    while (all.length) {
      const item = all.shift();
      if (item === "\\text" && /^\{([^\\${}]|\\[_%&#${}])*\}$/.test(all[0] ?? "")) {
        flush();
        reason.append(all.shift().slice(1, -1).replace(/\\(.)/g, "$1").replaceAll("'", "’"));
      } else {
        maths += item;
      }
    }
    flush();
  }

  function addChain(body, rows) {
    const chain = add(body, "gn-chain", "div");
    for (const [left, right = "", , reason] of rows) {
      const note = noteIn(left + right);
      if (note !== undefined) {
        addReason(chain, note);
        chain.lastChild.classList.add("gn-own-row");
        continue;
      }
      addFormulas(add(chain, "gn-left", "div"), left);
      addFormulas(add(chain, "gn-right", "div"), right);
      if (reason) addReason(chain, noteIn(reason) ?? reason);
    }
  }

  function addDisplay(body, tex) {
    const { name, body: inside } = environment(tex);
    if (!/^(aligned|gathered|split|align)$/.test(name)) {
      const note = noteIn(tex);
      if (note === undefined) addFormulas(add(body, "gn-line", "div"), tex);
      else addReason(body, note);
      return;
    }
    const rows = splitAt(inside, /^\\\\/).filter(Boolean).map((row) => splitAt(row, /^&$/));
    const isChain = rows.some((cells) => cells.length > 1)
      && rows.every((cells) => cells.length <= 2 || (cells.length === 4 && !cells[2]));
    if (isChain) {
      addChain(body, rows);
    } else { // several columns of equations become formulas side by side
      const joined = (cells) => cells.map((cell, i) => (i && i % 2 === 0 ? "\\qquad " : " ") + cell);
      rows.forEach((cells) => addDisplay(body, joined(cells).join("").trim()));
    }
  }

  function layOut(display) {
    const number = display.querySelector(".eqno");
    number?.remove();
    const tex = display.textContent.trim().replace(/^\\\[|\\\]$/g, "");
    display.replaceChildren();
    display.classList.add("gn-display");
    const body = add(display, "gn-body", "div"), tags = add(display, "gn-tags", "div");
    addDisplay(body, tex.replace(MARK, "").replace(/^\s*\\displaystyle\b/, "").trim());
    add(tags, "gn-scroll-hint").textContent = "scroll →";
    if (number) tags.append(number);
    const [, status] = MARK.exec(tex) ?? [];
    if (status) {
      Object.assign(add(tags, "gn-status", "a"),
        { textContent: status, href: EXPLANATION, tabIndex: -1, title: "What is checked" });
    }
  }

  // Choose the first arrangement that fits. They are described in displays.css.
  function fit(display) {
    const body = display.querySelector(".gn-body");
    const overflows = () => body.scrollWidth > body.clientWidth + 1;
    const leftIsWide = () =>
      body.querySelector(".gn-left").offsetWidth > NARROW_LEFT * display.clientWidth;
    body.style.fontSize = "";
    if (body.querySelector(".gn-chain")) {
      for (const arrangement of ["beside", "under", "wrapped", "stacked"]) {
        display.dataset.arrangement = arrangement;
        if (!overflows() && !(arrangement === "wrapped" && leftIsWide())) break;
      }
    }
    const scale = 0.99 * body.clientWidth / body.scrollWidth;
    if (overflows()) body.style.fontSize = `${100 * Math.max(scale, SMALLEST)}%`;
    display.classList.toggle("gn-scrolls", overflows());
  }

  // Fit again when a display's width changes, as it does when a solution is unfolded.
  const fittedAt = new WeakMap();
  function fitIfResized(display) {
    if (display.clientWidth === fittedAt.get(display)) return;
    fittedAt.set(display, display.clientWidth);
    if (display.clientWidth) fit(display);
  }
  const watcher = new ResizeObserver((entries) =>
    requestAnimationFrame(() => entries.forEach((entry) => fitIfResized(entry.target))));

  // Let a long formula in a sentence break as TeX would, at its relations and signs.
  function breakInline(formula) {
    const tex = formula.textContent.slice(2, -2);
    const parts = tex.length > LONG_INLINE ? sides(tex).flatMap(terms) : [tex];
    const pieces = parts.map((part, i) => {
      const piece = formula.cloneNode();
      piece.textContent = `\\(${i ? "{}" : ""}${part} \\)`;
      return piece;
    });
    formula.replaceWith(...pieces.flatMap((piece, i) =>
      (i ? [document.createElement("wbr"), piece] : [piece])));
    return pieces;
  }

  // Keep a formula on one line with the punctuation, or the ending, that touches it.
  function bindToNeighbours(formula) {
    const { previousSibling: before, nextSibling: after } = formula;
    const opening = /[([“‘]*$/.exec(before?.data ?? "")[0];
    const closing = /^\S{0,12}/.exec(after?.data ?? "")[0];
    if (!opening && !closing) return;
    if (opening) before.data = before.data.slice(0, -opening.length);
    if (closing) after.data = after.data.slice(closing.length);
    const bound = Object.assign(document.createElement("span"), { className: "gn-bound" });
    formula.replaceWith(bound);
    bound.append(opening, formula, closing);
  }

  // Lay out and typeset the mathematics inside an element.
  window.gnTypeset = async (root) => {
    const displays = [...root.querySelectorAll("div.math:not(.gn-display)")]
      .filter((display) => display.textContent.includes("\\["));
    displays.forEach(layOut);
    [...root.querySelectorAll("span.math")]
      .filter((formula) => formula.textContent.startsWith("\\("))
      .flatMap(breakInline).forEach(bindToNeighbours);
    await MathJax.typesetPromise([root]);
    for (const display of displays) {
      fitIfResized(display);
      watcher.observe(display);
    }
  };

  MathJax.startup = {
    async pageReady() {
      await gnTypeset(document.body);
      // Typesetting has moved whatever the address points to. After Back, the reader's place stands.
      const arrived = performance.getEntriesByType("navigation")[0]?.type === "navigate";
      if (arrived) document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
    },
  };
})();
