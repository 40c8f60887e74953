"""Measure how often bpfc2c is right. docs/accuracy.md gives the method."""
