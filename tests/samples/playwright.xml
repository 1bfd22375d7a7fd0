<testsuites id="" name="" tests="6" failures="1" skipped="1" errors="0" time="40.559546">
<testsuite name="cart.spec.js" timestamp="2026-12-25T11:57:15.409Z" hostname="alpha" tests="6" failures="1" skipped="1" time="0.495" errors="0">
<testcase name="passes" classname="cart.spec.js" time="0.103">
</testcase>
<testcase name="fails" classname="cart.spec.js" time="0.085">
<failure message="cart.spec.js:3:1 fails" type="FAILURE">
<![CDATA[  [alpha] › cart.spec.js:3:1 › fails ───────────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: "b"
    Received: "a"

      1 | const { test, expect } = require('@playwright/test')
      2 | test('passes', () => {})
    > 3 | test('fails', () => { expect('a').toBe('b') })
        |                                   ^
      4 | test.skip('skipped', () => {})
      5 | test('expected', () => { test.fail(); expect(1).toBe(2) })
      6 | test.describe('cart', () => { test.describe(() => {
        at /home/runner/work/shop/shop/pw/cart.spec.js:3:35
]]>
</failure>
</testcase>
<testcase name="skipped" classname="cart.spec.js" time="0">
<properties>
<property name="skip" value="">
</property>
</properties>
<skipped>
</skipped>
</testcase>
<testcase name="expected" classname="cart.spec.js" time="0.091">
<properties>
<property name="fail" value="">
</property>
</properties>
</testcase>
<testcase name="cart › steady" classname="cart.spec.js" time="0.144">
</testcase>
<testcase name="cart › flaky" classname="cart.spec.js" time="0.072">
</testcase>
</testsuite>
</testsuites>
