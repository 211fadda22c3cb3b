class Parser:
    """Turns tokens into a tree of numbers and (operator, left, right)."""

    def __init__(self, tokens):
        self.tokens = list(tokens)

    def take(self, *symbols):
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in symbols else None

    def parse(self):
        tree = self.sum()
        if self.tokens:
            raise ValueError(f"unexpected {self.tokens[0]}")
        return tree

    def sum(self):
        tree = self.product()
        while symbol := self.take("+", "-"):
            tree = (symbol, tree, self.product())
        return tree

    def product(self):
        tree = self.signed()
        while symbol := self.take("*", "/"):
            tree = (symbol, tree, self.signed())
        return tree

    def signed(self):
        return ("-", 0.0, self.signed()) if self.take("-") else self.atom()

    def atom(self):
        if self.take("("):
            tree = self.sum()
            if not self.take(")"):
                raise ValueError("expected )")
            return tree
        if not self.tokens or not isinstance(self.tokens[0], float):
            raise ValueError("expected a number")
        return self.tokens.pop(0)
