<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="0" skipped="0" tests="9">
<testcase classname="tests.test_cart" name="test_empty_cart_is_free" />
<testcase classname="tests.test_cart" name="test_prices_add_up" />
<testcase classname="tests.test_cart" name="test_discount_rounds_down" />
<testcase classname="tests.test_payments.TestCheckout" name="test_card_is_charged" />
<testcase classname="tests.test_payments.TestCheckout" name="test_empty_order_is_refused" />
<testcase classname="tests.test_suggestions" name="test_suggestions_differ" />
<testcase classname="tests.test_suggestions" name="test_tea_is_suggested" />
<testcase classname="tests.test_tax" name="test_german_rate" />
<testcase classname="tests.test_tax" name="test_french_rate" />
</testsuite></testsuites>
