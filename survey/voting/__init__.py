"""What happens when somebody votes, whichever page or endpoint they use.

In the order of a visit: `consent` enrols a voter, `voters` knows them again, `pairs` serves them what
`sampling` draws, `tokens` signs it, and `votes` stores the answer. `panels` and `erasure` stand beside these.
"""
