"""Speed and memory, as ratios to peers that run beside us. `make bench` prints them as Markdown."""
