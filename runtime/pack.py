"""Gather Pyodide and the wheels in dist/, compiled, which spares each reader most of the wait."""

import importlib.util
import marshal
import shutil
import warnings
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

HERE = Path(__file__).parent
PYODIDE, DIST = HERE / "node_modules" / "pyodide", HERE / "dist"
UNUSED_FOLDERS = {"tests", "benchmarks", "f2py", "include"}
UNUSED_SUFFIXES = {".pyi", ".pxd", ".a"}
# With no source beside it, only the first 4 of a compiled file's 16 opening bytes are checked.
HEADER = importlib.util.MAGIC_NUMBER + bytes(12)


def compile_archive(source: Path, target: Path) -> None:
    with ZipFile(source) as old, ZipFile(target, "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            path = PurePosixPath(name)
            if UNUSED_FOLDERS & set(path.parts) or path.suffix in UNUSED_SUFFIXES:
                continue
            if path.suffix == ".py":
                code = compile(old.read(name), name, "exec", dont_inherit=True)
                new.writestr(f"{name}c", HEADER + marshal.dumps(code))
            else:
                new.writestr(name, old.read(name))


if __name__ == "__main__":
    warnings.simplefilter("ignore", SyntaxWarning)  # about the libraries' own code
    for name in ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"]:
        shutil.copyfile(PYODIDE / name, DIST / name)
    compile_archive(PYODIDE / "python_stdlib.zip", DIST / "python_stdlib.zip")
    for wheel in (HERE / "wheels").glob("*.whl"):
        compile_archive(wheel, DIST / f"{wheel.name.partition('-')[0]}.zip")
