"""The kinds of fault, and the list of them that a circuit file asks for."""
