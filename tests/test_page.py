"""The page, in a real browser."""

import csv
import re
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from askless import UNSURE, Labeler
from askless.data.featurizer import Featurizer
from askless.web.door import Door
from benchmarks.serving import chromium, ready_row, write_csv
from tests.pools import answer
from tests.served import CLASSES, TEXTS, TRUTH
from tests.test_images import draw_folder

expect.set_options(timeout=20_000)
PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, serve_job):
    """Open a job in a new browser. A script error, or a request to another site, fails the test."""
    pages, faults = [], []

    def visit(job, script="", **options):
        def check_host(request):
            if urlsplit(request.url).netloc != urlsplit(job.link).netloc:
                faults.append(request.url)

        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.on("request", check_host)
        page.add_init_script(script)
        page.goto(job.link)
        ready_row(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def press(page, key):
    """Press a key once the page is ready for it, and return the row that was on show."""
    row = ready_row(page)
    page.keyboard.press(key)
    return row


def enter(page, key, text):
    """Open a dialog, type into it, and press Enter."""
    row = press(page, key)
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    return row


def click(page, name):
    page.locator("dialog").get_by_role("button", name=name, exact=True).click()


def settled(page, job):
    """Return the answers, once any dialog has closed and the page has saved what it was given."""
    expect(page.locator("dialog")).to_have_count(0)
    ready_row(page)
    return job.answers()


def test_a_file_is_labelled_to_the_end_by_keyboard_and_the_export_meets_its_bound(serve_job, visit):
    job = serve_job(max_error="10%")
    page, tags = visit(job), set()

    while (row := ready_row(page)) is not None:
        tags.update(page.locator(".figure .tag").all_inner_texts())
        page.keyboard.press(str(CLASSES.index(TRUTH[row]) + 1))
    expect(page.get_by_role("heading", name="Done. You can stop here.")).to_be_visible()
    page.keyboard.press("Tab")
    with page.expect_download() as download:
        page.keyboard.press("Enter")

    assert tags == {"uncertified", "holds now"}
    assert download.value.suggested_filename == "tickets-labelled.csv"
    with download.value.path().open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == TEXTS
    n_wrong = sum(row["askless_label"] != label for row, label in zip(rows, TRUTH, strict=True))
    bound = float(re.search(r"at most ([\d.]+)%", page.inner_text(".promise"))[1]) / 100
    assert n_wrong / len(rows) <= bound <= 0.1
    assert job.labeler.n_answers < len(rows) / 3


def test_no_key_answers_a_row_that_has_not_been_seen(serve_job, visit):
    job = serve_job()
    page, held = visit(job), []
    page.route("**/api/answer", lambda route: held.append(route), times=1)

    first = ready_row(page)
    with page.expect_request("**/api/answer"):
        page.keyboard.down("1")
    page.keyboard.press("2")  # While the first is in flight.
    page.evaluate("""new MutationObserver(() =>
      document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "3", bubbles: true}))
    ).observe(document.getElementById("stage"), {childList: true})""")  # As the next row arrives.
    expect(page.get_by_role("alert")).to_be_hidden()
    held[0].continue_()
    assert ready_row(page) != first
    page.keyboard.down("1")  # Still held, so this is auto-repeat.

    assert settled(page, job) == {first: "billing"}


def test_a_failed_save_is_shown_and_can_be_tried_again(serve_job, visit):
    job = serve_job()
    page = visit(job)
    page.route("**/api/answer", lambda route: route.abort(), times=1)

    row = press(page, "2")

    expect(page.get_by_role("alert")).to_contain_text("Not saved. askless cannot be reached.")
    assert (ready_row(page), job.answers()) == (row, {})
    page.get_by_role("button", name="Try again").click()
    assert settled(page, job) == {row: "delivery"}
    expect(page.get_by_role("alert")).to_be_hidden()


def test_undo_goes_back_through_the_answers(serve_job, visit):
    job = serve_job()
    page = visit(job)
    first, second = press(page, "1"), press(page, "x")
    assert settled(page, job) == {first: "billing", second: UNSURE}

    press(page, "u")
    assert (ready_row(page), job.answers()) == (second, {first: "billing"})
    press(page, "Control+z")
    assert (ready_row(page), job.answers()) == (first, {})


def test_a_row_that_fits_no_class_gets_a_new_one_and_a_near_miss_is_named(serve_job, visit):
    job = serve_job()
    page = visit(job)

    novel = enter(page, "/", "abuse")
    settled(page, job)
    misspelt = enter(page, "/", "biling")
    expect(page.get_by_role("option").first).to_contain_text("Did you mean")
    page.keyboard.press("Enter")
    old_key, new_key = press(page, "1"), press(page, "4")

    wanted = {novel: "abuse", misspelt: "billing", old_key: "billing", new_key: "abuse"}
    assert settled(page, job) == wanted
    assert job.labeler.classes == [*CLASSES, "abuse"]


def test_one_of_77_classes_is_a_few_letters_away(serve_job, visit):
    nouns = ["card", "transfer", "top_up", "cash", "exchange", "pin", "identity"]
    troubles = "late failed pending fee declined unknown limit reverted wrong lost blocked"
    job = serve_job(classes=[f"{noun}_{trouble}" for noun in nouns for trouble in troubles.split()])
    page = visit(job)

    row = enter(page, "/", "rev ex")

    assert settled(page, job) == {row: "exchange_reverted"}


def test_a_row_put_off_teaches_nothing_and_is_found_later_with_its_note(serve_job, visit):
    job = serve_job()
    page = visit(job)
    row = enter(page, "n", "ask Dana")
    expect(page.locator(".card .note")).to_have_text("ask Dana")
    settled(page, job)

    page.get_by_role("button", name="Undo").click()
    press(page, "Space")  # It must not press the button that was just clicked.
    press(page, "1")
    press(page, "Space")
    assert row not in (answers := settled(page, job))
    assert len(answers) == 1
    assert ready_row(page) != row

    press(page, "h")
    page.get_by_label("Show").select_option("Put off")
    expect(page.locator(".rows li")).to_have_count(2)
    page.get_by_role("button", name="ask Dana").click()
    settled(page, job)
    press(page, "3")
    assert settled(page, job) == {**answers, row: "login"}


def test_any_answer_can_be_corrected_and_the_correction_undone(serve_job, visit):
    job = serve_job()
    rows = answer(job.labeler, ["billing"] * len(TEXTS), 5)
    page = visit(job)
    before, waiting = job.answers(), press(page, "h")

    page.get_by_role("button", name=TEXTS[rows[1]]).click()
    expect(page.locator("#detour")).to_contain_text("Correcting")
    press(page, "3")

    assert settled(page, job) == {**before, rows[1]: "login"}
    assert press(page, "u") == waiting
    assert settled(page, job) == before


def test_a_row_found_by_search_can_be_volunteered(serve_job, visit):
    job = serve_job({"text": [*TEXTS, "a rare complaint about Zebras"]})
    page = visit(job)

    press(page, "s")
    page.keyboard.type("zebra")
    page.get_by_role("button", name="rare complaint").click()
    settled(page, job)
    enter(page, "/", "animals")

    assert settled(page, job) == {len(TEXTS): "animals"}


@pytest.mark.parametrize(
    ("name", "verb", "warning", "label"),
    [
        ("invoices", "Rename", "3 answers will read", "invoices"),
        ("Login", "Merge", "3 answers will become", "login"),
        (None, "Remove", "3 answers will be asked again", None),
    ],
)
def test_a_class_edit_shows_its_reach_first_and_can_be_undone(
    serve_job, visit, name, verb, warning, label
):
    job = serve_job()
    rows = answer(job.labeler, ["billing"] * len(TEXTS), 3)
    page, before = visit(job), job.answers()
    press(page, "c")
    click(page, "Edit billing")
    if name:
        page.get_by_label("Name", exact=True).fill(name)
    click(page, "Rename" if name else "Remove, to split it")

    expect(page.locator("dialog")).to_contain_text(warning)
    assert job.answers() == before
    click(page, verb)
    expect(page.get_by_role("heading", name="Classes")).to_be_visible()
    assert job.answers() == (dict.fromkeys(rows, label) if label else {})
    click(page, "Undo")
    assert settled(page, job) == before


def test_a_definition_is_stored_and_shown_beside_the_question(serve_job, visit):
    job = serve_job()
    page = visit(job)

    press(page, "c")
    click(page, "Edit login")
    page.keyboard.type("Passwords and <i>locked</i> accounts")
    page.keyboard.press("Enter")

    expect(page.locator(".choice").nth(2)).to_contain_text("Passwords and <i>locked</i> accounts")
    reopened = Labeler(job.file, project=job.file.with_suffix(".askless"))
    assert reopened.catalogue.entries()[2].definition == "Passwords and <i>locked</i> accounts"


def test_two_browsers_share_three_rows_and_held_differs_from_done(serve_job, visit):
    job = serve_job({"text": TEXTS[:3]})
    stays, leaves = visit(job), visit(job)
    held = ready_row(leaves)

    assert held not in {press(stays, "1"), press(stays, "2")}
    expect(stays.get_by_role("heading", name="Others are holding")).to_be_visible()
    leaves.goto("about:blank")
    expect(stays.locator(".card dd")).to_have_text(TEXTS[held])
    press(stays, "3")

    expect(stays.get_by_role("heading", name="Done.")).to_be_visible()


def test_a_wait_for_long_work_is_named_and_ends_by_itself(serve_job, visit, monkeypatch):
    go_on, fit = threading.Event(), Featurizer.__init__

    def slowly(self, pool, columns, on_progress, *others):
        on_progress("Encoding", 63, 100)
        go_on.wait(60)
        fit(self, pool, columns, on_progress, *others)

    monkeypatch.setattr(Featurizer, "__init__", slowly)
    job = serve_job()
    try:
        while questions := job.labeler.ask(holder="tab"):
            job.labeler.tell(questions[0], TRUTH[questions[0].row])
        page = visit(job)
        expect(page.get_by_role("heading", name="Encoding: 63%")).to_be_visible()
    finally:
        go_on.set()

    expect(page.locator(".card dd")).to_be_visible(timeout=30_000)


def test_cells_and_classes_are_text_each_with_its_own_direction(serve_job, visit):
    arabic, lines, markup = "طلب من John Smith لم يصل", "one\na <b> c\nthree", "<img src=x>"
    job = serve_job({"Spalte 7": [arabic, f"{arabic}."], markup: [lines] * 2}, classes=[markup])

    page = visit(job)

    cells = page.locator(".card dd")
    assert cells.first.inner_text().startswith(arabic)
    assert cells.last.inner_text() == lines
    expect(cells.first).to_have_css("direction", "rtl")
    expect(cells.last).to_have_css("direction", "ltr")
    expect(page.locator(".choice .name")).to_have_text(markup)
    expect(page.locator("main img, main b")).to_have_count(0)


def test_on_a_phone_the_answer_buttons_stay_in_one_place(serve_job, visit):
    job = serve_job({"text": ["short", "a very long text " * 900, "x" * 2_000]})
    page, places = visit(job, **PHONE), []

    while ready_row(page) is not None:
        places.append(page.locator(".choice").last.bounding_box())
        assert page.evaluate("[innerWidth, document.documentElement.scrollHeight]") == [375, 667]
        page.locator(".choice").last.tap()

    assert places == [places[0]] * 3
    assert places[0]["y"] + places[0]["height"] <= 667


def test_keys_work_on_other_layouts(serve_job, visit):
    job = serve_job()
    page = visit(job)

    def strike(key, code):
        row = ready_row(page)
        page.dispatch_event("#stage", "keydown", {"key": key, "code": code})
        return row

    french, russian = strike("é", "Digit2"), strike("ч", "KeyX")
    assert settled(page, job) == {french: "delivery", russian: UNSURE}
    strike("/", "Digit7")  # German.
    expect(page.get_by_role("combobox", name="Class")).to_be_focused()


def test_it_works_behind_a_secret_link_in_a_browser_that_calls_itself_offline(serve_job, visit):
    job = serve_job(door=Door(secret="sesame"))
    page = visit(job, "Object.defineProperty(navigator, 'onLine', {value: false})")
    page.evaluate("dispatchEvent(new Event('offline'))")

    press(page, "?")
    page.get_by_label("Your name").fill("Ada")
    page.keyboard.press("Escape")
    row = press(page, "1")

    assert settled(page, job) == {row: "billing"}
    assert job.labeler.history()[-1].who == "Ada"


def test_a_dear_target_offers_a_blind_repeat_and_a_looser_one(serve_job, visit, rng):
    job = serve_job({"x": rng.normal(size=2_000)}, background=False)
    labels = rng.choice(CLASSES, 2_000).tolist()
    answer(job.labeler, labels, 60, batch=10)
    page, before = visit(job), job.answers()

    page.get_by_role("button", name="Blind repeat").click()
    for place in range(10):
        expect(page.locator("#detour")).to_contain_text(f"{place + 1} of 10")
        first = CLASSES.index(before[ready_row(page)])
        page.keyboard.press(str((first + (place < 2)) % 3 + 1))

    expect(page.locator("dialog")).to_contain_text("The same answer on 8 of 10 rows.")
    expect(page.locator(".rows li", has_text="The second time")).to_have_count(2)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="10%").click()
    assert settled(page, job) == before
    assert job.labeler.progress.max_error == 0.1


