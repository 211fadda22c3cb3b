from shop.pricing import calc, calc_tax

__all__ = ["calc", "calc_tax"]
