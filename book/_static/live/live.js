// The buttons of live cells and answer boxes. All the mathematics is done by Python, in worker.js.
(() => {
  const home = document.currentScript.src;
  const address = (name) => new URL(name, home);
  const FAILURES = {
    disk: "This needs the book to come from a web server. Read it online, or run “make serve”.",
    download: "The download failed. Check your connection, and try again.",
    start: "Python could not start. It needs a recent browser, with some memory to spare.",
    crash: "Python ran out of room and has been shut down. Your text is kept.",
    stop: "Stopped. Your text is kept.",
  };
  const VERDICTS = { right: "Right.", wrong: "Not yet.", unreadable: "Not checked." };
  const TABLE_TAGS = ["DIV", "P", "SPAN", "TABLE", "THEAD", "TBODY", "TR", "TH", "TD"];

  function element(tag, className, ...children) {
    const node = Object.assign(document.createElement(tag), { className });
    node.append(...children);
    return node;
  }

  // Python: one worker for the page, which takes the jobs in order.

  let worker = null;
  let ready = false;
  const jobs = [];

  function startPython() {
    if (worker) return;
    worker = new Worker(address("worker.js"), { type: "module" });
    worker.onerror = () => endPython(ready ? "crash" : "download");
    worker.onmessage = ({ data }) => {
      if (data.failure) return endPython(data.failure);
      if (data.reply) jobs.shift().resolve(data.reply);
      ready ||= Boolean(data.ready);
      showProgress(data.progress);
    };
  }

  function endPython(reason) {
    worker?.terminate();
    [worker, ready] = [null, false];
    for (const job of jobs.splice(0)) job.reject(reason);
  }

  function showProgress({ loaded, total } = {}) {
    jobs.forEach(({ place }, position) => {
      let words = position ? "Waiting for another cell…" : "Running…";
      if (!ready) words = loaded >= total ? "Starting Python…" : "Downloading Python…";
      const status = place.querySelector(".gn-message");
      if (status.textContent !== words) say(place, "busy", words, element("progress", ""));
      if (loaded < total) status.lastChild.value = loaded / total;
    });
  }

  function ask(place, request) {
    startPython();
    worker.postMessage(request);
    return new Promise((resolve, reject) => {
      jobs.push({ place, resolve, reject });
      showProgress();
    });
  }

  // What a cell or a box shows. Text is only ever added as text.

  const button = (place, name) => place.querySelector(`button[name=${name}]`);

  function say(place, kind, ...content) {
    const status = place.querySelector(".gn-message");
    status.dataset.kind = kind;
    status.replaceChildren(...content);
    return status;
  }

  function inlineMaths(tex) {
    return element("span", "math", `\\(${tex}\\)`);
  }

  function withMaths(text) {
    const pieces = text.split("$");
    if (pieces.length % 2 === 0) return [text];
    return pieces.map((piece, k) => (k % 2 ? inlineMaths(piece) : piece));
  }

  function copyOfTable(node) {
    if (!TABLE_TAGS.includes(node.tagName)) return node.textContent;
    const kept = node.classList.contains("gn-report") ? "gn-report mathjax_ignore" : "";
    const copy = element(node.tagName, kept, ...[...node.childNodes].map(copyOfTable));
    if (node.style.textAlign) copy.style.textAlign = node.style.textAlign;
    return copy;
  }

  function output([form, text]) {
    if (form === "tex") return element("div", "output text_latex math", `\\[${text}\\]`);
    if (form === "text") return element("div", "output text_plain", element("pre", "", text));
    const parsed = new DOMParser().parseFromString(text, "text/html").body;
    return element("div", "output text_html", ...[...parsed.childNodes].map(copyOfTable));
  }

  async function whileBusy(place, work) {
    if (place.dataset.busy) return;
    const stop = button(place, "stop");
    place.dataset.busy = "true";
    stop.hidden = false;
    try {
      if (location.protocol === "file:") throw "disk";
      await work();
    } catch (reason) {
      if (!FAILURES[reason]) throw reason;
      say(place, "note", FAILURES[reason]);
    } finally {
      if (document.activeElement === stop) (button(place, "run") ?? button(place, "check")).focus();
      stop.hidden = true;
      delete place.dataset.busy;
    }
  }

  // Live cells

  const pages = new Map(); // by name: the book's code for each cell, and the reader's that ran
  const editors = new WeakMap();
  let editorAttempts = 0;

  async function codeOf(cell) {
    const { page, cell: index } = cell.querySelector(".gn-controls").dataset;
    if (!pages.has(page)) {
      const book = await fetch(address(`pages/${page}.json`), { cache: "no-cache" })
        .then((response) => response.json()).catch(() => Promise.reject("download"));
      if (!pages.has(page)) pages.set(page, { book, current: [...book] });
    }
    return { ...pages.get(page), index: Number(index) };
  }

  async function edit(cell) {
    if (!editors.has(cell)) {
      if (location.protocol === "file:") return say(cell, "note", FAILURES.disk);
      try {
        // A browser remembers that a module failed, so each attempt needs a new address.
        const editor = import(address(`editor.js?attempt=${editorAttempts}`));
        const [{ createEditor }, { book, index }] = await Promise.all([editor, codeOf(cell)]);
        if (editors.has(cell)) return;
        const frame = element("div", "gn-editor mathjax_ignore");
        cell.querySelector(".gn-controls").before(frame);
        editors.set(cell, createEditor(frame, book[index], () => run(cell)));
      } catch {
        editorAttempts += 1;
        return say(cell, "note", FAILURES.download);
      }
      if (!cell.dataset.busy) say(cell, "");
      cell.classList.add("gn-editing");
      button(cell, "reset").hidden = false;
      startPython();
    }
    editors.get(cell).focus();
  }

  function run(cell) {
    return whileBusy(cell, async () => {
      const { book, current, index } = await codeOf(cell);
      const code = editors.get(cell)?.state.doc.toString() ?? book[index];
      const cells = [...current.slice(0, index), code];
      const { outputs, used, error } = await ask(cell, { cells });
      if (!error) current[index] = code;

      const result = element("div", "gn-result cell_output", ...outputs.map(output));
      cell.querySelector(".gn-result")?.remove();
      cell.append(result);
      button(cell, "reset").hidden = false;
      const mixed = used.some((earlier) => cells[earlier] !== book[earlier]);
      const note = mixed ? " It used your version of an earlier cell." : "";
      if (error) say(cell, "wrong", ...(error.maths ? withMaths(error.message) : [error.message]), note);
      else say(cell, "note", "This ran in your browser.", note);
      await gnTypeset(cell);
    });
  }

  async function reset(cell) {
    const { book, current, index } = await codeOf(cell);
    current[index] = book[index];
    editors.get(cell)?.destroy();
    editors.delete(cell);
    cell.querySelectorAll(".gn-editor, .gn-result").forEach((node) => node.remove());
    cell.classList.remove("gn-editing");
    say(cell, "");
    button(cell, "edit").focus();
    button(cell, "reset").hidden = true;
  }

  // Answer boxes

  function check(box) {
    return whileBusy(box, async () => {
      const request = { question: box.dataset.question, text: box.querySelector("input").value };
      const { verdict, read_as, message } = await ask(box, request);
      const reading = read_as ? [" Read as ", inlineMaths(`\\displaystyle ${read_as}`), "."] : [];
      const opening = element("strong", "", VERDICTS[verdict]);
      await gnTypeset(say(box, verdict, opening, ...reading, " ", ...withMaths(message)));
    });
  }

  const ACTIONS = { edit, run, reset, stop: () => endPython("stop") };
  const BUTTONS = ".gn-controls button, .gn-answer button";
  document.addEventListener("click", ({ target }) => {
    if (target.matches(BUTTONS)) ACTIONS[target.name]?.(target.closest(".gn-live"));
  });
  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".gn-answer")) return;
    event.preventDefault();
    check(event.target);
  });
  for (const control of document.querySelectorAll(BUTTONS)) control.disabled = false;
})();
