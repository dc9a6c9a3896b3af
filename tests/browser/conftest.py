"""`open_ui(*flags)` starts `reberth ui` and returns its page. A script's error there fails the test."""

import os
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

pytest.register_assert_rewrite("tests.browser.page")

from tests.browser.page import Page  # noqa: E402
from tests.support.ui import chromium, find_chromium, running_ui  # noqa: E402

expect.set_options(timeout=90_000)


@pytest.fixture(scope="session", autouse=True)
def _needs_chromium():
    if not find_chromium():
        pytest.skip("Install Chromium, or name it in REBERTH_CHROMIUM.")


@pytest.fixture
def open_ui():
    pages = []
    with ExitStack() as stack:
        browser = stack.enter_context(chromium())

        def open_page(*flags, dark=False):
            ui = stack.enter_context(running_ui(*flags))
            look = {"viewport": {"width": 1440, "height": 900}, "color_scheme": "dark" if dark else "light"}
            context = stack.enter_context(closing(browser.new_context(**look)))
            context.set_default_timeout(90_000)
            pages.append(Page(context.new_page(), ui, os.environ.get("REBERTH_SCREENSHOTS")))
            return pages[-1]

        yield open_page
    for page in pages:
        assert page.errors == []
        assert [
            url for url in page.requested if not url.startswith(f"http://127.0.0.1:{page.ui.port}/")
        ] == []
