"""Prints a page with the browser, and finds text that is overprinted or cut off."""

import re
from collections import Counter

import numpy as np
import pypdfium2

MARGIN_PT = 15 / 25.4 * 72
PAPERS = ("A4", "Letter")


def printed(page, paper):
    return pypdfium2.PdfDocument(page.pdf(format=paper))


def flaws(page, paper):
    found, text = [], ""
    for number, sheet in enumerate(printed(page, paper), 1):
        letters = sheet.get_textpage()
        shown = {n: letters.get_text_range(n, 1) for n in range(letters.count_chars())}
        # A letter that the machine has no font for gets a false box.
        shown = {n: each for n, each in shown.items() if each.isascii() and each.isalnum()}
        text += "".join(shown.values())
        left, bottom, right, top = np.array([letters.get_charbox(n) for n in shown]).T
        if left.min() < MARGIN_PT - 2 or right.max() > sheet.get_width() - MARGIN_PT + 2:
            found.append(f"page {number} runs into its margin")
        wide = np.minimum.outer(right, right) - np.maximum.outer(left, left)
        high = np.minimum.outer(top, top) - np.maximum.outer(bottom, bottom)
        # The letters of a ligature, such as ffi, share one box.
        if np.triu((wide > 1.5) & (high > 1.5), 3).any():
            found.append(f"page {number} is overprinted")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 900})  # A4 within its margins
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append("it is too wide, and the browser shrinks it")
    if lost := Counter(re.findall("[a-zA-Z0-9]", page.inner_text("body"))) - Counter(text):
        found.append(f"{lost.total()} letters are cut off")
    return found
