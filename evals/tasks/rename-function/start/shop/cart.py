from shop.pricing import calc


def recalc(lines):
    return sum(calc(cents, discount) for cents, discount in lines)
