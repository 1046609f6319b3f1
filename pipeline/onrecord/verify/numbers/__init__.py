"""Ties typed numbers to the values in the results, and holds them there with pins.

`tying` is the way in. It first reads the `pins`, whose `addresses` are looked up in the `sources`. For the
other numbers it lists the `values`, with the `statistics` of each table of rows, puts them in an `index`, and
searches that: `tables` ties a table as a whole, and `sentences` ties a number that beats its decoys. Only the
search imports NumPy and pandas.
"""
