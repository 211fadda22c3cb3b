import re
from pathlib import Path

import shop
from shop import cart, invoice

assert sorted(shop.__all__) == ["calc_tax", "net_price"]
assert (shop.net_price(1000, 10), shop.calc_tax(1000, 10)) == (900, 180)
assert cart.recalc([(1000, 10), (500, 0)]) == 1400
assert invoice.row(1000) == {"net": 1000, "tax": 200}
assert "net_price(cents, discount)" in Path("README.md").read_text()
for path in [Path("README.md"), *Path("shop").glob("*.py")]:
    assert not re.search(r"\bcalc\b", path.read_text()), path
