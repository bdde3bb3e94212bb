"""`glmnotes copy` and `glmnotes test`, from this checkout and from a wheel."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from hatchling.builders.wheel import WheelBuilder

from glmnotes.cli import main

ROOT = Path(__file__).parents[1]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_copy_writes_the_whole_book(tmp_path):
    main(["copy", str(tmp_path / "my book")])
    copied = contents(tmp_path / "my book")
    needed = [*ROOT.glob("_*.yml"), *ROOT.glob("book/[a-z]*/*.ipynb"), *ROOT.glob("book/_*/*.*")]
    assert len(needed) > 2
    for path in needed:
        assert copied[path.relative_to(ROOT)] == path.read_bytes()
    assert not [name for name in copied if name.suffix == ".pyc"]


def test_copy_keeps_a_readers_file_and_restores_a_missing_one(tmp_path, capsys):
    main(["copy", str(tmp_path)])
    (tmp_path / "_config.yml").write_text("mine")
    (tmp_path / "_toc.yml").unlink()
    main(["copy", str(tmp_path)])
    assert (tmp_path / "_config.yml").read_text() == "mine"
    assert (tmp_path / "_toc.yml").read_bytes() == (ROOT / "_toc.yml").read_bytes()
    kept = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Kept")]
    assert kept == [f"Kept your {tmp_path / '_config.yml'}"]


def test_copy_names_what_is_in_its_way(tmp_path):
    (tmp_path / "book").write_text("mine")
    with pytest.raises(SystemExit, match=re.escape(f"Cannot write {tmp_path / 'book'}")):
        main(["copy", str(tmp_path)])
    assert (tmp_path / "book").read_text() == "mine"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the wheel unpacked in it."""
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "installed")
    return folder / "installed"


def run(installed, folder, *arguments):
    program = "from glmnotes import cli; print(cli.__file__); cli.main()"
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = [sys.executable, "-c", program, *arguments]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert str(installed) in result.stdout
    return result


def test_a_wheel_copies_the_same_book(installed, tmp_path):
    assert run(installed, tmp_path, "copy", "from-wheel").returncode == 0
    main(["copy", str(tmp_path / "from-checkout")])
    assert contents(tmp_path / "from-wheel") == contents(tmp_path / "from-checkout")
    assert (installed / "glmnotes/show/slider.js").is_file()


def test_a_wheel_tests_a_readers_notebooks(installed, tmp_path):
    def cell(source, printed):
        output = nbformat.v4.new_output("stream", text=f"{printed}\n")
        return nbformat.v4.new_code_cell(source, execution_count=1, outputs=[output])

    right = cell("import glmnotes as gn; print(gn.__file__)", installed / "glmnotes/__init__.py")
    notebook = nbformat.v4.new_notebook(cells=[right, cell("print(2 + 2)", 5)])
    for name in ("my notes/book", "my notes/_build/html", "my notes/book/.ipynb_checkpoints"):
        (tmp_path / name).mkdir(parents=True)
        nbformat.write(notebook, tmp_path / name / "page.ipynb")
    result = run(installed, tmp_path, "test", "my notes")
    assert result.returncode == 1
    assert "1 failed, 1 passed" in result.stdout


def test_testing_nothing_is_an_error(tmp_path):
    with pytest.raises(SystemExit, match="no notebooks"):
        main(["test", str(tmp_path / "nowhere")])
