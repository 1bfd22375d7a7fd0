<testsuite name="pytest">
  <testcase classname="tests.test_pay" name="test_card" time="1"><flakyFailure message="ConnectionError: port 5432"/></testcase>
  <testcase classname="tests.test_pay" name="test_cash"><skipped/></testcase>
</testsuite>
