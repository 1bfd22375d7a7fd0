#pragma once

#include <tree_sitter/api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/test.hpp"

namespace flaky::source {

enum class Language : std::uint8_t { python, javascript, typescript, tsx, java, go, ruby, rust };

/// By the file name's extension.
std::optional<Language> language_of(std::string_view path);
std::optional<Language> language_run_by(Runner runner);
std::string_view name_of(Language language);
/// JavaScript, TypeScript or TSX.
bool is_script(Language language);

/// Larger source files are not parsed.
inline constexpr std::size_t kMaxSourceBytes = std::size_t{4} << 20;

/// Byte offsets; `end` is one past the last byte.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool holds(Span other) const { return begin <= other.begin && other.end <= end; }
  [[nodiscard]] std::string_view of(std::string_view text) const {
    return text.substr(begin, end - begin);
  }
  bool operator==(const Span&) const = default;
};

/// A view of one node, valid while its `SyntaxTree` lives. A missing node is false, has an empty
/// type and text, and gives missing nodes in turn, so calls can be chained unchecked.
class Node {
 public:
  Node() = default;
  Node(TSNode node, const std::string* source) : node_{node}, source_{source} {}

  explicit operator bool() const { return node_.id != nullptr; }
  bool operator==(const Node& other) const { return node_.id == other.node_.id; }

  /// The node's type in the grammar, such as "call_expression". For punctuation, the token itself.
  [[nodiscard]] std::string_view type() const;
  [[nodiscard]] bool is(std::string_view wanted) const { return type() == wanted; }
  [[nodiscard]] bool is_comment() const { return type().ends_with("comment"); }
  /// The file's own bytes, which need not be UTF-8.
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] Span span() const;
  /// From 1.
  [[nodiscard]] std::uint32_t line() const;
  [[nodiscard]] std::uint32_t last_line() const;

  [[nodiscard]] Node field(std::string_view name) const;
  /// Named children, without comments.
  [[nodiscard]] std::vector<Node> children() const;
  /// Every child, with punctuation, keywords and comments.
  [[nodiscard]] std::vector<Node> all_children() const;
  [[nodiscard]] Node first_child() const;
  [[nodiscard]] Node child_of_type(std::string_view wanted) const;
  /// Searches down from the root, so keep it out of inner loops.
  [[nodiscard]] Node parent() const;
  /// The smallest named node below this one that covers `range`.
  [[nodiscard]] Node covering(Span range) const;

  /// Visits this node and all below it, tokens included, in source order and without recursion.
  /// Where `enter` returns false the node's children are passed over. `leave` follows the children
  /// of each node for which `enter` returned true.
  void walk(const std::function<bool(Node)>& enter,
            const std::function<void(Node)>& leave = {}) const;

 private:
  TSNode node_{};
  const std::string* source_ = nullptr;
};

/// A parsed file, which owns its text. Moving it keeps its nodes valid.
class SyntaxTree {
 public:
  /// Returns nullopt if the text exceeds `kMaxSourceBytes`, or is so broken that parsing times out.
  static std::optional<SyntaxTree> parse(Language language, std::string text);

  [[nodiscard]] Language language() const { return language_; }
  [[nodiscard]] const std::string& text() const { return *text_; }
  [[nodiscard]] Node root() const;
  /// Valid code in a newer dialect has errors too, so compare counts instead of requiring zero.
  [[nodiscard]] std::size_t error_count() const;

 private:
  SyntaxTree(Language language, std::unique_ptr<std::string> text, TSTree* tree);

  Language language_;
  std::unique_ptr<std::string> text_;
  std::unique_ptr<TSTree, void (*)(TSTree*)> tree_;
};

}  // namespace flaky::source
