"""What a circuit's test can tell apart and detect, and which change to the test would help most."""
