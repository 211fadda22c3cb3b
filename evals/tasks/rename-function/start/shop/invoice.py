from shop import pricing

COLUMNS = {"net": pricing.calc, "tax": pricing.calc_tax}


def row(cents):
    return {name: column(cents) for name, column in COLUMNS.items()}
