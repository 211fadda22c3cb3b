import unittest

from basket import Basket


class BasketTest(unittest.TestCase):
    def test_adds_up(self):
        basket = Basket()
        basket.add("tea", 350)
        basket.add("milk", 120)
        self.assertEqual(basket.total(), 470)

    def test_starts_empty(self):
        self.assertEqual(Basket().total(), 0)
