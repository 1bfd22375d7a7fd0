import pytest
from shop.payments import charge


class TestCheckout:
    def test_card_is_charged(self) -> None:
        assert charge(1450) == "paid"

    def test_empty_order_is_refused(self) -> None:
        with pytest.raises(ValueError):
            charge(0)
