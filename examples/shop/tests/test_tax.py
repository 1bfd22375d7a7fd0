from shop.tax import with_tax


def test_german_rate() -> None:
    assert with_tax(1000, "DE") == 1190


def test_french_rate() -> None:
    assert with_tax(1000, "FR") == 1200
