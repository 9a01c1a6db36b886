"""The kinds of fault, and the list of them that a circuit file asks for.

A `Fault` is one class of a data set, and consists of changes to parts. Each kind of change is a subclass of `Change`
that edits the deck, and says how it is drawn, described and labelled. To add a kind, write its class and name it in
`kinds.py`.
"""
