from store.cache import Cache
from store.catalog import Catalog
from store.table import Table

catalog = Catalog(Table({"Green Tea": 350, "Black Tea": 300}))
assert (catalog.price("green tea"), catalog.price("black tea")) == (350, 300)
catalog.rename("Green  Tea", "Black Tea")
assert (catalog.price("green tea"), catalog.price("black tea")) == (None, 350)

table = Table({"a": 1, "b": 2, "c": 3})
catalog = Catalog(table, cache_size=2)
assert [catalog.price(name) for name in "abacab"] == [1, 2, 1, 3, 1, 2]
assert table.reads == 4, table.reads

cache = Cache(2)
for number, name in enumerate("abac"):
    cache.put(name, number)
assert [cache.get(name) for name in "abc"] == [2, None, 3]
