<testsuite name="pytest">
  <testcase classname="tests.test_cart" name="test_adds" file="tests/test_cart.py" line="3" time="0.25"/>
  <testcase classname="tests.test_cart" name="test_total[€]" time="3.5">
    <failure message="TimeoutError: queue not drained after 3.5s">tests/test_cart.py:12: TimeoutError</failure>
  </testcase>
</testsuite>
