"""A browser tab on the dashboard, driven as a user would."""

from urllib.parse import parse_qsl, urlsplit

WAIT_MS = 90_000
LAPTOP = {"width": 1366, "height": 768}


class Dashboard:
    def __init__(self, browser, url, **context):
        self.url = url
        self.context = browser.new_context(**{"viewport": LAPTOP} | context)
        self.page = self.context.new_page()
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def forget(self):
        """Leave the site, and undo what a test may have changed. Only the caches stay."""
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.evaluate("onpagehide = () => (sessionStorage.clear(), localStorage.clear()), 0")
        self.page.goto("about:blank")
        self.page.emulate_media(color_scheme="light")
        self.page.set_viewport_size(LAPTOP)
        self.context.clear_permissions()

    def open(self, link, state="ready"):
        self.page.goto(self.url + link)
        return self.wait(state)

    def wait(self, state="ready"):
        """Until the main panel is drawn or refused. Fails at once on the other outcome."""
        results = self.page.locator("#results:not([data-state=busy])")
        found = results.get_attribute("data-state", timeout=WAIT_MS)
        assert found == state, self.panel().inner_text()
        return self

    def settle(self):
        """Until the slower panels are in too, wherever they are on the page."""
        self.page.evaluate("gpssm.wantAllPanels()")
        self.page.wait_for_selector("#results[data-settled]", state="attached", timeout=WAIT_MS)
        return self

    def after(self, action, state="ready"):
        """Do something that changes the URL, and wait for its result."""
        before = self.page.url
        action()
        self.page.wait_for_function("before => location.href !== before", arg=before)
        return self.wait(state)

    def control(self, key):
        """A control's wrapper, with its fold opened."""
        wrapper = self.page.locator(f'[data-param="{key}"]')
        wrapper.evaluate("wrapper => wrapper.closest('details')?.setAttribute('open', '')")
        return wrapper

    def value(self, key):
        return self.control(key).locator("input[type=text]").input_value()

    def type(self, key, text, state="ready"):
        box = self.control(key).locator("input[type=text]")
        box.fill(text)
        return self.after(lambda: box.press("Enter"), state)

    def choose(self, key, label, state="ready"):
        self.control(key).locator(".dash-dropdown").click()
        option = self.page.locator(".dash-dropdown-content").get_by_text(label, exact=True)
        return self.after(option.click, state)

    def press(self, label, state="ready"):
        return self.after(self.page.get_by_role("button", name=label).first.click, state)

    def panel(self, key=None):
        return self.page.locator(f'[data-panel="{key}"]' if key else ".panel.main")

    def plot(self, panel=None, index=0):
        return self.panel(panel).locator(".js-plotly-plot").nth(index)

    def pixel(self, x, y, panel=None, index=0):
        """Where a point of the figure's first axes is on the screen."""
        return self.plot(panel, index).evaluate(
            "(plot, [x, y]) => gpssm.pixelsOf(plot, [[x], [y]]).flat()", [x, y]
        )

    def traces(self, panel=None, index=0):
        """Named traces, by name."""
        data = self.plot(panel, index).evaluate("plot => plot.data")
        return {trace["name"]: trace for trace in data if trace.get("name")}

    @property
    def verdict(self):
        return self.panel().locator(".verdict").inner_text()

    @property
    def settings(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))
