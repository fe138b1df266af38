"""From options to results: `options` → `plan` → the search, with its events → `results`.

`decode`, `sweep` and `score` each have a file. None of them knows of JSON or HTTP.
"""
