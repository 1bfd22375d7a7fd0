#include "execute/pasted_commands.hpp"

#include <boost/test/unit_test.hpp>

#include "memory_tree.hpp"

namespace flaky::pasted_commands_test {
namespace {

Test reported(const std::string& classname, const std::string& name, Runner runner) {
  return {.id = classname + "::" + name,
          .name_offset = static_cast<std::uint32_t>(classname.size() + 2),
          .runner = runner};
}

std::string alone(const Test& test, const source::Definition& definition) {
  testing::MemoryTree tree{{}};
  return execute::PastedCommands{}.alone(test, definition, &tree);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pasted_commands)

BOOST_AUTO_TEST_CASE(an_inherited_test_is_run_in_the_class_that_failed) {
  const Test test = reported("tests.test_cart.TestGift", "test_sum[2]", Runner::pytest);
  BOOST_TEST(alone(test, {.path = "tests/test_cart.py", .titles = {"Mixin", "test_sum"}}) ==
             "pytest 'tests/test_cart.py::TestGift::test_sum[2]'");
  BOOST_TEST(alone(test, {.path = "tests/base.py", .titles = {"Mixin", "test_sum"}}).empty());
}

BOOST_AUTO_TEST_CASE(jest_does_not_take_the_path_for_a_pattern) {
  BOOST_TEST(alone(reported("page", "opens", Runner::jest),
                   {.path = "app/[id]/page.test.js", .titles = {"opens"}}) ==
             "npx jest --runTestsByPath 'app/[id]/page.test.js' --testNamePattern=opens");
}

BOOST_AUTO_TEST_CASE(go_is_run_in_its_module) {
  testing::MemoryTree tree{{{"api/go.mod", ""}, {"api/cart/cart_test.go", ""}}};
  BOOST_TEST(execute::PastedCommands{}.search(
                 reported("example.com/api/cart", "TestSum", Runner::go),
                 source::Definition{.path = "api/cart/cart_test.go"}, &tree) ==
             "cd ./api && flaky-detector reproduce example.com/api/cart::TestSum -- go test ./...");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::pasted_commands_test
