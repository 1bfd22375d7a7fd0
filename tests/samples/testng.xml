<?xml version="1.0" encoding="UTF-8"?>
<testng-results>
  <suite name="all" started-at="2026-03-02T01:02:45 UTC">
    <test name="unit">
      <class name="shop.CartTest">
        <test-method name="setUp" is-config="true" status="PASS" duration-ms="1"/>
        <test-method name="flaky" status="PASS" duration-ms="4"/>
        <test-method name="flaky" retried="true" status="SKIP" duration-ms="9">
          <exception class="java.lang.AssertionError"><message><![CDATA[first try]]></message></exception>
        </test-method>
        <test-method name="rows" status="PASS"><params><param><value><![CDATA[red]]></value></param></params></test-method>
        <test-method name="rows" status="FAIL"><params><param><value><![CDATA[blue]]></value></param></params></test-method>
        <test-method name="skipped" status="SKIP">
          <exception class="org.testng.SkipException"><message><![CDATA[not today]]></message></exception>
        </test-method>
      </class>
    </test>
  </suite>
</testng-results>
