from calculator.parser import Parser
from calculator.tokens import tokenize
from calculator.tree import value


def evaluate(text):
    return value(Parser(tokenize(text)).parse())
