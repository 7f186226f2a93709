"""Measures a belt from a fixed camera. docs/methods/gauges.md explains the method."""
