"""The HTML report in a real browser."""

import json
import random
import re
import shutil

import pytest
from conftest import needs
from histories import ERROR, OTHER_ERROR, Repository
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.once

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
HOSTILE = [
    "</script><script>document.title='owned'</script>",
    "<img src=x onerror=\"document.title='owned'\">",
    "<!--<script> {data} {{}} ${1+1} &amp; \\u003c \u2028 日本語 🎉",
    "__proto__",
    "w" * 900,
]
DATA = re.compile(r'(?<=<script id="data" type="application/json">).*?(?=</script>)', re.S)
LOGIN, TAX = "tests.test_account::test_session", "tests.test_tax::test_rate"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("google-chrome") or needs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must then log no error and load nothing else."""
    problems, pages = [], []

    def open_page(html, fragment="", **settings):
        file = tmp_path / "report.html"
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **settings)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda sent: sent.url.startswith(file.as_uri()) or problems.append(sent))
        page.goto(file.as_uri() + fragment)
        return page

    open_page.problems = problems
    yield open_page
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def report(detector, tmp_path):
    """test_total flakes often on linux, test_session now and then on windows, test_rate broke."""
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_cart.py").write_text(
        "import time\ndef test_total():\n  time.sleep(1)\n"
    )
    (tmp_path / "CODEOWNERS").write_text("tests/test_cart.py @shop/cart\n")
    repository = Repository(tmp_path)
    for number, (total, session) in enumerate(zip("PFPFPPFPFPPP", "PPRPPPPRPPRP", strict=True)):
        tax = OTHER_ERROR if number >= 8 else "P"
        url = f"https://ci.example/runs/{number}"
        repository.runs(total, others={LOGIN: "P", TAX: tax}, url=url)
        repository.runs("P", others={LOGIN: session, TAX: tax}, variant="windows").wait(days=1)
    return detector(repository.history, "--format=html").stdout


def names(page):
    return page.locator("#rows button").all_text_contents()


def test_the_page_shows_totals_a_trend_and_tests_by_cost(show, report):
    page = show(report)
    assert page.locator(".total").all_text_contents() == ["2", "1", "0", "29%"]
    assert page.locator(".day").count() == 13
    assert names(page) == ["test_total", "test_session", "test_rate"]
    page.get_by_role("button", name="Test", exact=True).click()
    assert names(page) == ["test_session", "test_total", "test_rate"]
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Test")


def test_filters_narrow_the_tests_and_stay_in_the_address(show, report):
    page = show(report)
    for menu, value, expected in [
        ("status", "broken", ["test_rate"]),
        ("owner", "@shop/cart", ["test_total"]),
        ("variant", "windows", ["test_session", "test_rate"]),
        ("cause", "timing", ["test_total", "test_session"]),
    ]:
        page.select_option(f"#{menu}", value)
        assert names(page) == expected
        page.click("#clear")
    page.fill("#search", "PRICE keyerror")
    page.reload()
    assert names(page) == ["test_rate"]
    page.fill("#search", "nothing like it")
    expect(page.locator("#no-match")).to_be_visible()


def test_a_link_opens_one_test_with_its_evidence(show, report):
    details = show(report, "#test=tests.test_cart::test_total").locator("#details")
    for text in ["4 of 12 runs", "tests/test_cart.py:2", "@shop/cart", "not quarantined", ERROR]:
        expect(details).to_contain_text(text)
    expect(details).to_contain_text("Likely cause: timing")


def test_everything_can_be_reached_by_keyboard(show, report):
    page = show(report)
    press = page.keyboard.press
    for key in ["Tab", "Tab", "Home", "ArrowRight"]:
        press(key)
    expect(page.locator("#trend-reading")).to_have_text(
        "2026-03-03: 1 of 2 runs had a flake (1 flake)"
    )
    page.keyboard.type("/test_s")
    assert names(page) == ["test_session"]
    for key in ["Tab"] * 6 + ["Home"] + ["ArrowRight"] * 5:
        press(key)
    expect(page.locator("#heat-reading")).to_contain_text("passed on retry · run 6, 2026-03-04")
    press("Enter")
    expect(page.locator("#details-title")).to_have_text("test_session")
    press("Escape")
    expect(page.locator("#heat")).to_be_focused()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_in_both_themes_and_fits_a_phone(show, report, scheme):
    page = show(report, color_scheme=scheme, viewport={"width": 360, "height": 700})

    def luminance(name):
        value = page.evaluate("n => getComputedStyle(document.body).getPropertyValue(n)", name)
        digits = value[1:] if len(value) == 7 else "".join(2 * digit for digit in value[1:])
        linear = [((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in bytes.fromhex(digits)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    assert (luminance("--page") < 0.5) == (scheme == "dark")
    for text in ["--text", "--muted", "--link", "--flaky", "--broken", "--good"]:
        pair = luminance(text), luminance("--page")
        assert max(pair) / min(pair) >= 4.5, text
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("#theme")
    assert (luminance("--page") < 0.5) != (scheme == "dark")


@pytest.mark.parametrize("scripts", [True, False])
def test_hostile_text_stays_text(show, detector, tmp_path, scripts):
    repository = Repository(tmp_path)
    for outcome in ["P", HOSTILE[0]] * 3:
        others = {f"{HOSTILE[1]}::{name}": outcome for name in HOSTILE}
        repository.runs("P", others=others, variant=HOSTILE[1], url="javascript:alert(1)")
    page = show(detector(repository.history, "--format=html").stdout, java_script_enabled=scripts)
    shown = page.locator("tbody").first.inner_text()
    assert all(name[:25] in shown for name in HOSTILE)
    if scripts:
        page.locator("#rows button").first.click()
        expect(page.locator(".signature")).to_contain_text("</script><script>")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (page.title(), page.locator("img, a").count()) == ("Flaky tests", 0)


def test_the_policy_lets_no_other_script_run(show, report):
    page = show(report.replace("</body>", "<script>document.title = 'ran'</script></body>"))
    assert page.title() == "Flaky tests"
    assert "Content Security Policy" in show.problems.pop()


def test_a_healthy_suite_says_so(show, detector, tmp_path):
    page = show(detector(Repository(tmp_path).runs("PP").history, "--format=html").stdout)
    expect(page.locator("#all-clear")).to_be_visible()
    expect(page.locator("#explorer")).to_be_hidden()


def enlarged(report, count):
    """The page with `count` tests and as many runs."""
    data, chance = json.loads(DATA.search(report)[0]), random.Random(1)
    data["runs"] = [data["runs"][0] | {"label": str(run)} for run in range(count)]
    data["tests"] = [
        data["tests"][0]
        | {"id": f"suite::case_{test}", "name": f"case_{test}"}
        | {"outcomes": "".join(chance.choices(["19PF", "9PR10P"], k=count // 20))}
        for test in range(count)
    ]
    return DATA.sub(lambda _: json.dumps(data), report)


def test_a_large_report_draws_only_what_is_in_view(show, report):
    page = show(enlarged(report, 2000))
    assert page.locator("*").count() < 1500
    assert page.evaluate("document.querySelector('canvas').height") <= 400
    page.click("#more")
    assert len(names(page)) == 100
    page.locator("#heat").evaluate("view => view.scrollTop = view.scrollHeight")
    page.locator("#heat").click(position={"x": 500, "y": 290})
    expect(page.locator("#details-title")).to_have_text("case_1999")
