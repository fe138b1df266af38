"""Small windows, and long tokens."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.playground import PHONE


@pytest.mark.parametrize("window", [{"width": 1024, "height": 768}, PHONE])
def test_the_buttons_the_tree_and_the_cut_line_are_in_view_together(playground, server, window):
    playground.page.set_viewport_size(window)
    playground.open(server, model="cat-sat", beam_width=3)
    playground.press("Back")
    playground.page.locator("#search").evaluate("panel => panel.scrollIntoView()")
    for part in ("#transport", "#tree", "#ranking .cut-line"):
        expect(playground.page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_a_phone_needs_no_sideways_scrolling(playground, server):
    playground.page.set_viewport_size({"width": 320, "height": 640})
    playground.open(server, model="cat-sat", beam_width=3, n_best=3)
    assert playground.page.evaluate("document.documentElement.scrollWidth") == 320


def test_long_tokens_that_differ_get_different_labels(playground, server):
    tokens = ["checkout_page_payment_card", "checkout_page_payment_cash", "checkout_page_parcel", "x" * 40, "x" * 41]
    playground.open(server, table=json.dumps({"prefixes": {"": dict.fromkeys(tokens, 0.2)}}))
    labels = playground.texts("#tree .column .token")
    assert len(set(labels)) == len(tokens)
    assert max(map(len, labels)) < 30
