#pragma once

#include <memory>
#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "reports/report.hpp"
#include "support/limits.hpp"

/// What the XML formats share.
namespace flaky::reports::xml {

using Node = pugi::xml_node;

/// Parses in place. With `is_utf8`, a declared encoding is ignored. Throws an `Error`.
std::shared_ptr<pugi::xml_document> parse(std::string& bytes, bool is_utf8, const Limits& limits);

inline std::string_view name(Node node) { return node.name(); }
inline std::string_view attribute(Node node, const char* key) {
  return node.attribute(key).value();
}
/// Compares without calling `strlen`, since this runs for every test.
template <std::size_t Size>
bool is(const char* name, const char (&wanted)[Size]) {
  for (std::size_t at = 0; at < Size; ++at) {
    if (name[at] != wanted[at]) return false;
  }
  return true;
}
/// The node's text and CDATA sections.
std::string_view text(Node node, Report& report);

/// Takes "1.5", "1,5", "1,234.5", "1.234,5" and "00:01:02.5". Anything else is 0.
float seconds(std::string_view text);

/// Visits what is below `root` in order, without recursion. `enter(node)` returns whether to go
/// into the node; if so, `leave(node)` follows its children.
template <class Enter, class Leave>
void walk(Node root, Enter enter, Leave leave) {
  Node parent = root;
  Node node = root.first_child();
  while (!node.empty() || parent != root) {
    if (node.empty()) {
      leave(parent);
      node = parent.next_sibling();
      parent = parent.parent();
    } else if (enter(node)) {
      parent = node;
      node = node.first_child();
    } else {
      node = node.next_sibling();
    }
  }
}

template <class Enter>
void walk(Node root, Enter enter) {
  walk(root, enter, [](Node) {});
}

}  // namespace flaky::reports::xml
