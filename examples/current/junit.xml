<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="3" skipped="0" tests="9">
<testcase classname="tests.test_cart" name="test_empty_cart_is_free" />
<testcase classname="tests.test_cart" name="test_prices_add_up" />
<testcase classname="tests.test_cart" name="test_discount_rounds_down"><failure message="assert 899.1 == 899&#10; +  where 899.1 = total([999], discount_percent=10)">tests/test_cart.py:13: in test_discount_rounds_down
    assert total([999], discount_percent=10) == 899
E   assert 899.1 == 899
E    +  where 899.1 = total([999], discount_percent=10)</failure></testcase>
<testcase classname="tests.test_payments.TestCheckout" name="test_card_is_charged"><failure message="TimeoutError: the gateway timed out after 523 ms">tests/test_payments.py:8: in test_card_is_charged
    assert charge(1450) == "paid"
           ^^^^^^^^^^^^
shop/payments.py:10: in charge
    raise TimeoutError(f"the gateway timed out after {waited_ms:.0f} ms")
E   TimeoutError: the gateway timed out after 523 ms</failure></testcase>
<testcase classname="tests.test_payments.TestCheckout" name="test_empty_order_is_refused" />
<testcase classname="tests.test_suggestions" name="test_suggestions_differ" />
<testcase classname="tests.test_suggestions" name="test_tea_is_suggested" />
<testcase classname="tests.test_tax" name="test_german_rate" />
<testcase classname="tests.test_tax" name="test_french_rate"><failure message="AssertionError: assert 1020 == 1200&#10; +  where 1020 = with_tax(1000, 'FR')">tests/test_tax.py:9: in test_french_rate
    assert with_tax(1000, "FR") == 1200
E   AssertionError: assert 1020 == 1200
E    +  where 1020 = with_tax(1000, 'FR')</failure></testcase>
</testsuite></testsuites>
