"""The page as its user meets it: by roles, labels and text."""

from pathlib import Path

from playwright.sync_api import expect


class Page:
    """Playwright's page, with a few short cuts."""

    def __init__(self, page, ui, screenshots):
        self._page, self.ui, self._screenshots = page, ui, screenshots
        self.errors, self.requested = [], []
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("console", self._note_violation)
        page.on("request", lambda request: self.requested.append(request.url))
        page.goto(ui.link)

    def __getattr__(self, name):
        return getattr(self._page, name)

    def show(self, screen):
        self.goto(f"{self.ui.link}#/{screen}")

    def sees(self, text):
        expect(self.get_by_text(text).first).to_be_visible()

    def button(self, name):
        return self.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.get_by_role("link", name=name, exact=True)

    def node(self, name):
        return self.get_by_role("option").filter(has=self.get_by_text(name, exact=True))

    def row(self, text):
        return self.get_by_role("row").filter(has_text=text)

    def confirm(self, opener, verb):
        """Presses a button, and then the one in its dialog."""
        self.button(opener).first.click()
        self.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()

    def reaches(self, phase):
        expect(self.get_by_role("heading", level=1)).to_contain_text(phase)

    def shoot(self, name):
        """Saves a screenshot, if REBERTH_SCREENSHOTS names a folder."""
        if self._screenshots:
            self.screenshot(path=Path(self._screenshots) / f"{name}.png", animations="disabled")

    def _note_violation(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.errors.append(message.text)
