// Run pack.py in Pyodide, since only the browser's own Python can compile for the browser.
import { loadPyodide } from "pyodide";

const pyodide = await loadPyodide();
pyodide.mountNodeFS("/runtime", process.cwd());
pyodide.runPython("import runpy; runpy.run_path('/runtime/pack.py', run_name='__main__')");
