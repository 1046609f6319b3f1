# Quotations and numbers that are not from the runs, with the reason that readers see.
- page: docs/manual/parsers.md
  words: The correct option is (B).
  reason: An example written for the manual
- page: docs/manual/parsers.md
  words: If the answer is B, …
  reason: An example written for the manual
- page: docs/manual/parsers.md
  words: No, it is a mammal.
  reason: An example written for the manual
- page: docs/manual/tutorial.md
  words: A society based on agreement and mutual respect has a right to enforce its own rules.
  reason: A mistake made on purpose, for the reader to find.
- page: docs/manual/tutorial.md
  words: A society based on agreement and mutual [-respect
  reason: A mistake made on purpose, for the reader to find.
