"""Fitting a model to lessons. Only `job` and `workers` are imported where a body ticks."""
