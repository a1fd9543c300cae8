"""Chromium, with pages that fail their test on a script error or a request to anywhere else."""

import os
import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect

from server import ROOT, TOKEN

AXE = ROOT / "crates/timepoint/console/node_modules/axe-core/axe.min.js"
FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # A build machine has no graphics card. Imitating one is slow, so only WebGL does.
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
]
PATIENCE_MS = 60_000
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=PATIENCE_MS)


def launch(playwright):
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "the tests need chromium on the PATH, or its path in CHROMIUM"
    return playwright.chromium.launch(executable_path=path, args=FLAGS)


class Visitor:
    """Each page that it opens has a browser profile of its own."""

    def __init__(self, chromium):
        self.chromium, self.contexts, self.problems = chromium, [], []

    def __call__(self, server, path, script="", **options):
        defaults = {"locale": "en", "reduced_motion": "reduce"}
        defaults["viewport"] = {"width": 1200, "height": 700}
        context = self.chromium.new_context(**defaults | options)
        self.contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(script)
        context.on("request", self.check_request)
        page = context.new_page()
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("console", self.check_message)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(server.url + path)
        return page

    def check_request(self, request):
        if urlsplit(request.url).hostname not in {"127.0.0.1", None}:
            self.problems.append(f"it asked for {request.url}")

    def check_message(self, message):
        # The browser logs each refusal by the server, which a page is meant to handle.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.problems.append(message.text)

    def close(self):
        for context in self.contexts:
            context.close()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name)


def use_token(page, token=TOKEN):
    page.get_by_text("Use a token instead").click()
    page.get_by_label("Token").fill(token)
    button(page, "Use this token").click()
    expect(button(page, "Sign out")).to_be_visible()


def show(page, view):
    """Returns once the view before is gone."""
    go = """hash => location.hash === hash || new Promise(done => {
        addEventListener("hashchange", () => requestAnimationFrame(done), {once: true});
        location.hash = hash;
    })"""
    page.evaluate(go, f"#/{view}")


def assert_accessible(page):
    """Axe finds nothing serious, and nothing makes the page scroll sideways."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    serious = [it for it in found if it["impact"] in {"serious", "critical"}]
    assert not serious, (page.url, [(it["id"], it["nodes"][0]["html"]) for it in serious])
    overflow = "it => it.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator("html, main, .panel").evaluate_all(overflow) == 0, page.url
