"""One pass through the page in Firefox."""

from tests.browser.firefox import running_firefox

RIGHT_ARROW = "\ue014"


def test_it_runs_steps_and_keeps_a_table(server, tmp_path):
    table = tmp_path / "drinks.csv"
    table.write_text("state,tea\n,1\ntea,1\n")
    with running_firefox(tmp_path) as firefox:
        firefox.call("Navigate", url=server.url)
        firefox.wait_for_text("#tree .node.unreached .figure", "99/250")
        firefox.click("#first")
        firefox.type("#tree", RIGHT_ARROW)
        firefox.wait_for_text("#narration b", "Step 1 of 2: prune. ")

        firefox.type("#table-file", str(table))
        firefox.type("#max_tokens", "2")
        firefox.wait_for_text("#card-optimum .text", "tea tea")
        firefox.click("#examples [value$=CTC]")
        firefox.wait_for_text("#card-optimum .text", "cat")
        firefox.call("Refresh")
        firefox.call("Back")
        firefox.wait_for_text("#card-optimum .text", "tea tea")
