from .util import slug


def address(title):
    return f"/posts/{slug(title)}"
