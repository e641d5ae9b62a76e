"""The site in a real browser. The chapters are not run, so their pages have no output here.

`make test-slow` installs Playwright and downloads Pyodide. The variable CHROMIUM names the browser,
if it is not `chromium` on PATH. Where the variable CI is set, a missing tool is a failure.
"""

import importlib.util
import os
import re

import pytest
from checker.catalog import exercises, matching

from tests.course import STEPS
from tests.course.browser import chromium, chromium_path, serving
from tests.course.test_exercises import wrong_answers
from tools.site import pyodide

PATIENCE = 180  # seconds: a busy machine is not a fault of the site
(PATHS,), (ORDER,) = matching("4a"), matching("4b")
RIGHT = "def paths(n):\n    return 2 ** (n + 1) - 1\n\ndef links_followed(n):\n    return 4 * n\n"
ENDLESS = "def paths(n):\n    print('looping')\n    while True:\n        pass\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    needs = {
        "Chromium on PATH": chromium_path(),
        "the extra `browser`": importlib.util.find_spec("playwright"),
        "the extra `docs`": importlib.util.find_spec("mkdocs"),
        "a local Pyodide (python -m tools.site.pyodide)": pyodide.LOCAL.exists(),
    }
    if missing := [name for name, found in needs.items() if not found]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")
    from tools.site.build import build_site

    # `make docs` reports broken links.
    out = tmp_path_factory.mktemp("out")
    return build_site(out, offline=True, run_chapters=False, strict=False)


@pytest.fixture(scope="module")
def site(folder):
    with serving(folder) as server:
        yield server


@pytest.fixture(scope="module")
def browser(folder):
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, site):
    """A tab with empty storage. An error in a script, or a request to another host, fails."""
    with browser.new_context(base_url=site.url) as context:
        context.set_default_timeout(1000 * PATIENCE)
        errors, requests = [], []
        context.on("weberror", lambda event: errors.append(event.error))
        context.on("request", lambda request: requests.append(request.url))
        yield context.new_page()
    site.unavailable = None
    assert errors == []
    assert [url for url in requests if re.match(r"https?://(?!127\.0\.0\.1:)", url)] == []


def address(exercise):
    return f"steps/exercises/{exercise.name}.py.html"


def start(page, code, seconds=PATIENCE):
    page.fill("#answer", code)
    page.fill("#seconds", str(seconds))
    page.click("#check")


def outcome(page):
    finished = page.wait_for_selector("#outcome[data-state]:not([data-state=running])")
    return finished.get_attribute("data-state"), finished.inner_text()


def checked(page, code, seconds=PATIENCE):
    start(page, code, seconds)
    return outcome(page)


def test_a_wrong_answer_gets_its_diagnosis_and_a_right_one_passes(page):
    page.goto(address(PATHS))
    state, text = checked(page, RIGHT.replace("4 * n", "2 * n"))
    assert state == "failed"
    assert "Your formula counts operations" in " ".join(text.split())
    assert "--hint" not in text
    assert checked(page, RIGHT)[0] == "passed"


def test_the_line_of_a_diagnosis_is_the_editors_and_the_downloaded_files(page):
    page.goto(address(PATHS))
    _, text = checked(page, "def paths(n):\n    print('π <b>')\n    return 1 / 0\n")
    number = int(re.search(r"Line (\d+):", text)[1])
    assert "ZeroDivisionError" in text and "π <b>" in text
    assert page.text_content(f"#lines .marked[data-number='{number}']") == "    return 1 / 0"
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.path().read_text("utf-8").split("\n")[number - 1] == "    return 1 / 0"


def test_a_downloaded_answer_passes_outside_the_browser(page, worker, tmp_path):
    page.goto(address(PATHS))
    page.fill("#answer", RIGHT)
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == PATHS.file.name
    download.value.save_as(file := tmp_path / PATHS.file.name)
    assert worker.mark(file, PATHS.check, 0, PATIENCE).passed


def test_an_endless_loop_is_stopped_and_the_next_check_works(page):
    page.goto(address(PATHS))
    start(page, ENDLESS)
    page.wait_for_selector("#status:has-text('paths')")
    page.click("#stop")
    state, text = outcome(page)
    assert state == "stopped" and "You stopped the check at the stage 'paths'" in text

    state, text = checked(page, ENDLESS, seconds=1)  # loading alone takes longer than this
    assert state == "stopped" and "still running at the stage 'paths' after 1 s" in text
    assert "looping" in text
    assert checked(page, RIGHT)[0] == "passed"


def test_an_answer_cannot_disturb_the_next_check(page):
    page.goto(address(PATHS))
    assert checked(page, "import dezero\ndezero.Variable.__mul__ = None\n" + RIGHT)[0] == "failed"
    state, text = checked(page, "import os\nos._exit(1)")
    assert state == "stopped" and "Python itself stopped" in text
    assert checked(page, RIGHT)[0] == "passed"


