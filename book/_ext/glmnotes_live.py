"""Sphinx extension: boxes that check answers."""

from typing import Any

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

from glmnotes.show.answers import Question


class Boxes(SphinxTransform):
    """Keep the cells that ask questions, and compute their answers, off the page."""

    default_priority = 190  # before cells move into solutions

    def apply(self, **kwargs: Any) -> None:
        path = str(self.env.doc2path(self.env.docname))
        if not path.endswith(".ipynb"):
            return
        cells = nbformat.read(path, as_version=4).cells
        for node in list(self.document.findall(nodes.container)):
            if node.get("nb_element") == "cell_code" and Question.stored_in(
                cells[node["cell_index"]]
            ):
                node.parent.remove(node)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(Boxes)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
