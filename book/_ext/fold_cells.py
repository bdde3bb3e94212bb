"""Fold in JupyterLab, which reads no tags, the cells that the site folds or leaves out.

`make refresh` runs this on the notebooks that it has stored.
"""

import sys

import nbformat

FOLDS = {
    "hide-input": {"source_hidden": True},
    "remove-cell": {"source_hidden": True},
    "solution": {"source_hidden": True, "outputs_hidden": True},
}


def fold(notebook: nbformat.NotebookNode) -> None:
    for cell in notebook.cells:
        for tag in FOLDS.keys() & cell.metadata.get("tags", []):
            cell.metadata.setdefault("jupyter", {}).update(FOLDS[tag])


if __name__ == "__main__":
    for path in sys.argv[1:]:
        notebook = nbformat.read(path, as_version=4)
        fold(notebook)
        nbformat.write(notebook, path)
