"""Times the page's drawing of width 10 × 64 steps: `python -m tests.browser.time_drawing`."""

import random

from playwright.sync_api import sync_playwright

from tests.browser.conftest import find_chromium
from tests.browser.playground import Playground
from tests.support.server import serving

MEASURE = """async reply => {
    const {showSearch} = await import("./playground/stepper.js");
    const painted = () => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    async function median(action) {
        const times = [];
        while (times.length < 21) {
            const began = performance.now();
            action();
            await painted();
            times.push(performance.now() - began);
        }
        return times.sort((a, b) => a - b)[10];
    }
    // The page redraws only for a new request and new frontiers.
    const draw = () => showSearch({...reply, request: {}, frontiers: [...reply.frontiers], observations: []});
    return [await median(draw), await median(() => document.getElementById("back").click())];
}"""


def main():
    counts = random.Random(1)
    start, *matrix = ([counts.randint(1, 99) for _ in range(16)] for _ in range(17))
    table = {"vocabulary": [f"word{n}" for n in range(16)], "start": start, "matrix": matrix, "values": "counts"}
    with serving() as server, sync_playwright() as playwright:
        reply = server.ok(table=table, beam_width=10, max_tokens=64)
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright))
        page = browser.new_page(viewport={"width": 1440, "height": 1200})
        Playground(page).open(server)
        draw, step = page.evaluate(MEASURE, reply)
    candidates = sum(len(frontier["candidates"]) for frontier in reply["frontiers"])
    print(f"{candidates:,} candidates: {draw:.0f} ms from reply to paint, {step:.0f} ms a step (medians of 21)")


if __name__ == "__main__":
    main()
