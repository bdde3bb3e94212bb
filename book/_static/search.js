// Searches the passages that glmnotes_search.py lists. Sphinx's own search finds only whole pages,
// needs every word of a query, and shows raw TeX. Its stemmer and stop words are used here.
(() => {
  const MOST_RESULTS = 25;
  const EXTRACT = 36; // words
  const USUAL_LENGTH = 150; // keywords: in a longer passage, each mention counts for less
  const FORMULA = /\\\(.*?\\\)/gs;
  // What a match adds to a passage's score, as a multiple of the weight of the query's words.
  const BONUS = { heading: 2, phrase: 2, definition: 12 };

  const stemmer = new Stemmer(), stems = new Map();
  const words = (text) => text.replace(FORMULA, " ").toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
  const stem = (word) => stems.get(word) ?? stems.set(word, stemmer.stemWord(word)).get(word);
  const keywords = (text) => words(text).filter((word) => !stopwords.includes(word)).map(stem);
  const texts = gnPassages.map((passage) => keywords(`${passage.heading} ${passage.text}`));
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

  // The length of the longest run of words, perhaps with gaps, that two lists have in common.
  function inCommon(first, second) {
    let lengths = Array(second.length + 1).fill(0);
    for (const word of first) {
      const next = [0];
      second.forEach((other, j) =>
        next.push(word === other ? lengths[j] + 1 : Math.max(next[j], lengths[j + 1])));
      lengths = next;
    }
    return lengths.at(-1);
  }

  // Passages that quote a program's message of which the query has most, or is a piece. Whatever
  // else was pasted with it, such as a prefix, a traceback or other numbers, costs nothing.
  function byMessage(query) {
    const pasted = words(query), results = [];
    for (const passage of gnPassages) {
      for (const message of passage.messages) {
        const quoted = words(message), shared = inCommon(quoted, pasted);
        const hasMost = shared >= 2 && shared >= 0.6 * quoted.length;
        // Three words of a long message, such as "negative binomial family", may be just a subject.
        const isPiece = shared === pasted.length && shared >= (quoted.length <= 6 ? 3 : 4);
        const score = shared - (quoted.length - shared) * shared / quoted.length;
        if (hasMost || isPiece) results.push({ passage, score, extract: message });
      }
    }
    return results.sort((a, b) => b.score - a.score);
  }

  // Passages with at least half of the query, by weight. A rare word weighs more than a common one.
  function byWords(query) {
    const phrase = keywords(query), wanted = [...new Set(phrase)];
    const weights = new Map(wanted.map((word) => {
      const having = texts.filter((text) => text.includes(word)).length;
      return [word, Math.log(1 + texts.length / Math.max(having, 1))];
    }));
    const weightIn = (text) => sum(wanted.filter((w) => text.includes(w)).map((w) => weights.get(w)));
    const whole = weightIn(wanted), spaced = (list) => ` ${list.join(" ")} `;

    return gnPassages.flatMap((passage, i) => {
      const text = texts[i], share = weightIn(text) / whole;
      if (!(share >= 0.5)) return [];
      const discount = Math.min(1, USUAL_LENGTH / text.length);
      const count = (word) => text.filter((other) => other === word).length * discount;
      let score = sum(wanted.map((word) => weights.get(word) * Math.log1p(count(word))));
      score += BONUS.heading * weightIn(keywords(passage.heading));
      if (spaced(text).includes(spaced(phrase))) score += BONUS.phrase * whole;
      if (passage.terms.some((term) => spaced(keywords(term)) === spaced(phrase))) {
        score += BONUS.definition * whole;
      }
      return [{ passage, score: score * share ** 2, extract: passage.text }];
    }).sort((a, b) => b.score - a.score);
  }

  // Write the stretch of a text that holds most of the query. A formula counts as one word.
  function writeExtract(paragraph, text, query) {
    const wanted = new Set(keywords(query));
    const tokens = text.match(/(?:\\\(.*?\\\)|\S)+/gs) ?? [];
    const hits = tokens.map((token) => keywords(token).filter((word) => wanted.has(word)));
    const variety = (start) => new Set(hits.slice(start, start + EXTRACT).flat()).size;
    const starts = hits.flatMap((found, i) => (found.length ? [Math.max(0, i - EXTRACT / 4)] : []));
    const start = starts.reduce((best, i) => (variety(i) > variety(best) ? i : best), starts[0] ?? 0);
    if (start > 0) paragraph.append("… ");
    tokens.slice(start, start + EXTRACT).forEach((token, i) => {
      const word = add(paragraph, hits[start + i].length ? "mark" : "span", token);
      if (token.includes("\\(")) word.className = "gn-bound mathjax_process";
      paragraph.append(" ");
    });
    if (start + EXTRACT < tokens.length) paragraph.append("…");
  }

  function add(parent, tag, textContent = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent }));
  }

  // The passages that answer a query, best first, each with the text to take its extract from.
  window.gnSearch = (query) => [...byMessage(query), ...byWords(query)]
    .filter((result, i, all) => all.findIndex((other) => other.passage === result.passage) === i);

  // MathJax typesets the page afterwards, extracts and all.
  function show(query) {
    const results = gnSearch(query);
    const holder = document.getElementById("search-results");
    const shown = results.slice(0, MOST_RESULTS);
    const count = `${results.length} ${results.length === 1 ? "passage" : "passages"}`;
    const summary = shown.length < results.length ? `The best ${shown.length} of ${count}` : count;
    add(holder, "p", results.length ? `${summary}.` : "Nothing was found. Try fewer words.");
    const list = add(holder, "ol");
    for (const { passage, extract } of shown) {
      const item = add(list, "li");
      add(item, "a", passage.heading).href = passage.address;
      if (passage.chapter !== passage.heading) add(item, "small", passage.chapter);
      writeExtract(add(item, "p"), extract, query);
    }
  }

  // The document is parsed, but MathJax has not yet started, when it becomes interactive.
  document.addEventListener("readystatechange", () => {
    const query = new URLSearchParams(location.search).get("q") ?? "";
    const field = document.querySelector(".bd-search-container input");
    field.value = query;
    if (query.trim()) show(query);
    else field.focus();
  }, { once: true });
})();
