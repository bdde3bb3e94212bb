// Draws the frames that sliders.py describes. marks.py says what a mark and a style are.
function (slider) {
  const PIXELS_PER_POINT = 4 / 3;
  const LETTER_WIDTH = 7.5; // pixels, for a digit of a tick label
  const ARROW_HEAD = 11; // pixels
  const DASHES = { "--": [3.7, 1.6], ":": [1, 1.65], "-.": [6.4, 1.6, 1, 1.6] }; // matplotlib's

  const maker = (space) => (parent, tag, attributes = {}, text = "") => {
    const node = document.createElementNS(`http://www.w3.org/${space}`, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return parent.appendChild(node);
  };
  const html = maker("1999/xhtml"), svg = maker("2000/svg");

  // On a page the script stands inside its figure; JupyterLab supplies `element`.
  const host = document.currentScript?.parentElement ?? element;
  const root = html(host, "div", { class: "gn-slider tex2jax_ignore" });
  host.prepend(root);
  html(root, "style", {}, `
    .gn-slider { width: 100%; max-width: 680px; margin: auto; font: 14px/1.4 system-ui, sans-serif }
    .gn-slider output { display: grid; text-align: center; font-variant-numeric: tabular-nums }
    .gn-slider output > * { grid-area: 1 / 1; white-space: pre-line }
    .gn-slider > svg { display: block; width: 100%; fill: currentColor; font-size: 12.5px }
    .gn-slider .gn-key { display: flex; flex-wrap: wrap; justify-content: center; gap: 0 1.2em }
    .gn-slider label { display: flex; align-items: center; gap: 1em; margin: .3em 1em 0 }
    .gn-slider label span { min-width: ${slider.label.length + 8}ch; text-align: left }
    .gn-slider input { flex: 1; min-width: 0; height: 44px; accent-color: #0072b2; cursor: pointer }
    :is([data-theme=dark], [data-jp-theme-light=false]) .gn-mark {
      stroke: var(--dark-stroke); fill: var(--dark-fill) }`);
  const readout = html(root, "output");
  // Every title takes up room, so that a longer one never shifts the control under a finger.
  const titles = slider.frames.map((frame) => html(readout, "span", {}, frame.title));
  const plot = svg(root, "svg", { role: "img", "aria-label": slider.alt });
  const key = html(root, "div", { class: "gn-key" });
  const control = html(root, "label");
  const valueShown = html(control, "span");
  const input = html(control, "input", {
    type: "range", min: 0, max: slider.frames.length - 1, value: slider.start,
    "aria-label": slider.label,
    autocomplete: "off", // or Back would restore the handle, and not the picture
  });

  // Reverse a colour's lightness and keep its hue, as the site does to still figures.
  function inTheDark(colour) {
    if (colour === "none") return colour;
    const [red, green, blue, alpha] = colour.match(/\w\w/g).map((pair) => parseInt(pair, 16));
    const shift = 255 - 2 * (0.213 * red + 0.715 * green + 0.072 * blue);
    return `rgb(${[red, green, blue].map((c) => Math.round(c + shift)).join(" ")} / ${alpha / 255})`;
  }

  // Each mark carries both sets of colours, since Safari ignores a filter inside an SVG.
  const paint = (stroke = "none", fill = "none") => ({
    class: "gn-mark", stroke, fill,
    style: `--dark-stroke: ${inTheDark(stroke)}; --dark-fill: ${inTheDark(fill)}`,
  });

  function drawText(parent, style, [x, y]) {
    const lines = style.text.split("\n"), spacing = 1.2; // in ems
    const block = spacing * (lines.length - 1);
    const firstBaseline = { top: 0.8, center: 0.36 - block / 2 }[style.vertical] ?? -block;
    const anchor = { center: "middle", right: "end" }[style.horizontal] ?? "start";
    lines.forEach((line, i) => svg(parent, "text", {
      x, y, dy: `${firstBaseline + spacing * i}em`, "text-anchor": anchor,
      ...paint("none", style.fill),
    }, line));
  }

  function drawLine(parent, style, pieces) {
    if (!style.stroke || style.dash === "None") return;
    const width = PIXELS_PER_POINT * style.width;
    svg(parent, "path", {
      d: pieces.map((piece) => `M${piece.join(" ")}`).join(""),
      "stroke-width": width, "stroke-linejoin": "round",
      "stroke-dasharray": DASHES[style.dash]?.map((length) => length * width) ?? "none",
      ...paint(style.stroke, style.fill),
    });
  }

  function drawMarkers(parent, style, points) {
    if (!style.marker) return;
    for (const [x, y] of points) svg(parent, "path", {
      d: style.marker,
      transform: `translate(${x} ${y}) scale(${PIXELS_PER_POINT} ${-PIXELS_PER_POINT})`,
      ...paint(style.markerStroke, style.markerFill),
    });
  }

  function drawArrow(parent, style, tail, [x, y] = tail) {
    const dx = x - tail[0], dy = y - tail[1], length = Math.hypot(dx, dy);
    if (length < 1) return;
    const head = Math.min(ARROW_HEAD, length), degrees = Math.atan2(dy, dx) * 180 / Math.PI;
    svg(parent, "path", {
      d: "M0 0L-1 .45V-.45Z", transform: `translate(${x} ${y}) rotate(${degrees}) scale(${head})`,
      ...paint("none", style.stroke),
    });
    const hidden = 0.8 * head / length; // the shaft ends inside the head, and leaves it sharp
    drawLine(parent, style, [[tail, [x - hidden * dx, y - hidden * dy]]]);
  }

  // The plot's place in pixels. It is drawn at the reader's size, so its lettering never shrinks.
  function layOut() {
    const longestTick = Math.max(1, ...slider.y.ticks.map((tick) => tick.label.length));
    const margin = 30 + LETTER_WIDTH * longestTick;
    const room = Math.max(root.clientWidth, 240) - margin - 14;
    const height = slider.aspect ? Math.min(room * slider.aspect, 340) : Math.max(220, 0.48 * room);
    const width = slider.aspect ? height / slider.aspect : room;
    return { margin, width, height, left: margin + (room - width) / 2, top: 10 };
  }

  function drawAxes({ margin, width, height, left, top }) {
    const bottom = top + height;
    const write = (x, y, text, more) =>
      svg(plot, "text", { x, y, "text-anchor": "middle", ...more }, text);
    const needed = slider.x.ticks.reduce((sum, t) => sum + LETTER_WIDTH * t.label.length + 12, 0);
    const labelEvery = needed > width ? 2 : 1;
    let rules = `M${left} ${top}V${bottom}h${width}`;
    slider.x.ticks.forEach(({ place, label }, i) => {
      rules += `M${left + place * width} ${bottom}v5`;
      if (i % labelEvery === 0) write(left + place * width, bottom + 19, label);
    });
    for (const { place, label } of slider.y.ticks) {
      rules += `M${left} ${bottom - place * height}h-5`;
      write(left - 8, bottom - place * height + 4, label, { "text-anchor": "end" });
    }
    svg(plot, "path", { d: rules, stroke: "#8b929b", fill: "none" });
    write(left + width / 2, bottom + 39, slider.x.label, { "font-size": 14 });
    write(-top - height / 2, left - margin + 14, slider.y.label,
      { "font-size": 14, transform: "rotate(-90)" });
    plot.setAttribute("height", bottom + 46);
  }

  function toPixels(steps, { width, height }) {
    const points = [];
    let x = 0, y = 0;
    for (let i = 0; i < steps.length; i += 2) {
      x += steps[i];
      y += steps[i + 1];
      points.push([width * x / slider.grid, height * (1 - y / slider.grid)]);
    }
    return points;
  }

  function drawMarks(frame, box) {
    const { left: x, top: y, width, height } = box;
    const view = svg(plot, "svg", { x, y, width, height, overflow: "hidden" });
    for (const number of frame.marks) {
      const [styleNumber, steps] = slider.marks[number], style = slider.styles[styleNumber];
      const pieces = steps.map((piece) => toPixels(piece, box)), points = pieces.flat();
      if (!points.length) continue;
      if ("text" in style) {
        drawText(view, style, points[0]);
      } else if (style.arrow) {
        drawArrow(view, style, ...points);
      } else {
        drawLine(view, style, pieces);
        drawMarkers(view, style, points);
      }
    }
  }

  function drawKey(frame) {
    key.replaceChildren();
    for (const [words, styleNumber] of frame.legend) {
      const entry = html(key, "span"), style = slider.styles[styleNumber];
      const sample = svg(entry, "svg", { width: 32, height: 12 });
      const swatch = [[1, 1], [25, 1], [25, 11], [1, 11]], rule = [[0, 6], [26, 6]];
      drawLine(sample, style, [style.fill ? swatch : rule]);
      drawMarkers(sample, style, [[13, 6]]);
      entry.append(words);
    }
  }

  let drawnWidth;
  function draw() {
    drawnWidth = root.clientWidth;
    const position = input.valueAsNumber, frame = slider.frames[position], box = layOut();
    titles.forEach((title, i) => { title.style.visibility = i === position ? "" : "hidden"; });
    valueShown.textContent = `${slider.label} = ${frame.value.replace(/^-/, "−")}`;
    input.setAttribute("aria-valuetext", frame.value);
    plot.replaceChildren();
    drawAxes(box);
    drawMarks(frame, box);
    drawKey(frame);
  }

  input.addEventListener("input", draw);
  input.addEventListener("keydown", (event) => {
    if (event.key.startsWith("Arrow")) event.stopPropagation(); // JupyterLab would change cell
  });
  draw();
  // The observer also reports at the start, and for a change of height, which need no new drawing.
  new ResizeObserver(() => {
    if (root.clientWidth !== drawnWidth) requestAnimationFrame(draw);
  }).observe(root);
}
