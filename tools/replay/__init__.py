"""Traces of real runs: see docs/internals/replay.md."""
