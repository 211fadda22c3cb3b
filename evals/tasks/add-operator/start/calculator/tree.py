import operator

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def value(tree):
    if isinstance(tree, float):
        return tree
    symbol, left, right = tree
    return OPERATORS[symbol](value(left), value(right))
