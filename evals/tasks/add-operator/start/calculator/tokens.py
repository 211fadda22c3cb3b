import re

TOKEN = re.compile(r"(\d+(?:\.\d+)?)|([-+*/()])|(\S)")


def tokenize(text):
    for number, symbol, other in TOKEN.findall(text):
        if other:
            raise ValueError(f"unexpected {other}")
        yield symbol or float(number)
