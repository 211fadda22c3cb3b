"""Drives omp's terminal interface with random work, and fails on growth, a hang, a crash or a stray process."""


class Failure(Exception):
    """omp did something that the soak is there to catch."""
