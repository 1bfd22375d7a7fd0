<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="8" failures="3" errors="0" time="0.114658686">
    <testsuite name="vt/broken.test.mjs" timestamp="2026-12-25T11:56:55.719Z" hostname="runner" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="vt/broken.test.mjs" name="vt/broken.test.mjs" time="0">
            <failure message="Cannot find module &apos;./missing&apos; imported from &apos;/home/runner/work/shop/shop/vt/broken.test.mjs&apos;" type="Error">
Error: Cannot find module &apos;./missing&apos; imported from &apos;/home/runner/work/shop/shop/vt/broken.test.mjs&apos;
 ❯ vt/broken.test.mjs:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
Caused by: Error: Failed to load url ./missing (resolved id: ./missing) in /home/runner/work/shop/shop/vt/broken.test.mjs. Does the file exist?
 ❯ loadAndTransform node_modules/vite/dist/node/chunks/dep-D4NMHUTW.js:35729:17
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="vt/cart.test.mjs" timestamp="2026-12-25T11:56:55.871Z" hostname="runner" tests="7" failures="2" errors="0" skipped="1" time="0.114658686">
        <testcase classname="vt/cart.test.mjs" name="passes" time="0.001296526">
        </testcase>
        <testcase classname="vt/cart.test.mjs" name="fails" time="0.086328071">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ vt/cart.test.mjs:4:33
            </failure>
        </testcase>
        <testcase classname="vt/cart.test.mjs" name="skipped" time="0">
            <skipped/>
        </testcase>
        <testcase classname="vt/cart.test.mjs" name="expected" time="0.012368003">
        </testcase>
        <testcase classname="vt/cart.test.mjs" name="cart &gt; total &gt; flaky" time="0.000961961">
        </testcase>
        <testcase classname="vt/cart.test.mjs" name="twin" time="0.000159454">
        </testcase>
        <testcase classname="vt/cart.test.mjs" name="twin" time="0.00048389">
            <failure message="second twin" type="Error">
Error: second twin
 ❯ vt/cart.test.mjs:9:28
            </failure>
        </testcase>
    </testsuite>
</testsuites>
