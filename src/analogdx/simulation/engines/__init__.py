"""The engines that solve a circuit, and the choice among them."""
