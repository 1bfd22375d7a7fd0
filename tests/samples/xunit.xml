<?xml version="1.0" encoding="utf-8"?>
<assemblies>
  <assembly name="D:\a\shop\shop\Shop.dll" run-date="2026-03-02" run-time="01:02:45">
    <errors />
    <collection name="Test collection for Shop.CartTests">
      <test name="Shop.CartTests.Passes" type="Shop.CartTests" method="Passes" time="62,5" result="Pass" />
      <test name="Shop.CartTests.Fails(count: 2)" type="Shop.CartTests" method="Fails" time="0,25" result="Fail">
        <failure>
          <message><![CDATA[Expected 2 items]]></message>
          <stack-trace><![CDATA[   at Shop.CartTests.Fails(Int32 count) in D:\a\shop\shop\CartTests.cs:line 21]]></stack-trace>
        </failure>
      </test>
      <test name="Shop.CartTests.Skipped" type="Shop.CartTests" method="Skipped" time="0" result="Skip" />
    </collection>
  </assembly>
</assemblies>
