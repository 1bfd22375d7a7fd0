<testsuite name="pytest">
  <testcase classname="tests.test_cart" name="test_adds" time="0.5"><failure message="KeyError: 'price'"/></testcase>
  <testcase classname="tests.test_cart" name="test_total[€]" time="0.125"/>
</testsuite>
