"""The commands ``glmnotes copy``, ``lab`` and ``test``, for a reader without a clone."""

import argparse
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from .show.handouts import without_solutions


def main(arguments: list[str] | None = None) -> None:
    """Get your own copy of the book's notebooks, open them, and test their examples."""
    parser = argparse.ArgumentParser(prog="glmnotes", description=main.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    copying = commands.add_parser("copy", help=copy.__doc__)
    copying.add_argument("folder", metavar="DIR", type=Path)
    copying.add_argument(
        "--no-solutions", action="store_true", help="leave the solutions out, to give to a class"
    )
    opening = commands.add_parser("lab", help=open_lab.__doc__)
    opening.add_argument("folder", metavar="DIR", type=Path)
    opening.add_argument("more", metavar="...", nargs=argparse.REMAINDER, help="for `jupyter lab`")
    testing = commands.add_parser("test", help=run_notebooks.__doc__)
    testing.add_argument("path", metavar="DIR", type=Path, help="a folder, or one notebook")
    options = parser.parse_args(arguments)
    if options.command == "copy":
        copy(options.folder, solutions=not options.no_solutions)
    elif options.command == "lab":
        open_lab(options.folder, options.more)
    else:
        run_notebooks(options.path)


def book_files(root: Path) -> list[Path]:
    """List the files of the book in a folder, relative to it, without caches or checkpoints."""
    paths = [root / "_config.yml", root / "_toc.yml", *sorted((root / "book").rglob("*"))]
    names = [path.relative_to(root) for path in paths if path.is_file()]
    return [name for name in names if not any(part.startswith((".", "__")) for part in name.parts)]


def copy(folder: Path, solutions: bool = True) -> None:
    """Write the book's files to a folder, keeping any that are there already."""
    package = Path(__file__).parent  # a wheel holds the book; an editable install lies beside it
    root = package / "_book" if (package / "_book").is_dir() else package.parent
    for name in book_files(root):
        contents = (root / name).read_bytes()
        is_handout = name.suffix == ".ipynb" and not solutions
        if is_handout:
            contents = without_solutions(contents)
        _write_new(folder / name, contents)
        if (folder / name).read_bytes() != contents:
            print(f"Kept your {folder / name}{', which may hold solutions' if is_handout else ''}")
    print(f"The book is in {folder}. There, run `glmnotes lab .` or `glmnotes test .`")


def _write_new(path: Path, contents: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(contents)
    except OSError as error:
        if not path.is_file():
            sys.exit(f"Cannot write {path}: {error.strerror}.")


def open_lab(folder: Path, more: list[str]) -> None:
    """Open a copy of the book in JupyterLab, with pages typeset and solutions closed."""
    _require("jupyterlab")
    book = folder.resolve() / "book"
    settings = book / "_jupyter"
    if not settings.is_dir():
        sys.exit(f"The book is not in {folder}. `glmnotes copy {folder}` would put it there.")
    lab = [sys.executable, "-m", "jupyterlab", str(book), "--custom-css"]
    lab += [f"--ServerApp.tornado_settings=static_custom_path={settings}"]
    lab += ["--LabApp.default_url=/lab/tree/welcome.ipynb"]
    server = subprocess.Popen(
        [*lab, *more], env=os.environ | {"JUPYTER_CONFIG_PATH": str(settings)}
    )
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is JupyterLab's, which asks first
    sys.exit(server.wait())


def _require(module: str) -> None:
    if not find_spec(module):
        sys.exit(f"This needs {module}. Install glmnotes again, with its `book` extra.")


def run_notebooks(path: Path) -> None:
    """Run the notebooks, and compare their outputs with the stored ones."""
    _require("nbval")
    found = sorted(path.rglob("*.ipynb")) if path.is_dir() else [path]
    notebooks = [
        notebook
        for notebook in found
        if notebook.is_file()
        and not {"_build", ".ipynb_checkpoints", ".venv"} & set(notebook.relative_to(path).parts)
    ]
    if not notebooks:
        sys.exit(f"There are no notebooks in {path}. `glmnotes copy {path}` would put them there.")
    pytest = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env"]
    pytest += ["--override-ini=addopts=", "--noconftest"]  # those of a project around the folder
    sys.exit(subprocess.run([*pytest, *notebooks]).returncode)
