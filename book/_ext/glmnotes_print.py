"""Sphinx extension: lays the book out for print. The matching TeX is in glmnotesprint.sty."""

import json
import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.texescape import escape

KINDS = {"theorem", "lemma", "corollary", "proposition", "definition", "example", "exercise"}
KINDS |= {"warning", "tip"}
STATUS = re.compile(r"\\quad\s*\{\\scriptsize\s*\\textsf\{([a-z ]+)\}\}")
LINE = 96  # characters that fit across a table
KEEP = 16  # a cell of up to this many lines, with its output, stays on one page
WRAP, RAGGED = r">{\ragged%s\arraybackslash}\X{%d}{%d}", {"l": "right", "r": "left"}


def _tex(source: str) -> nodes.raw:
    return nodes.raw("", source, format="latex")


def _as_printed(entry: Any) -> str:
    """Return text about as long as a cell's, with one letter for each TeX command."""
    return re.sub(r"\\[a-zA-Z]+|[{}^]", lambda m: "x" * (len(m[0]) > 1), entry.astext())


def _names_a_place(node: Any) -> bool:
    """Tell whether a link's words stand for a chapter or section that may be far away."""
    classes = node["classes"] if isinstance(node, nodes.inline) else []
    near = re.search(r"(next|previous) (chapter|part)", node.astext())
    return bool({"std-doc", "std-ref"} & set(classes)) and not near


def _with_page(link: Any) -> None:
    """Follow a link to another chapter with its page, since paper cannot be clicked."""
    label = link["refuri"][1:].replace("#", ":") + "::doc" * ("#" not in link["refuri"])
    place = link.parent.index(link) + 1
    rest = "".join(node.astext() for node in link.parent[place:])
    stop = "." if link.astext().endswith("?") and re.match(r"$|\s+[A-Z]", rest) else ""
    link.parent.insert(place, _tex(rf"\gnpage{{{label}}}{stop}"))


def _keep_together(cell: Any) -> None:
    """Ask for the room that a short cell needs."""
    lines = sum(len(code.astext().splitlines()) for code in cell.findall(nodes.literal_block))
    rows = len(list(cell.findall(nodes.row)))
    results = len(list(cell.findall(nodes.math_block))) + bool(cell.next_node(nodes.paragraph))
    if lines and (room := lines + rows + 3 * results) <= KEEP:
        cell.insert(0, _tex(rf"\gnkeep{{{room}}}"))


def _display(block: Any) -> None:
    """Fit a display to the page, with its status in the margin."""
    tex = block.astext().strip().replace("\n\n", "\n")
    status = "".join(STATUS.findall(tex))
    fitted = rf"\gnfit{{{STATUS.sub('', tex)}}}{{{status}}}"
    if "output" in block["classes"]:
        block.parent.replace(block, _tex(rf"\gnresult{{{fitted}}}"))
    else:
        block[:] = [nodes.Text(fitted)]


def _still(figure: Any) -> None:
    """Size a figure, and say where its slider stands, from the data that end the script."""
    figure.next_node(nodes.image)["width"] = "84%"
    script = figure.next_node(
        lambda n: isinstance(n, nodes.raw) and n.astext().startswith("<script")
    )
    if script:
        slider, _ = json.JSONDecoder().raw_decode(script.astext().rpartition("\n)(")[2])
        value = slider["frames"][slider["start"]]["value"].replace("-", "−")
        figure[-1] += nodes.Text(f" Shown with {slider['label']}\xa0=\xa0{value}.")


def _to_solutions(solution: Any) -> None:
    """Move a solution to the end of its section, where it does not give the answer away."""
    section, number = solution.parent, re.findall(r"[\d.]+", solution[0].astext())[0]
    if "gnsolution" not in section[-1]["classes"]:
        section += _tex(r"\subsection*{Solutions}")
    solution.next_node(nodes.paragraph).insert(0, _tex(rf"\gnlead{{Solution {number}}}"))
    section.remove(solution)
    section += nodes.container("", *solution[1:], classes=["gnsolution"])


def _run_in(entry: Any) -> None:
    """Set an entry of the package's reference with its summary beside its signature."""
    signature, body = entry
    for rubric in list(body.findall(nodes.rubric)):
        rubric.parent.remove(rubric)
    for fields in list(body.findall(nodes.field_list)):
        fields.replace_self([part for field in fields for part in field[1]])
    head: list[nodes.Node] = [nodes.target(ids=signature["ids"])]
    for part in signature:
        if not isinstance(part, addnodes.desc_annotation):
            code = nodes.literal("", part.astext())
            head.append(nodes.strong("", "", code) if part.tagname == "desc_name" else code)
    body[0][:0] = [_tex(r"\gnhang "), *head, _tex(r"\quad ")]
    entry.parent.replace(entry, nodes.container("", *body, classes=["gnentry"]))


