"""Score: the probability of the caller's own sequences."""

from beamgap.backends.base import Model
from beamgap.errors import InvalidRequest, check_limit
from beamgap.jobs.parameters import own_defaults, penalty
from beamgap.jobs.render import Renderer
from beamgap.jobs.task import NODE_BYTES, Json, Task
from beamgap.search.driver import Job
from beamgap.search.given import GROUP, score_given
from beamgap.search.rows import Search
from beamgap.search.scoring import Scorer
from beamgap.settings import Settings
from beamgap_schemas import ScoreRequest


class Score(Task):
    def __init__(self, request: ScoreRequest, model: Model | None, limits: Settings) -> None:
        super().__init__(request, model, limits)
        session, given = self.session, request.sequences
        check_limit(["sequences"], "The count of sequences", len(given), limits.max_scored_tokens)
        check_limit(["sequences"], "The sequences' length", sum(map(len, given)), limits.max_prompt_characters)
        if request.add_eos and not session.spelling.ends:
            raise InvalidRequest(["add_eos"], "There is no end token to add. Leave `add_eos` out.")

        texts = {index: sequence for index, sequence in enumerate(given) if isinstance(sequence, str)}
        places = list(texts)
        spelt = iter(session.spell(list(texts.values()), lambda index: ("sequences", places[index])))
        first = [] if self.model.first_token is None else [self.model.first_token]
        last = [session.end_token] if request.add_eos else []
        self._sequences = [
            [*first, *next(spelt), *last]
            if isinstance(sequence, str)
            else [*session.look_up(sequence, ("sequences", index)), *last]
            for index, sequence in enumerate(given)
        ]
        self.work = sum(map(len, self._sequences)) + len(given)
        check_limit(["sequences"], "The count of tokens", self.work - len(given), limits.max_scored_tokens)
        longest = max(self._sequences, key=len)
        if session.room is not None:
            place, fix = (("sequences", self._sequences.index(longest)), "That is the room in the model's context.")
            check_limit(place, "This sequence's count of tokens", len(longest), session.room, fix)
        session.expected_nodes = held = min(self.work, len(longest) + GROUP)
        self.memory = session.prompt_bytes + held * session.node_bytes + self.work * NODE_BYTES
        own = own_defaults(self.model.kind, self.model.defaults, bool(request.messages))
        self._scorer = Scorer(*penalty(request, own), len(longest))

    def run(self, job: Job) -> Search[Json]:
        session = self.session
        nodes = yield from score_given(self._sequences, session.exact, session.keep_only)
        for node in nodes:
            ended = node.token in session.spelling.ends and (node.depth > 1 or node.token != self.model.first_token)
            node.finish = "eos" if ended else "length"
        render = Renderer(session, self._scorer)
        self.tally["prompt_tokens"] = session.prompt_tokens
        return {
            "model": self.name,
            "sequences": [render.sequence(node) for node in nodes],
            "warnings": self.listed_warnings(),
        }
