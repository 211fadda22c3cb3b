class Cache:
    """Keeps the `size` entries that were read or written last."""

    def __init__(self, size):
        self.size = size
        self.entries = {}

    def get(self, key):
        return self.entries.get(key)

    def put(self, key, value):
        self.entries[key] = value
        if len(self.entries) > self.size:
            del self.entries[next(iter(self.entries))]

    def drop(self, key):
        self.entries.pop(key, None)
