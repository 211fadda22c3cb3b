from paging import page, page_count

assert [page_count(items, 5) for items in (0, 1, 5, 10, 11)] == [0, 1, 1, 2, 3]
assert page_count(7, 1) == 7
assert page(list(range(11)), 3, 5) == [10]
