"""Sphinx extension: makes the subject index, for the site and for print.

A subject is a term that a page sets in italics or in bold, or the title of a definition or a
theorem. Its entry leads there, and to the few other sections that have most to say about it.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.search.en import english_stopwords
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.nodes import make_refnode
from sphinx.util.texescape import escape

INDEX_PAGE = "book/reference/subjects"
STATEMENTS = {"definition", "theorem", "lemma", "corollary", "proposition"}
REPEATING = {"Summary", "Exercises", "Further reading"}  # sections that only mention a subject
STRESSED = english_stopwords | {"any", "all", "each", "every", "most", "own", "same", "one", "both"}
# Subjects that a reader may look up, although the book assumes them or abbreviates them.
UNMARKED = ["AIC", "binomial", "Fisher scoring", "Hessian", "IRLS", "KKT", "logit", "log link"]
UNMARKED += ["Newton’s method", "standard error", "starting values", "stopping rule"]
LONGEST_TERM = 6  # words
MOST_MENTIONS = 3  # sections, besides those that define the subject
HEADING = 3  # a mention in a heading counts as this many in the text
FEWEST = 2  # mentions of a single word, which may be used in passing; one will do for a phrase


@dataclass(frozen=True, eq=False)
class Section:
    """A section of a chapter, without its subsections."""

    page: str
    node: Any

    @property
    def heading(self) -> str:
        return self.node[0].astext()

    @cached_property
    def paragraphs(self) -> dict[Any, str]:
        """Its paragraphs, each with its text as `_key` writes it."""
        own = (child for child in self.node[1:] if not isinstance(child, nodes.section))
        prose = (child for child in own if child.get("nb_element") != "cell_code")
        return {p: _key(p.astext()) for child in prose for p in child.findall(nodes.paragraph)}


@dataclass(frozen=True)
class Place:
    """Where an entry leads."""

    section: Section
    paragraph: Any
    defines: bool


def subjects(sections: list[Section]) -> dict[str, list[Place]]:
    """Return the entries of the index in alphabetical order, each with its places."""
    runs = (run for s in sections for p in s.paragraphs for run in p.findall(nodes.Text))
    text = " ".join(run for run in runs if not isinstance(run.parent, nodes.literal))
    names: dict[str, str] = {}
    places: dict[str, dict[Section, Place]] = defaultdict(dict)
    for section in sections:
        for term, paragraph in _defined_in(section):
            name = names.setdefault(_key(term), _as_entry(term, text))
            places[name].setdefault(section, Place(section, paragraph, defines=True))
    names = {_key(name): name for name in UNMARKED} | names
    for key, name in names.items():
        others = [section for section in sections if section not in places[name]]
        places[name] |= {place.section: place for place in _mentions(key, others)}

    entries = {name: list(found.values()) for name, found in places.items() if found}
    entries |= {inverted: entries[name] for inverted, name in _inversions(entries)}
    return dict(sorted(entries.items(), key=lambda entry: _for_sorting(entry[0])))


def _key(text: str) -> str:
    """Write text without its case, punctuation and plurals, and with a space at each end."""
    words = re.findall(r"\w+", text.casefold())
    return "".join(f" {word.removesuffix('s')}" for word in words) + " "


def _for_sorting(name: str) -> str:
    return re.sub(r"[^\w ]", "", unicodedata.normalize("NFKD", re.sub("[-–]", " ", name.lower())))


def _defined_in(section: Section) -> Iterator[tuple[str, Any]]:
    """Yield the terms that a section marks, each with its paragraph."""
    for paragraph in section.paragraphs:
        marked = [n for n in paragraph.children if isinstance(n, nodes.emphasis | nodes.strong)]
        box = paragraph.parent.parent
        opens_statement = STATEMENTS & set(box["classes"]) and paragraph is paragraph.parent[0]
        if opens_statement and not (marked and "definition" in box["classes"]):
            marked.append(box[0])  # its title, unless the definition marks its own terms
        for node in marked:
            term = node.astext().strip().removeprefix("(").removesuffix(")")
            if _is_term(term) and not node.next_node(nodes.math):
                yield term, paragraph


def _is_term(text: str) -> bool:
    """Tell a term from a run-in heading, and from a word that is only stressed."""
    words = text.lower().split()
    is_heading = text.endswith((".", ":", ",", "?")) or len(words) > LONGEST_TERM
    return not is_heading and not STRESSED.issuperset(words)


def _as_entry(term: str, text: str) -> str:
    """Drop a term's article, and its capital if the book mostly has none there in mid-sentence."""
    term = re.sub(r"^(the|an?) ", "", term, flags=re.IGNORECASE)
    first = re.match(r"\w*", term)[0]
    with_capital = len(re.findall(rf"[a-z,] {first}\b", text))
    if first.istitle() and len(re.findall(rf"[a-z,] {first.lower()}\b", text)) > with_capital:
        return term[0].lower() + term[1:]
    return term


