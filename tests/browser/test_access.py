"""The API key, pages on other origins, and the OpenAPI docs."""

from playwright.sync_api import expect

from tests.browser.playground import KEY

CALL = """async ([url, key]) => {
    const response = await fetch(`${url}/v1/decode`, {
        method: "POST",
        headers: {"Content-Type": "application/json", Authorization: `Bearer ${key}`},
        body: JSON.stringify({model: "greedy-trap"}),
    });
    return [response.status, await response.json()];
}"""


def test_the_key_is_asked_for_until_it_is_right_and_then_kept(playground, guarded):
    playground.open(guarded, wait=False)
    playground.press("Cancel")
    expect(playground.page.get_by_role("alert")).to_contain_text("API key")
    playground.press("Run")
    playground.give_key("wrong ключ")
    expect(playground.page.get_by_text("The server refused that key.")).to_be_visible()
    playground.give_key(KEY)
    playground.settle()
    assert playground.card("beam") == ("AA", "3/10")

    playground.fill("beam_width", "2")
    playground.page.reload()
    playground.settle()
    assert playground.card("beam") == ("BA", "99/250")
    assert KEY not in playground.page.url


def test_a_page_on_a_listed_origin_may_call(context, server, guarded):
    page = context.new_page()
    page.goto(f"{server.url}/health")
    status, reply = page.evaluate(CALL, [guarded.url, KEY])
    assert (status, reply["best"]["text"]) == (200, "BA")


def test_a_page_on_another_origin_reads_why_it_may_not(context, server, guarded):
    page = context.new_page()
    page.goto(f"{guarded.url}/health")
    status, problem = page.evaluate(CALL, [server.url, KEY])
    assert (status, problem["code"]) == (403, "forbidden_origin")
    assert "--cors-origin" in problem["detail"]


def test_the_docs_send_an_example_with_the_key(page, guarded):
    page.goto(f"{guarded.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(KEY)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()
    page.locator("[data-path='/v1/decode']").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
    expect(page.locator(".live-responses-table")).to_contain_text("99/250")
