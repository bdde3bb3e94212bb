"""Search, from a word or from a program's message, and the subject index."""

import re
from urllib.parse import quote

import pytest
from book_pages import parsed, served_and_from_disk
from playwright.sync_api import expect

R_PREFIXES = (
    "Warning message:\nglm.fit: ",
    "Error in glm.fit(x = c(1, 1, 1, 1), y = c(0, 1),  : \n  ",
)
PYTHON_PREFIX = (
    'Traceback (most recent call last):\n  File "analysis.py", line 12, in <module>\n'
    "    result = sm.GLM(y, X, family=family).fit()\n"
    "statsmodels/genmod/generalized_linear_model.py:1342: "
)


def search(visit, words, where="web"):
    return visit(f"search.html?q={quote(words)}", where).locator("#search-results li")


def address(result):
    return result.locator("a").get_attribute("href")


@pytest.mark.parametrize(
    ("words", "page", "where"),
    [("separation", "no-maximum", "web"), ("step halving", "newton-downhill", "disk")],
)
def test_search_leads_first_to_the_definition(visit, words, page, where):
    assert f"{page}.html#" in address(search(visit, words, where).first)


def test_every_message_in_the_clinic_leads_first_to_its_entry(visit, site):
    pasted = {}
    for quoted in parsed(site / "book/clinic.html").select("blockquote code"):
        message = quoted.get_text().replace("…", "dose_2 17")
        for prefix in ["", *R_PREFIXES, PYTHON_PREFIX]:
            pasted[prefix + message] = f"book/clinic.html#{quoted.find_parent('section')['id']}"
    assert len(pasted) >= 8
    tab = visit("search.html")
    firsts = tab.evaluate("all => all.map(q => gnSearch(q)[0].passage.address)", list(pasted))
    assert dict(zip(pasted, firsts, strict=True)) == pasted


@pytest.mark.parametrize(
    "message",
    [
        "PerfectSeparationWarning: Perfect separation or prediction detected, parameter may not be "
        "identified",
        "Warning message:\nstep size truncated due to divergence",
    ],
)
def test_a_pasted_message_opens_the_clinic_at_its_entry(visit, message):
    tab = visit("search.html")
    field = tab.locator(".bd-search-container input")
    field.fill(message.replace("\n", " "))
    field.press("Enter")
    tab.locator("#search-results a").first.click()
    tab.wait_for_url("**/clinic.html#*")
    tab.evaluate("async () => { await MathJax.startup.promise }")
    expect(tab.locator("blockquote").filter(has_text=message[-30:])).to_be_in_viewport()


def test_a_piece_of_a_message_is_enough(visit):
    first = search(visit, "did not converge").first
    expect(first).to_contain_text("glm.fit: algorithm did not converge")


@served_and_from_disk
def test_extracts_show_the_words_and_no_raw_tex(visit, where):
    results = search(visit, "observed information", where)
    expect(results.first.locator("mark").first).to_have_text(re.compile("observ|inform", re.I))
    assert results.locator("mjx-math").count() > 0
    assert not re.findall(r"[\\$].{0,20}", " ".join(results.all_inner_texts()))


def test_a_query_stays_text_and_may_find_nothing(visit):
    tab = visit(f"search.html?q={quote('<img src=qqq> zzzz xxxx')}")
    expect(tab.locator("#search-results")).to_contain_text("Nothing was found")


def test_the_index_leads_to_where_a_subject_is_defined(site):
    entries = {
        entry.contents[0].strip(): entry
        for entry in parsed(site / "book/reference/subjects.html").select(".gn-subject")
    }
    assert len(entries) > 100
    assert entries["IRLS"].select("a")
    assert not {"is", "every", "any"} & set(entries)
    for subject, page in [
        ("observed information", "score-and-curvatures"),
        ("information, observed", "score-and-curvatures"),
        ("separation", "no-maximum"),
    ]:
        defining = [link["href"] for link in entries[subject].select("a:has(strong)")]
        assert any(f"{page}.html#" in href for href in defining)
    assert len(entries["separation"].select("a")) > 1
