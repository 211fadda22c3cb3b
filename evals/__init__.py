"""Small coding tasks, and a runner that measures any agent on them; see docs/evals.md."""
