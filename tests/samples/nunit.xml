<?xml version="1.0" encoding="utf-8"?>
<test-run result="Failed" start-time="2026-03-02 01:02:45Z">
  <test-suite type="Assembly" name="Shop.dll" result="Failed" site="Child">
    <test-suite type="TestFixture" name="CartTests" result="Failed" site="Child">
      <test-case name="Passes" fullname="Shop.CartTests.Passes" classname="Shop.CartTests" result="Passed" duration="62.5" />
      <test-suite type="ParameterizedMethod" name="Fails" result="Failed" site="Child">
        <test-case name="Fails(count: 2)" fullname="Shop.CartTests.Fails(count: 2)" classname="Shop.CartTests" result="Failed" duration="0.25">
          <failure>
            <message><![CDATA[Expected 2 items]]></message>
            <stack-trace><![CDATA[   at Shop.CartTests.Fails(Int32 count) in D:\a\shop\shop\CartTests.cs:line 21]]></stack-trace>
          </failure>
        </test-case>
      </test-suite>
      <test-case name="Skipped" fullname="Shop.CartTests.Skipped" classname="Shop.CartTests" result="Skipped" label="Ignored" />
    </test-suite>
  </test-suite>
</test-run>
