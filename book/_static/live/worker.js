// Python, on a thread of its own. Each request goes to `respond` in glmnotes_cells.py.

async function download(name, count = () => {}) {
  const response = await fetch(name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name}: ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, stream) {
      count(chunk.length);
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).blob();
}

async function downloadAll() {
  const sizes = JSON.parse(await (await download("sizes.json")).text());
  const total = Object.values(sizes).reduce((a, b) => a + b);
  let loaded = 0;
  const count = (bytes) => postMessage({ progress: { loaded: (loaded += bytes), total } });
  const entry = async (name) => [name, await download(name, count)];
  const [files, { loadPyodide }] = await Promise.all([
    Promise.all(Object.keys(sizes).map(entry)),
    import("./pyodide.mjs"),
    import("./pyodide.asm.mjs"),
  ]);
  return { files: new Map(files), loadPyodide };
}

async function start({ files, loadPyodide }) {
  // Pyodide shows no progress and reports no failed download, so hand it the files from memory.
  self.fetch = async (url) => {
    const name = String(url).split("/").pop();
    const headers = name.endsWith(".wasm") ? { "Content-Type": "application/wasm" } : {};
    return new Response(files.get(name), { headers, status: files.has(name) ? 200 : 404 });
  };
  const python = await loadPyodide();
  for (const [name, file] of files) {
    if (name.endsWith(".zip") && name !== "python_stdlib.zip") {
      python.unpackArchive(await file.arrayBuffer(), "zip");
    }
  }
  files.clear();
  return python.pyimport("glmnotes_cells").respond;
}

// The page ends this worker on any failure, so the work that is waiting need never go on.
const fail = (failure) => (error) => new Promise(() => {
  console.error(error);
  postMessage({ failure });
});

const started = downloadAll().catch(fail("download")).then(start).catch(fail("start"));
started.then(() => postMessage({ ready: true }));
onmessage = ({ data }) => started
  .then((respond) => postMessage({ reply: JSON.parse(respond(JSON.stringify(data))) }))
  .catch(fail("crash"));
