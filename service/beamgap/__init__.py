"""A beam search server that shows every frontier and finds the optimum that the beam missed."""
