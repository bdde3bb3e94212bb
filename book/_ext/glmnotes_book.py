"""Sphinx extension: makes a book of notebooks that are written to read well in JupyterLab too."""

import base64
import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from reference_lists import WRITTEN_BELOW
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx_exercise.nodes import solution_node
from sphinx_proof.nodes import proof_node
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

PHONE = "(max-width: 576px)"  # as in book.css
STACKED = "On this screen the panels are stacked, with the left one first."


def _forms(bundle: Any) -> dict[str, Any]:
    """Return the forms of one notebook output, by MIME type."""
    return {form["mime_type"]: form[0] for form in bundle.children}


def _phone_forms(source: Path) -> dict[str, str]:
    """Return the figures' forms for phones, by the name that MyST-NB gives each wide picture."""
    if source.suffix != ".ipynb":
        return {}
    forms = {}
    for cell in nbformat.read(source, as_version=4).cells:
        for output in cell.get("outputs", []):
            if phone := output.get("metadata", {}).get("glmnotes", {}).get("phone"):
                png = base64.b64decode(output.data["image/png"])
                forms[hashlib.sha256(png).hexdigest()] = phone
    return forms


def _html(markup: str) -> nodes.raw:
    return nodes.raw("", markup, format="html")


class Figures(SphinxTransform):
    """Join each picture from `figure` or `slider` with the caption that follows it."""

    default_priority = 200  # before Sphinx numbers the figures

    def apply(self, **kwargs: Any) -> None:
        phone_forms = _phone_forms(Path(self.env.doc2path(self.env.docname)))
        for bundle in list(self.document.findall(nodes.container)):
            forms = _forms(bundle) if bundle.get("nb_element") == "mime_bundle" else {}
            if "image/png" not in forms or not forms["text/plain"].astext().startswith("Figure: "):
                continue
            following = bundle.parent.pop(bundle.parent.index(bundle) + 1)
            caption = _forms(following)["text/markdown"]
            words = caption[caption.first_child_matching_class(nodes.strong) + 1 :]  # "Figure."
            picture = forms["image/png"]
            alt, *fingerprints = forms["text/plain"].astext().splitlines()  # one for each panel
            picture["alt"] = alt.removeprefix("Figure: ")
            picture["width"] = "100%"
            figure = nodes.figure("", picture, classes=["gn-figure"])
            if phone := phone_forms.get(Path(picture["uri"]).stem):
                figure.insert(0, _html(f'<picture><source media="{PHONE}" srcset="{phone}">'))
                figure += _html("</picture>")
                if re.search(r"\b(left|right)\b", caption.astext(), re.I) and len(fingerprints) > 1:
                    words.append(_html(f'<span class="gn-stacked"> {STACKED}</span>'))
            if "application/javascript" in forms:
                figure += forms["application/javascript"]
            figure += nodes.caption("", "", *words)
            bundle.replace_self(figure)


class Solutions(SphinxTransform):
    """Move the cells tagged `solution` inside the solution that they follow."""

    default_priority = 201

    def apply(self, **kwargs: Any) -> None:
        for solution in list(self.document.findall(solution_node)):
            parent = solution.parent
            for cell in parent[parent.index(solution) + 1 :]:
                if "tag_solution" not in cell["classes"]:
                    break
                parent.remove(cell)
                solution[-1].append(cell)


class Proofs(SphinxTransform):
    """Set the word that opens a proof in italics."""

    default_priority = 200

    def apply(self, **kwargs: Any) -> None:
        for proof in self.document.findall(proof_node):
            opening = proof.next_node(nodes.Text)
            rest = nodes.Text(opening.removeprefix("Proof."))
            opening.parent.replace(opening, [nodes.emphasis("", "Proof."), rest])


@dataclass
class RoundBrackets(AuthorYearReferenceStyle):
    """Cite as Wedderburn (1974)."""

    bracket_textual: BracketStyle = field(default_factory=lambda: BracketStyle("(", ")"))
    bracket_parenthetical: BracketStyle = field(default_factory=lambda: BracketStyle("(", ")"))


def cite(app: Sphinx, docname: str, source: list[str]) -> None:
    """Turn links to ``bibliography.md#key`` into citations, which JupyterLab cannot show."""
    source[0] = re.sub(r"\[[^\[\]]+\]\([\w./]*bibliography\.md#(\w+)\)", r"{cite:t}`\1`", source[0])


def list_by_bibtex(app: Sphinx, docname: str, source: list[str]) -> None:
    """Replace the bibliography's written list by one that the citations can link to."""
    if docname.endswith("/bibliography"):
        introduction, _, _ = source[0].partition(WRITTEN_BELOW)
        source[0] = introduction + "```{bibliography}\n:all:\n```\n"


def setup(app: Sphinx) -> dict[str, bool]:
    register_plugin("sphinxcontrib.bibtex.style.referencing", "author_year_round", RoundBrackets)
    app.add_transform(Figures)
    app.add_transform(Solutions)
    app.add_transform(Proofs)
    app.connect("source-read", cite)
    app.connect("source-read", list_by_bibtex)
    app.set_html_assets_policy("always")  # MathJax on every page, since search shows formulas too
    return {"parallel_read_safe": True, "parallel_write_safe": True}