def test_finishing_early_says_that_the_target_was_not_met(serve_job, visit):
    job = serve_job()
    page = visit(job)
    enter(page, "t", "2,5")
    settled(page, job)

    press(page, "t")
    page.get_by_label("finish in").fill("2")
    click(page, "Set limit")
    settled(page, job)
    press(page, "1")
    press(page, "2")

    expect(page.locator("#stage")).to_contain_text("Finished, short of the target")
    expect(page.locator("#stage")).to_contain_text("The target was 2.5%.")
    page.get_by_role("button", name="Carry on").click()
    assert ready_row(page) is not None


def test_a_change_in_the_data_is_told_once(serve_job, visit, tmp_path):
    answer(serve_job().labeler, TRUTH, 2)
    job = serve_job(write_csv(tmp_path / "tickets.csv", {"text": TEXTS[::-1]}))
    page = visit(job)
    expect(page.locator("#notices")).to_contain_text("another order")

    page.get_by_role("button", name="Got it").click()

    expect(page.locator("#notices")).to_be_empty()
    expect(visit(job).locator("#notices")).to_be_empty()


def test_images_are_shown_whole_and_in_lists_and_a_broken_one_is_explained(
    visit, serve_job, tmp_path
):
    draw_folder(tmp_path / "photos")
    (tmp_path / "photos/zebra.png").write_text("not an image")
    page = visit(serve_job(tmp_path / "photos", door=Door(secret="hush")), **PHONE)

    page.keyboard.press("s")
    page.keyboard.type("007")
    expect(page.locator("img.thumbnail")).to_have_js_property("naturalWidth", 40)
    page.locator(".rows button").click()
    image = page.get_by_alt_text("007.png")
    expect(image).to_have_js_property("naturalWidth", 40)
    expect(image).to_be_in_viewport(ratio=1)
    enter(page, "s", "zebra")
    page.get_by_role("button", name="zebra.png").click()

    expect(page.locator(".picture")).to_contain_text("The file is not an image")
