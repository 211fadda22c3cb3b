from unittest import TestCase

from stats import mean, median

values = [9, 1, 4]
assert median(values) == 4
assert values == [9, 1, 4]
assert median([8, 1, 2, 5]) == 3.5
assert median([7]) == 7
assert mean([1, 2, 6]) == 3
TestCase().assertRaises(ValueError, median, [])
