"""Each flow of the page, in Chromium."""

import json
import threading

import pytest
from documents import article
from ghostwriter import FINDINGS, ghostwriter, paper
from playwright.sync_api import expect
from support import SOURCES, pages_of

expect.set_options(timeout=60_000)

TEXT = """\
# Marshes

Salt marshes *grow slowly* over the years, as "the sea leaves mud behind" <cite_001, p. 42>.
They shelter the dykes.

The harbour needs more dredging than it once did, and that is costly <cite_003>.

# Dykes

Where salt marshes grow in front of them, dykes last for many more years."""
PAPER = article(
    "Salt marsh growth", "An opening page.", "Each tide, the sea leaves mud behind.", first_page=41
)
SELECT = """(block, words) => {
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  const find = (word) => {
    while (!walker.currentNode.data?.includes(word)) walker.nextNode();
    return [walker.currentNode, walker.currentNode.data.indexOf(word)];
  };
  const [[first, start], [last, end]] = words.map(find);
  getSelection().setBaseAndExtent(first, start, last, end + words[1].length);
}"""


@pytest.fixture
def open_page(work, preview, chromium):
    """A script error, a dialog or a request to another host fails the test."""
    faults = []

    def start(**device):
        served = preview()
        context = chromium.new_context(viewport={"width": 1400, "height": 700}, **device)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("response", lambda r: r.url.startswith(served.url) or faults.append(r.url))
        page.goto(served.link)
        expect(page.locator("#words")).not_to_be_empty()
        return page, page.frame_locator("#paper")

    yield start
    for context in chromium.contexts:
        context.close()
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def panel(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel")


def add_to_chat(page, thesis, first, last):
    thesis.locator("p", has_text=first).first.evaluate(SELECT, [first, last])
    press(page, "Add to chat")
    expect(page.locator("#chat-selection")).to_be_visible()


def test_the_preview_follows_saves_keeps_its_place_and_marks_faults(work, open_page):
    lines = [f"Paragraph {'x' * n} stands here." for n in range(1, 60)]
    work.thesis("\n\n".join(["# One", *lines]), "length: {words: 1000}\n")
    page, thesis = open_page()
    expect(page.locator("#words")).to_have_text("237 of 1,000 words")
    read = thesis.get_by_text(lines[30])
    read.evaluate("p => p.scrollIntoView()")
    top = read.bounding_box()["y"]
    work.write({"a.md": "\n\n".join(["# One", "New <cite_999>.", "# Two", *lines])})
    expect(page.locator("#contents a")).to_have_text(["One", "Two"])
    assert read.bounding_box()["y"] == pytest.approx(top, abs=2)
    press(page, "cite_999 is not in the bibliography")
    expect(thesis.locator("[data-fault=error]")).to_be_focused()
    expect(thesis.locator("[data-fault=error]")).to_contain_text("[MISSING: cite_999]")
    work.write({"references.yaml": "- ["})
    expect(page.locator("#fault-list")).to_contain_text("references.yaml")
    expect(read).to_be_attached()


@pytest.mark.parametrize("style", ["apa", "chicago-notes"])
def test_a_citation_shows_its_evidence_and_opens_the_pdf_at_that_page(work, open_page, style):
    work.thesis(TEXT, f"style: {style}\n").write({"sources/cite_001.pdf": PAPER})
    page, thesis = open_page()
    thesis.locator(".citation").first.hover()
    card = page.get_by_role("tooltip")
    expect(card).to_contain_text("Abel, I., & Brandt, T. (2019). Salt marsh growth.")
    expect(card.locator("blockquote")).to_have_text("Each tide, the sea leaves mud behind.")
    expect(card).to_contain_text("Page 42")
    with page.expect_popup() as opened:
        thesis.locator(".citation").first.click()
    opened.value.wait_for_url("**/api/sources/cite_001/text#page=2")
    assert page.request.get(opened.value.url).body() == PAPER


def test_the_panel_searches_copies_adds_and_verifies_sources(work, serve, open_page):
    dunes = {"DOI": "10.5555/dunes", "type": "book", "title": "Dunes"}
    serve({"/doi/10.5555/dunes": dunes})
    work.thesis(TEXT)
    page, _ = open_page()
    sources = panel(page, "Sources")
    sources.get_by_role("searchbox").fill("kohler")
    expect(sources.get_by_role("listitem")).to_have_count(1)
    press(page, "Copy <cite_002>")
    expect(page.get_by_role("status")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "<cite_002>"
    sources.get_by_role("searchbox").fill("")
    sources.get_by_label("DOI").fill("10.5555/dunes")
    press(page, "Add")
    expect(page.get_by_role("status")).to_contain_text("<cite_005>")
    pdf = list(article("Grass on young dunes", "Some words on the first page."))
    files = """data => {
      const dropped = new DataTransfer();
      dropped.items.add(new File([new Uint8Array(data)], "a.pdf"));
      return dropped;
    }"""
    sources.dispatch_event("drop", {"dataTransfer": page.evaluate_handle(files, pdf)})
    expect(sources.get_by_role("listitem").last).to_contain_text("Grass on young dunes")
    press(page, "Verify")
    expect(sources.get_by_role("listitem").nth(0)).to_contain_text("does not exist")
    expect(sources.get_by_role("listitem").nth(4)).to_contain_text("Confirmed")


def test_a_change_by_chat_is_shown_in_place_and_written_only_when_approved(work, serve, open_page):
    answers = {"Lose": lambda _: "Marshes grow.", "Firm": lambda p: p.replace("slowly", "steadily")}
    serve().model(lambda _, data, schema: {"text": answers[data["request"]](data["passage"])})
    saved = (TEXT + "\n").replace("\n", "\r\n")
    work.thesis("").write({"a.md": saved})
    page, thesis = open_page()
    add_to_chat(page, thesis, "slowly", "42")
    expect(page.get_by_label("a.md:3")).to_have_value(
        TEXT[TEXT.index("*grow") : TEXT.index(".\nThey")]
    )
    expect(thesis.locator(".is-related")).to_contain_text("dykes last for many more years")

    def ask(request):
        page.get_by_label("What should change?").fill(request)
        press(page, "Ask the model")

    ask("Lose")
    expect(page.get_by_role("status")).to_contain_text(
        "a citation, a note or another token is lost"
    )
    for decision in ("Reject", "Approve"):
        ask("Firm")
        expect(thesis.locator("del")).to_have_text("slowly")
        expect(thesis.locator("ins")).to_have_text("steadily")
        expect(thesis.locator("del")).to_have_css("text-decoration-line", "line-through")
        assert (work.folder / "a.md").read_bytes() == saved.encode()
        thesis.get_by_role("button", name=decision).click()
        expect(thesis.locator("del")).to_have_count(0)
    expect(thesis.locator("em").first).to_have_text("grow steadily")
    assert (work.folder / "a.md").read_bytes() == saved.replace("slowly", "steadily").encode()


def test_a_change_by_hand_is_refused_if_the_file_has_changed_since(work, open_page):
    work.thesis(TEXT)
    page, thesis = open_page()
    add_to_chat(page, thesis, "harbour", "dredging")
    expect(page.get_by_text("No model is set")).to_be_visible()
    page.get_by_label("a.md:6").fill("port needs less digging")
    press(page, "Show my change")
    expect(thesis.locator("ins")).to_have_text("port needs less digging")
    work.write({"a.md": f"Typed meanwhile.\n\n{TEXT}"})
    expect(thesis.get_by_text("Typed meanwhile.")).to_be_visible()
    press(page, "Approve")
    expect(page.get_by_role("log")).to_contain_text("a.md has changed")
    assert work.read("a.md") == f"Typed meanwhile.\n\n{TEXT}"


def test_it_works_by_keyboard_in_german_and_in_the_dark(work, open_page):
    work.thesis(TEXT)
    page, thesis = open_page(locale="de-DE", color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(30, 32, 35)")
    expect(thesis.locator("html")).to_have_css("background-color", "rgb(24, 25, 27)")
    for key in ("Tab", "Tab", "Enter", "j", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("tooltip")).to_contain_text("keinen Volltext")
    for key in ("j", "e"):
        page.keyboard.press(key)
    expect(page.get_by_label("a.md:6")).to_be_focused()
    page.keyboard.press("Control+Home")
    page.keyboard.type("Sadly: ")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Übernehmen")).to_be_focused()
    page.keyboard.press("Enter")
    expect(thesis.get_by_text("Sadly: The harbour")).to_be_visible()
    expect(page.get_by_role("tab", name="Chat")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("tabpanel", name="Versionen")).to_contain_text("1 · edit")
    press(page, "English")
    expect(page.get_by_role("tab", name="Versions")).to_be_visible()


def test_versions_are_saved_compared_and_rolled_back(work, open_page):
    work.thesis(TEXT)
    page, thesis = open_page()
    versions = panel(page, "Versions")
    versions.get_by_label("A name").fill("first")
    press(page, "Save")
    expect(versions).to_contain_text("1 · save first")
    work.write({"a.md": TEXT.replace("costly", "cheap") + "\n"})
    expect(thesis.get_by_text("cheap")).to_be_visible()
    press(page, "Compare with now")
    expect(versions.locator("del, ins")).to_have_text(["costly", "cheap"])
    press(page, "Go back to it")
    expect(thesis.get_by_text("costly")).to_be_visible()
    press(page, "Go back to before it")
    expect(thesis.get_by_text("cheap")).to_be_visible()


def test_each_format_is_exported(work, open_page):
    work.thesis(TEXT)
    page, _ = open_page()
    export = panel(page, "Export")
    for name, suffix, start in [
        ("Word", "docx", b"PK"),
        ("LaTeX", "tex", b"%"),
        ("HTML", "html", b"<!"),
        ("PDF", "pdf", b"%PDF"),
    ]:
        press(page, name)
        with page.expect_download() as download:
            export.get_by_text(f"Download build/thesis.{suffix}").click()
        assert download.value.path().read_bytes().startswith(start)
    assert "Salt marshes" in " ".join(pages_of(download.value.path()))


def test_a_new_thesis_is_generated_cancelled_and_resumed(work, serve, open_page):
    release, sections = threading.Event(), []

    def model(instructions, data, schema):
        if schema["title"] == "FirstPage":
            fields = {"year": "", "type": "report", "container": "", "publisher": ""}
            return fields | {"title": "Moving coasts", "authors": []}
        if schema["title"] == "Piece":
            sections.append(data["section"])
            release.wait(60)
        return ghostwriter(instructions, data, schema)

    serve().model(model)
    work.write({"thesis.yaml": "source-count: 1\n"})
    page, thesis = open_page()
    form = page.get_by_role("tabpanel", name="New thesis")
    typed = {
        "Topic": "Dunes: why?",
        "Length": "300",
        "Language": "de",
        "Outline": "# Dune\n# Fazit",
    }
    for label, value in typed.items():
        form.get_by_label(label).fill(value)
    pdf = {
        "name": "own.pdf",
        "mimeType": "application/pdf",
        "buffer": paper("Moving coasts", 41, FINDINGS),
    }
    form.get_by_label("Your own PDFs").set_input_files(pdf)
    press(page, "Generate")
    expect(form.locator("li.running")).to_have_text("Draft")
    press(page, "Cancel")
    expect(form.get_by_role("button", name="Cancel")).to_have_count(0)
    release.set()
    expect(form).to_contain_text("Cancelled")
    press(page, "Resume")
    expect(form.get_by_role("link", name="Download build/thesis.pdf")).to_be_visible()
    expect(thesis.locator(".citation").first).to_contain_text("S. 4")
    assert sections == ["Dune", "Fazit"] and "topic: 'Dunes: why?'" in work.read("thesis.yaml")


def test_script_in_a_manuscript_a_title_or_an_answer_never_runs(work, serve, open_page):
    script = "<img src=x onerror=alert(1)><script>alert(1)</script>"
    other = serve({"/*": "<script>alert(1)</script>"}, services=False)
    serve().model(lambda *_: {"text": script})
    raw = f"""{script}<img src="{other.url}/i"><iframe src="{other.url}"></iframe><img name="body">
<meta http-equiv="refresh" content="0;{other.url}"><style>@import "{other.url}/s";</style>"""
    work.thesis(
        f"Some words [here](javascript:alert(1)).\n\nB <cite_005>.\n\n```{{=html}}\n{raw}\n```",
        f"title: '`{script}`'\n",
    )
    work.write(
        {"references.yaml": SOURCES + f"- {json.dumps({'id': 'cite_005', 'title': script})}\n"}
    )
    page, thesis = open_page()
    thesis.get_by_role("link", name="here").click()
    thesis.locator(".citation").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("onerror")
    expect(panel(page, "Sources")).to_contain_text("onerror")
    add_to_chat(page, thesis, "Some", "words")
    page.get_by_label("What should change?").fill("Add 1")
    press(page, "Ask the model")
    expect(thesis.locator("ins")).to_contain_text("onerror")
    press(page, "Approve")
    expect(thesis.get_by_text("<img src=x onerror=alert(1)>").last).to_be_visible()
    assert not other.requests
