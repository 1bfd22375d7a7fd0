from shop.cart import total


def test_empty_cart_is_free() -> None:
    assert total([]) == 0


def test_prices_add_up() -> None:
    assert total([250, 1200]) == 1450


def test_discount_rounds_down() -> None:
    assert total([999], discount_percent=10) == 899
