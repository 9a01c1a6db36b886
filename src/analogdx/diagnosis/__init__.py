"""Training a diagnoser, and naming the fault of a board from a capture."""
