PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test test-quick lint bench soak openapi constraints

serve: .venv/.torch ## Run the server. Pass flags as ARGS="--port 9000".
	$(BIN)/beamgap serve $(ARGS)

test: .venv/.dev ## Run every test. Pass pytest's flags as ARGS="-k tables".
	$(BIN)/pytest $(ARGS)

test-quick: .venv/.dev ## The core of the search, the rules, tables and scheduling: no model, no server.
	$(BIN)/pytest -m "not slow" tests/search tests/runtime/test_scheduler.py tests/rules/test_rules.py \
		tests/rules/test_text.py $(patsubst %,tests/tables/test_%.py,examples properties reader csv warnings) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench ## Measure against the peers. Choose parts as ARGS="grid matrix".
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/.torch ## Ten minutes of mixed requests at twice capacity, then odd ones near the limits.
	$(BIN)/python -m benchmarks.soak $(ARGS)

openapi: .venv/.torch ## Rewrite openapi.json after a change to the routes or the schemas.
	$(BIN)/python -c 'import json; from beamgap.api import openapi, routes; \
		print(json.dumps(openapi.document(routes.router), indent=2, ensure_ascii=False))' > openapi.json

# httpx2 stays at 2.18: 2.19 cannot connect under a timeout of over 24 days, which HF_HUB_ETAG_TIMEOUT may set.
constraints: .venv/.dev .venv/.bench ## Pin what is installed now.
	$(BIN)/pip list --format freeze --exclude beamgap --exclude pip | sed 's/+.*//' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One stamp for each extra.
.venv/.torch .venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[torch,$*]'
	touch $@
