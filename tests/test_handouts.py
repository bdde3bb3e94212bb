"""`glmnotes copy DIR --no-solutions`."""

import ast
from pathlib import Path

import nbformat
import pytest
from glmnotes_needs import needed
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from glmnotes.cli import main
from glmnotes.show.answers import Question
from glmnotes.show.handouts import without_solutions

ROOT = Path(__file__).parents[1]


def stored_questions(notebook):
    return [question for cell in notebook.cells for question in Question.stored_in(cell)]


def needs(cells):
    """For each code cell, the earlier statements on which its result depends."""
    code = [cell for cell in cells if cell.cell_type == "code"]
    sources = [cell.source for cell in code]
    return {
        cell.id: [ast.dump(statement.node) for statement in needed(sources[: k + 1])]
        for k, cell in enumerate(code)
        if not Question.stored_in(cell)
    }


def test_the_book_is_handed_out_with_no_solution_and_nothing_that_it_needs_missing(tmp_path):
    main(["copy", str(tmp_path), "--no-solutions"])
    paths = sorted(tmp_path.rglob("*.ipynb"))
    assert len(paths) > 10
    for path in paths:
        whole = nbformat.read(ROOT / path.relative_to(tmp_path), as_version=4)
        handout = nbformat.read(path, as_version=4)
        nbformat.validate(handout)
        text = "\n".join(cell.source for cell in handout.cells)
        assert "{solution}" not in text and "\nanswer(" not in text and "with ties(" not in text
        assert text.count("{exercise}") == sum(c.source.count("{exercise}") for c in whole.cells)
        assert not [c for c in handout.cells if "solution" in c.metadata.get("tags", [])]
        assert stored_questions(handout) == stored_questions(whole)
        # Each remaining cell rests on the same statements as in the book, where nbval runs it.
        assert needs(handout.cells).items() <= needs(whole.cells).items(), path.name


def test_a_handout_runs_and_its_boxes_still_check():
    solution = "````{solution} a\n:class: dropdown\nSECRET\n```python\nSECRET\n```\nSECRET\n````"
    whole = new_notebook(
        cells=[
            new_code_cell("from glmnotes.show.answers import answer"),
            new_markdown_cell("```{exercise}\n:label: a\nSix sevens?\n```"),
            new_code_cell("SECRET = 6 * 7\ndisplay(answer('it', SECRET), answer('half', 21))"),
            new_code_cell("answer('twice', 2 * SECRET)"),
            new_markdown_cell(f"{solution}\n\nKept.\n\n:::{{solution}} b\nSECRET\n:::"),
            new_code_cell("print('SECRET')", metadata={"tags": ["solution"]}),
            new_code_cell("print('SECRET')", metadata={"tags": ["remove-cell"]}),
        ]
    )
    NotebookClient(whole).execute()
    text = without_solutions(nbformat.writes(whole).encode()).decode()
    assert "SECRET" not in text
    handout = nbformat.reads(text, as_version=4)
    assert handout.cells[-1].source == "Kept."
    handout.cells[-2].source += '.check("84")'
    NotebookClient(handout).execute()
    assert stored_questions(handout) == stored_questions(whole)[:2]
    assert handout.cells[-2].outputs[0].data["text/markdown"] == "Right. Read as $84$."


@pytest.mark.parametrize("first", [[], ["--no-solutions"]])
def test_a_notebook_that_was_there_with_its_solutions_is_pointed_out(tmp_path, capsys, first):
    main(["copy", str(tmp_path), *first])
    main(["copy", str(tmp_path), "--no-solutions"])
    assert ("may hold solutions" in capsys.readouterr().out) == (not first)
