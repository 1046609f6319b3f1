"""Reads other tools' logs into a study.

`detect` tells a file's format. A named format has a reader in `formats`. Any other file is read as rows:
`infer` makes a Mapping from the options and from usual names, or refuses, and `rows` reads by that Mapping
alone. Both kinds yield Conversations, which `writer` records. `advice` words a refusal, and decides nothing.
"""
