from pathlib import Path

from blog import filters, posts, text

assert not Path("blog/util.py").exists()
assert text.slug("Hello, World") == "hello-world"
assert posts.address("Two Words") == "/posts/two-words"
assert filters.load("loud")("hi") == "HI"
assert filters.load("escape")("<") == "&lt;"
