"""The report page with its figures and tables, and the sentences that the commands print.

Every sentence is computed from stored results. `section` lays out a circuit's part of the page, and `identification`,
`regression`, `optimisers` and `twin_test` lay out the other parts. `page` turns them into HTML, and `terminal` shows
the same sentences and tables as plain text.
"""
