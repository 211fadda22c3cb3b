from basket import Basket

first, second = Basket(), Basket()
first.add("tea", 350)
first.add("milk", 120)
assert (first.total(), second.total(), Basket().total()) == (470, 0, 0)
assert Basket([("jam", 200)]).total() == 200
