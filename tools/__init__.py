"""Scripts for work on omp itself."""