class Parts(SphinxTransform):
    """Start a part at each caption of the contents."""

    default_priority = 200

    def apply(self, **kwargs: Any) -> None:
        for toctree in list(self.document.findall(addnodes.toctree)):
            if toctree.get("caption"):
                toctree.parent.insert(0, _tex(rf"\part{{{escape(toctree['caption'])}}}"))


class Print(SphinxPostTransform):
    """Leave out folded code, mark each kind of box, and keep everything within the margins."""

    default_priority = 150
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        self.preface(self.document.next_node(nodes.section))
        for node in list(self.document.findall(nodes.container)):
            if node.get("nb_element") == "cell_code_source" and node.parent.get("hide_mode"):
                node.parent.remove(node)
        for node in list(self.document.findall(nodes.Element)):
            if node.get("nb_element") == "cell_code":
                _keep_together(node)
            elif isinstance(node, nodes.paragraph) and "cell_output" in node.parent["classes"]:
                node.parent.replace(node, nodes.container("", node.deepcopy(), classes=["gnsaid"]))
            elif isinstance(node, nodes.reference) and node.next_node(_names_a_place):
                _with_page(node)
            elif isinstance(node, addnodes.desc):
                _run_in(node)
            elif isinstance(node, nodes.math_block) and not node.get("nowrap"):
                _display(node)
            elif isinstance(node, nodes.entry) and not node.astext():
                node.clear()  # an empty paragraph would add a line to its row
            elif isinstance(node, nodes.table):
                self.set_table(node)
            elif isinstance(node, nodes.figure) and "gn-figure" in node["classes"]:
                _still(node)
            elif isinstance(node, nodes.Admonition) and "solution" in node["classes"]:
                _to_solutions(node)
            elif isinstance(node, nodes.admonition) and "proof" in node["classes"]:
                last = node[-1] if isinstance(node[-1], nodes.paragraph) else node
                last += _tex(r"\gnqed")
                node.parent.replace(node, node.children)
            elif isinstance(node, nodes.Admonition) and (kinds := KINDS & set(node["classes"])):
                box = nodes.container(classes=[f"gn{kinds.pop()}"])
                node.parent.replace(node, box)
                box += node

    @staticmethod
    def preface(welcome: Any) -> None:
        """Make the welcome page an unnumbered chapter; Sphinx would make one of each section."""
        parts = [n for n in welcome.findall(nodes.compound) if "toctree-wrapper" in n["classes"]]
        for part in parts:
            part.parent.remove(part)
        for section in list(welcome.findall(nodes.section, include_self=False)):
            heading = [_tex(r"\section*{"), nodes.inline("", "", *section[0]), _tex("}")]
            target = nodes.target(ids=section["ids"])
            section.parent.replace(section, [*heading, target, *section[1:]])
        welcome.insert(1, _tex(r"\gnpreface"))
        welcome.extend([_tex(r"\gnonpaper"), *parts])

    @staticmethod
    def set_table(table: Any) -> None:
        """Align a table's columns; if it is too wide, wrap them and let it run over pages."""
        columns = list(zip(*(row.children for row in table.findall(nodes.row)), strict=True))
        right = ["text-right" in column[-1]["classes"] for column in columns]
        texts = [[_as_printed(entry) for entry in column] for column in columns]
        longest = [max(map(len, column)) + 3 for column in texts]
        spec = ["r" if flush else "l" for flush in right]
        if sum(longest) > LINE:  # room for each column's longest word, and the rest by length
            table["classes"].append("longtable")
            words = [min(24, max(map(len, " ".join(c).split() or [""]))) + 4 for c in texts]
            spare = max(0, LINE - sum(words)) / sum(longest)
            widths = [round(word + spare * n) for word, n in zip(words, longest, strict=True)]
            spec = [WRAP % (RAGGED[c], w, sum(widths)) for c, w in zip(spec, widths, strict=True)]
        table.parent.insert(
            table.parent.index(table), addnodes.tabular_col_spec(spec="".join(spec))
        )


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(Parts)
    app.add_post_transform(Print)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
