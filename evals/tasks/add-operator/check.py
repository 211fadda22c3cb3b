from unittest import TestCase

from calculator import evaluate

CASES = {"2^3^2": 512, "-2^2": -4, "(-2)^2": 4, "2^-1": 0.5, "3*2^2": 12, "2^2*3": 12, "2^-1^2": 0.5, "8/2/2-1-1": 0}
for text, expected in CASES.items():
    assert evaluate(text) == expected, text
for text in ("2^", "^2", "2^^2", "2 $ 2"):
    TestCase().assertRaises(ValueError, evaluate, text)