@pytest.mark.parametrize("part", ["pyodide.mjs", ".wasm", "stdlib.zip", ".whl", "course.zip"])
def test_a_failed_download_is_explained(page, site, part):
    page.goto(address(PATHS))
    site.unavailable = part
    state, text = checked(page, RIGHT)
    assert state == "stopped" and "could not be loaded" in text and "make docs-offline" in text
    if part == ".whl":
        site.unavailable = None
        assert checked(page, RIGHT)[0] == "passed"


def test_pyodide_loads_from_another_origin_as_it_does_from_the_cdn(page, site):
    page.goto(address(PATHS))
    site.unavailable = "pyodide"
    with serving(pyodide.LOCAL) as other:
        page.evaluate("url => document.getElementById('exercise').dataset.pyodide = url", other.url)
        assert checked(page, RIGHT)[0] == "passed"


def test_a_page_that_is_opened_as_a_file_gives_the_remedy(page, folder):
    page.goto((folder / address(PATHS)).as_uri())
    assert "python -m http.server" in page.inner_text("#notice")
    assert page.is_disabled("#check")


def test_an_answer_survives_a_reload_and_reaches_other_tabs(page):
    page.goto(address(PATHS))
    other = page.context.new_page()
    other.goto(address(PATHS))
    page.fill("#answer", "x = 'é'\n")
    page.reload()
    assert page.input_value("#answer") == "x = 'é'\n"
    other.wait_for_selector("#lines :text('é')")
    page.goto(address(ORDER))
    assert "é" not in page.input_value("#answer")


def test_a_browser_that_cannot_save_says_so(page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    page.goto(address(PATHS))
    page.fill("#answer", "x = 1")
    assert "Download" in page.inner_text("#notice")


def test_reset_asks_first_and_can_be_undone(page):
    page.goto(address(PATHS))
    original = page.input_value("#answer")
    page.fill("#answer", RIGHT)
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.click("#restart")
    assert page.input_value("#answer") == RIGHT
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#restart")
    assert page.input_value("#answer") == original
    page.keyboard.press("ControlOrMeta+z")
    page.reload()
    assert page.input_value("#answer") == RIGHT


def test_hints_come_one_at_a_time(page):
    page.goto(address(ORDER))
    for count, hint in enumerate(ORDER.hints):
        assert page.locator("#hints li:visible").count() == count
        page.click("#hint")
        assert page.locator("#hints li:visible").last.inner_text() == hint.replace("`", "")
    assert page.is_disabled("#hint")
    page.click("text=See the solution")
    assert "self.depth" in page.inner_text("article")


def test_tab_indents_and_the_keyboard_can_leave_the_editor(page):
    page.goto(address(PATHS))
    page.fill("#answer", "")
    page.keyboard.type("if a:\nb\n")
    for key in ["Shift+Tab", "c", "Tab", "d"]:
        page.keyboard.press(key)
    assert page.input_value("#answer") == "if a:\n    b\nc    d"
    for key in ["ControlOrMeta+a", "Tab", "Escape", "Tab"]:
        page.keyboard.press(key)
    assert page.input_value("#answer") == "    if a:\n        b\n    c    d"
    assert page.evaluate("document.activeElement.id") == "check"


@pytest.fixture(scope="module")
def check_in_browser(browser, site):
    """Checks text as a page does, but keeps one Python for as long as it works, to save time."""
    script = """async ([name, text, seconds]) => {
        window.python ??= new Python(document.getElementById("exercise").dataset);
        return python.check(name, text, seconds).catch(error => {
            python.end();
            python = null;
            return {passed: false, text: `${error.reason}: ${error.message}`};
        });
    }"""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site.url + address(PATHS))
        yield lambda exercise, text: page.evaluate(script, [exercise.name, text, PATIENCE])


@pytest.mark.parametrize("exercise", exercises(), ids=lambda exercise: exercise.name)
def test_the_page_holds_the_exercise_and_its_solution_passes(exercise, page, check_in_browser):
    page.goto(address(exercise))
    preamble = page.get_attribute("#exercise", "data-preamble")
    assert preamble + page.input_value("#answer") == exercise.file.read_text("utf-8-sig")
    result = check_in_browser(exercise, preamble + exercise.solution.read_text("utf-8"))
    assert result["passed"], result["text"]


@pytest.mark.parametrize("exercise", exercises(), ids=lambda exercise: exercise.name)
def test_wrong_answers_get_the_same_diagnoses_as_in_a_terminal(exercise, check_in_browser):
    """Pyodide has no floating-point flags, a smaller stack, and 32-bit integers."""
    code = exercise.solution.read_text("utf-8").split('"""', 2)[2]
    for right, wrong, diagnosis in wrong_answers(exercise):
        result = check_in_browser(exercise, code.replace(right, wrong))
        text = " ".join(result["text"].split())
        # The unchanged code of a repair exercise gets no diagnosis, on purpose.
        assert not result["passed"] and (diagnosis in text or "The starting code fails" in text)


