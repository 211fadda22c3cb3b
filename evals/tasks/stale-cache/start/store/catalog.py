from store.cache import Cache
from store.table import key


class Catalog:
    def __init__(self, table, cache_size=100):
        self.table = table
        self.cache = Cache(cache_size)

    def price(self, name):
        cents = self.cache.get(key(name))
        if cents is None:
            cents = self.table.find(name)
            if cents is not None:
                self.cache.put(key(name), cents)
        return cents

    def rename(self, old, new):
        """A product that already has the new name is replaced."""
        self.table.rename(old, new)
        self.cache.drop(old)
        self.cache.drop(new)
