"""Reads records of named fields by an explicit Mapping, and by nothing else."""