@pytest.mark.parametrize(
    ("line", "diagnosis"),
    [
        ("input()", "keyboard"),
        ("breakpoint()", "no debugger"),
        ("def f(:", "cannot read"),
        ("print('x' * 10**6)", "... and more"),
        ("def f(): f()\nf()", "Line 1:"),
    ],
)
def test_unusual_answers_are_explained(check_in_browser, line, diagnosis):
    assert diagnosis in check_in_browser(PATHS, line)["text"]


def test_a_recursive_answer_to_4b_gets_its_diagnosis(check_in_browser):
    recursive = """
def history(y):
    order = {}
    def visit(node):
        if node not in order:
            for source, _ in node.links:
                visit(source)
            order[node] = None
    visit(y)
    return list(order)[::-1]
"""
    text = check_in_browser(ORDER, ORDER.solution.read_text("utf-8") + recursive)["text"]
    assert "FAILED  a long chain" in text and "recursion limit" in text


def test_the_sidebar_has_every_part_chapter_exercise_and_lesson(page):
    page.goto("steps/step04_paths_that_meet.html")
    sidebar, contents = (
        page.locator(".md-sidebar--primary"),
        (STEPS / "README.md").read_text("utf-8"),
    )
    visible = sidebar.inner_text()
    assert "Derivatives" in visible and "Higher derivatives" in visible
    titles = re.findall(r"(?m)^\| (\d+) \| \[(.+?)\]\(step", contents)
    assert len(titles) == len(list(STEPS.glob("step[0-9][0-9]_*.py")))
    assert [title for n, title in titles if f"{n}. {title}" not in visible] == []
    assert ORDER.heading in visible

    links = sidebar.locator("a").evaluate_all("links => links.map(link => link.href).join(' ')")
    expected = [address(exercise) for exercise in exercises()]
    expected += [f"build/lessons/{lesson.stem}.html" for lesson in STEPS.glob("build/lessons/*.md")]
    expected += ["build/index.html", "glossary.html", "book-map.html", "teacher/index.html"]
    assert [path for path in expected if path not in links] == []


@pytest.mark.parametrize("word", ["detach", "zero_grad"])
def test_search_finds_pytorchs_names(page, word):
    page.goto("index.html")
    page.locator(".md-search__input").press_sequentially(word)
    page.wait_for_selector(
        f".md-search-result__link[href*='glossary'] mark:text-is('{word}')", state="attached"
    )


def test_the_reference_links_to_the_line_of_the_source(page):
    page.goto("api/activations-and-losses.html")
    page.click("[id='dezero.functions.softmax'] + p >> text=source")
    assert page.inner_text(":target").startswith("def softmax(")


def test_the_stepper_steps(page):
    page.goto("steps/stepper.html")
    frame = page.frame_locator("iframe.stepper >> nth=1")
    assert "36" not in frame.locator("main").inner_text()
    while frame.locator("#next").is_enabled():
        frame.locator("#next").click()
    assert "36" in frame.locator("main").inner_text()  # the derivative of x**2 + x**4 at 2


def test_a_stepper_in_a_notebook_becomes_a_frame_in_its_chapter(folder, tmp_path):
    import html
    from pathlib import Path

    import nbformat.v4 as nb

    from tools.site.chapters import add_chapter
    from tools.site.pages import Pages

    document = '<script>\n\nsteps[0]("a & b")</script>'
    data = {"text/html": f'<iframe srcdoc="{html.escape(document)}"></iframe>', "text/plain": "Z"}
    cell = nb.new_code_cell("f()", outputs=[nb.new_output("display_data", data)])
    add_chapter(Pages(tmp_path), Path("chapter.md"), nb.new_notebook(cells=[cell]))
    markdown = (tmp_path / "chapter.md").read_text("utf-8")
    assert (tmp_path / re.search(r'src="(.+?)"', markdown)[1]).read_text("utf-8") == document
    assert "Z" not in markdown


CUT_OFF = """() => [...document.querySelectorAll("html, article, article *")]
    .filter(e => e.scrollWidth > e.clientWidth + 2 && (
        e.tagName === "HTML" || getComputedStyle(e).overflowX !== "visible"))
    .map(e => `${e.tagName} ${e.className}: ${e.textContent.trim().slice(0, 40)}`)"""


def test_nothing_is_cut_off_on_a_phone(page, folder):
    page.set_viewport_size({"width": 390, "height": 844})
    patterns = ["index.html", "docs/*.html", "api/*.html", "steps/*.html", "steps/teacher/*.html"]
    patterns += ["steps/build/index.html", "steps/build/lessons/*.html", "dezero/core/ops.py.html"]
    patterns += ["steps/exercises/ex0[48]*.html", "steps/exercises/solutions/ex04*.html"]
    found = {}
    for file in (file for pattern in patterns for file in folder.glob(pattern)):
        page.goto(name := file.relative_to(folder).as_posix())
        found[name] = page.evaluate(CUT_OFF)
    assert len(found) > 70
    assert {name: parts for name, parts in found.items() if parts} == {}
