"""Verdicts, speakers, messages and repairs for quotations, in prose and in macros alike."""
