"""Renews docs/images from `coilwatch demo`: python -m tools.console_pictures"""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

_IMAGES = Path(__file__).parents[1] / "docs" / "images"
_WIDTH_PX, _MARGIN_PX = 1360, 8


def main() -> None:
    command = [sys.executable, "-m", "coilwatch_cli", "demo", "--open", "--no-browser", "--fast"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert demo.stdout
            running = next(line for line in demo.stdout if line.startswith("Still running"))
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": _WIDTH_PX, "height": 600})
                _take_pictures(page, running.split()[3])
        finally:
            demo.terminate()


def _take_pictures(page: Page, url: str) -> None:
    page.goto(url)
    _save(page, "console.png", "#transformers")
    page.locator("#cards article", has_text="Arc discharge").get_by_text("Evidence").click()
    _save(page, "evidence.png", "#window")
    page.goto(f"{url}asset?name=T3")
    _save(page, "asset.png", "#trends")


def _save(page: Page, name: str, last_part: str) -> None:
    """Save the page from its top to the end of one part."""
    box = page.locator(last_part).bounding_box()
    assert box
    height = box["y"] + box["height"] + _MARGIN_PX
    page.screenshot(
        path=_IMAGES / name,
        full_page=True,
        clip={"x": 0, "y": 0, "width": _WIDTH_PX, "height": height},
    )


if __name__ == "__main__":
    main()
