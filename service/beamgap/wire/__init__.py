"""JSON in and JSON out: bytes become options, and events and results become bytes. `operations` ties the two."""
