"""Hidden Markov models: a table whose tokens are states, and for each token the likelihood of what was observed."""
