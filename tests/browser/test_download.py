"""The tree as an SVG file."""

import json
from xml.etree import ElementTree

LOOKS = """shapes => shapes.map(shape => {
    const {fill, stroke, strokeWidth, strokeDasharray, rx, font, textAnchor} = getComputedStyle(shape);
    return [fill, stroke, strokeWidth, strokeDasharray, rx, font.replace(/ \\/ \\S+/, ""), textAnchor];
})"""


def download(playground, folder):
    with playground.page.expect_download() as started:
        playground.press("Download SVG")
    file = folder / started.value.suggested_filename
    started.value.save_as(file)
    return file


def texts(file, name):
    return [text.text for text in ElementTree.parse(file).iterfind(f".//{{*}}text[@class='{name}']")]


def test_the_file_holds_the_whole_tree_at_the_step_shown(playground, server, tmp_path):
    playground.open(server, table='{"transitions": {"": {"a": 1}, "a": {"a": 1}}}', max_tokens=40)
    playground.press("Back")
    playground.press("Back")
    playground.press("Back")
    assert len(playground.nodes("kept")) < 39
    file = download(playground, tmp_path)
    assert file.name == "beam-step-39-prune.svg"
    assert texts(file, "token") == ["a"] * 39 + ["start"]


def test_the_file_looks_by_itself_as_the_tree_does_in_the_page(playground, context, server, tmp_path):
    playground.open(server)
    alone = context.new_page()
    alone.goto(download(playground, tmp_path).as_uri())
    shapes = ".drawing :is(.node rect, text, path)"
    in_page = playground.page.locator(shapes).evaluate_all(LOOKS)
    assert len(in_page) > 20
    assert alone.locator(shapes).evaluate_all(LOOKS) == in_page


def test_tokens_stay_text(playground, server, tmp_path):
    row = dict.fromkeys(["</text><script>", "]]>&amp;", "\x00\uffff"], 0.3)
    playground.open(server, table=json.dumps({"prefixes": {"": row}}))
    file = download(playground, tmp_path)
    assert set(texts(file, "token")) == {"</text><script>", "]]>&amp;", "\\u0000\\uffff", "start"}
    tags = {element.tag.partition("}")[2] for element in ElementTree.parse(file).iter()}
    assert tags == {"svg", "g", "rect", "path", "text", "title"}
