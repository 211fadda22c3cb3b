def calc(cents, discount=0):
    return cents * (100 - discount) // 100


def calc_tax(cents, discount=0):
    return calc(cents, discount) // 5