def _mentions(key: str, sections: list[Section]) -> list[Place]:
    """Return the first mention in each of the sections that dwell most on a subject."""
    counts: Counter[Section] = Counter()
    for section in sections:
        if section.paragraphs and section.heading not in REPEATING:
            counts[section] = sum(text.count(key) for text in section.paragraphs.values())
            counts[section] += HEADING * (key in _key(section.heading))
    fewest = FEWEST if len(key.split()) == 1 else 1
    chosen = {section for section, count in counts.most_common(MOST_MENTIONS) if count >= fewest}
    return [
        Place(section, max(section.paragraphs, key=lambda p: key in section.paragraphs[p]), False)
        for section in sections
        if section in chosen
    ]


def _inversions(names: Iterable[str]) -> list[tuple[str, str]]:
    """List "observed information" as "information, observed" too, if others end in that word."""
    pairs = [name.split() for name in names if len(name.split()) == 2]
    endings = Counter(last for _, last in pairs)
    return [(f"{last}, {first}", f"{first} {last}") for first, last in pairs if endings[last] > 1]


def _sections(trees: dict[str, Any]) -> list[Section]:
    """Return the sections that are indexed: the chapters', and not the reference pages'."""
    chapters = {page: tree for page, tree in trees.items() if "/reference/" not in page}
    found = [(page, s) for page, tree in chapters.items() for s in tree.findall(nodes.section)]
    titled = [Section(page, s) for page, s in found if s and isinstance(s[0], nodes.title)]
    return [section for section in titled if section.heading != "Further reading"]


class IndexOnSite(SphinxPostTransform):
    """Fill the index's page with links to sections."""

    default_priority = 140
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        if self.env.docname != INDEX_PAGE:
            return
        _welcome, *pages = self.env.collect_relations()  # in the order of the contents
        sections = _sections({page: self.env.get_doctree(page) for page in pages})
        letters = nodes.paragraph(classes=["gn-letters"])
        index = nodes.container(classes=["gn-subjects"])
        entries = subjects(sections).items()
        for letter, group in groupby(entries, lambda entry: _for_sorting(entry[0])[0].upper()):
            letters += [nodes.reference("", letter, refid=f"letter-{letter}"), nodes.Text(" ")]
            index += nodes.rubric("", letter, ids=[f"letter-{letter}"])
            index += [self.entry(name, places) for name, places in group]
        self.document.next_node(nodes.section).extend([letters, index])

    def entry(self, name: str, places: list[Place]) -> nodes.paragraph:
        entry = nodes.paragraph("", name, classes=["gn-subject"])
        for number, place in enumerate(places):
            page, section = place.section.page, place.section.node
            chapter = self.env.toc_secnumbers.get(page, {}).get("", ())
            words = "".join(f"{n}\xa0" for n in chapter) + place.section.heading
            label = (nodes.strong if place.defines else nodes.inline)("", words)
            entry += nodes.Text("; " if number else "\u2003")
            entry += make_refnode(self.app.builder, INDEX_PAGE, page, section["ids"][0], label)
        return entry


class IndexInPrint(SphinxPostTransform):
    """Mark each place for makeindex, whose list ends the book in the place of the index's page."""

    default_priority = 140  # before glmnotes_print.py takes the boxes apart
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        pages = {page["docname"]: page for page in self.document.findall(addnodes.start_of_file)}
        for name, places in subjects(_sections(pages)).items():
            shown = re.sub(r'(["!@|])', r'"\1', escape(name))  # makeindex's special characters
            for place in places:
                style = "|textbf" if place.defines else ""
                mark = rf"\index{{{_for_sorting(name)}@{shown}{style}}}"
                place.paragraph.insert(0, nodes.raw("", rf"\leavevmode{mark}", format="latex"))
        pages[INDEX_PAGE].clear()
        for entry in list(self.document.findall(addnodes.index)):  # the names in the package
            entry.parent.remove(entry)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_post_transform(IndexOnSite)
    app.add_post_transform(IndexInPrint)
    app.connect("env-updated", lambda app, env: [INDEX_PAGE])  # any page can change the index
    return {"parallel_read_safe": True, "parallel_write_safe": True}
