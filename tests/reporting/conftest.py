import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE, LAPTOP, HEIGHT = 390, 1280, 844
HARMLESS = "Detected faceted independent scales"  # the timeline's layers do share one field


class Screen:
    """A report in Chromium. On a phone it is tapped, and on a laptop pointed at."""

    def __init__(self, tab):
        self.tab, self.is_phone = tab, tab.viewport_size["width"] <= PHONE
        self.answer = tab.locator("#answer").text_content()

    def is_on_first(self, selector):
        return self.tab.locator(selector).first.evaluate(
            "one => one.getBoundingClientRect().top + scrollY + 20 < innerHeight"
        )

    def chart(self, heading):
        return self.tab.locator(f"h2:text-is('{heading}') ~ figure .chart").first

    def tip_of(self, mark):
        """What is left to read after pointing at a mark."""
        self._touch(mark, self.tab.mouse.move)
        expect(self.tab.locator("#tip")).to_be_visible()
        return self.tab.locator("#tip").text_content()

    def press(self, mark):
        self._touch(mark, self.tab.mouse.click)

    def _touch(self, mark, with_the_mouse):
        x, y = mark.evaluate("""one => {
            one.scrollIntoView({block: "center"});
            const box = one.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }""")
        (self.tab.touchscreen.tap if self.is_phone else with_the_mouse)(x, y)

    def marks(self, kind):
        """The timeline's marks of one kind, each with what it was drawn from."""
        drawn = self.tab.locator("#days .role-mark > *")
        data = drawn.evaluate_all("all => all.map(one => ({...one.__data__.datum}))")
        return [(drawn.nth(n), one) for n, one in enumerate(data) if one["kind"] == kind]

    def choose(self, control, label):
        """Returns when the timeline has been drawn again."""
        old = self.tab.locator("#days svg").element_handle()
        self.tab.locator(control).select_option(label=label)
        old.wait_for_element_state("hidden")


@pytest.fixture
def screens():
    """Opens a page at each width. It must fit, and nothing may be fetched, refused or thrown."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no browser: install chromium")
    trouble = []

    def opened(path, address="", widths=(PHONE, LAPTOP)):
        for width in widths:
            tab = browser.new_page(
                viewport={"width": width, "height": HEIGHT},
                has_touch=width <= PHONE,
                permissions=["clipboard-read", "clipboard-write"],
            )
            tab.on("pageerror", trouble.append)
            tab.on("console", lambda said: HARMLESS in said.text or trouble.append(said.text))
            tab.on("request", lambda sent: sent.url.startswith("file:") or trouble.append(sent))
            tab.goto(path.resolve().as_uri() + address)
            tab.wait_for_selector("#days svg")
            expect(tab.locator(".chart:not(:has(.role-mark > *))")).to_have_count(0)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            yield Screen(tab)
            tab.close()

    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield opened
    assert not trouble
