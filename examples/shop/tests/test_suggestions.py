from shop.suggestions import suggest


def test_suggestions_differ() -> None:
    assert len(set(suggest(3))) == 3


def test_tea_is_suggested() -> None:
    if "tea" not in suggest(3):
        raise AssertionError("no tea among the random suggestions")
