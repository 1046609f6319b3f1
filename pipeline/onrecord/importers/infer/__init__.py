"""Makes a Mapping from the options and from exact usual names, or refuses to."""
