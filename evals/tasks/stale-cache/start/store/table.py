def key(name):
    """Names are the same whatever their case and spacing."""
    return " ".join(name.lower().split())


class Table:
    """The slow store; `reads` counts the trips to it."""

    def __init__(self, prices):
        self.rows = {key(name): cents for name, cents in prices.items()}
        self.reads = 0

    def find(self, name):
        self.reads += 1
        return self.rows.get(key(name))

    def rename(self, old, new):
        self.rows[key(new)] = self.rows.pop(key(old))
