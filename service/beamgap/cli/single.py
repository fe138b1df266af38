"""One input: a live line while it runs, and then its whole report."""

import sys
from contextlib import aclosing, nullcontext
from functools import partial

from rich.status import Status
from rich.text import Text

from beamgap.cli.connection import answer
from beamgap.cli.inputs import Input
from beamgap.cli.outcome import Exit, Json, failed
from beamgap.cli.requests import Flags
from beamgap.cli.sheet import Sheet
from beamgap.cli.study import Study
from beamgap.cli.terminal import Screen, complain, write_json
from beamgap.client.api import Api
from beamgap.client.batch import Paced
from beamgap.client.blocking import wait
from beamgap_schemas import Problem, report
from beamgap_schemas.replies import Progress


def run_one(study: Study, api: Api, given: Input, flags: Flags, sheet: Sheet | None, as_json: bool) -> Exit:
    status = Screen(stderr=True).status("Working") if sys.stderr.isatty() else None
    post = partial(_post_watched, api, status) if status else api.post

    async def ask(given: Input) -> Json:
        return await study.ask(post, flags.apply(given), given.reference)

    with status or nullcontext():
        reply = wait(answer(Paced(ask, 1)(given)))
    if sheet:
        sheet.write(given, reply)
    if as_json:
        write_json(reply, given.id)
    else:
        _show(study, reply, shows_all_pruned=(given.request | flags.fields).get("pruned_per_step") is not None)
    if not failed(reply):
        return Exit.OK
    complain(reply["detail"])
    for fault in reply["errors"][1:]:
        complain(f"{fault['pointer']}: {fault['detail']}")
    return Exit.FAILED


async def _post_watched(api: Api, status: Status, path: str, body: bytes) -> bytes:
    """A decode goes by the stream, whose last event is the reply."""
    if path != "/v1/decode":
        return await api.post(path, body)
    async with aclosing(api.post_stream(body)) as events:
        async for name, data in events:
            if name == "progress":
                status.update(Text(report.progress(Progress.model_validate_json(data))))
    return data.encode()


def _show(study: Study, reply: Json, shows_all_pruned: bool) -> None:
    screen = Screen()
    parsed = Problem.model_validate(reply) if failed(reply) else study.reply_schema.model_validate(reply)
    columns = screen.width if screen.is_terminal else sys.maxsize
    lines = list(report.lines(parsed, columns, None if shows_all_pruned else report.PRUNED_SHOWN))
    if "reference" in reply:
        lines += map(Text, ["", *study.on_reference(reply)])
    screen.show(lines)
