#include "mining/changed_methods.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "source/syntax.hpp"

namespace flaky::mining {
namespace {

bool is_method_or_test_block(source::Node node) {
  constexpr std::array kMethods{"function_definition", "function_declaration",   "function_item",
                                "method_declaration",  "method_definition",      "method",
                                "singleton_method",    "constructor_declaration"};
  constexpr std::array kBlocks{"it",        "test",  "specify",   "before",  "beforeEach",
                               "beforeAll", "after", "afterEach", "afterAll"};
  if (node.is("variable_declarator")) return node.field("value").is("arrow_function");
  const source::Node callee = node.field(node.is("call") ? "method" : "function");
  return std::ranges::find(kMethods, node.type()) != kMethods.end() ||
         std::ranges::find(kBlocks, callee.text()) != kBlocks.end();
}

}  // namespace

std::string changed_methods(std::string_view path, std::string text,
                            std::span<const std::uint32_t> lines) {
  const auto language = source::language_of(path);
  const auto tree = language ? source::SyntaxTree::parse(*language, std::move(text)) : std::nullopt;
  if (!tree) return {};
  const std::set<std::uint32_t> changed(lines.begin(), lines.end());
  std::string methods;
  tree->root().walk([&](source::Node node) {
    const auto next = changed.lower_bound(node.line());
    if (next == changed.end() || *next > node.last_line()) return false;
    if (!is_method_or_test_block(node)) return true;
    methods.append(node.text()).append("\n\n");
    return false;
  });
  return methods;
}

}  // namespace flaky::mining
