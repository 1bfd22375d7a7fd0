#include "source/syntax.hpp"

#include <array>
#include <utility>

extern "C" {
const TSLanguage* tree_sitter_python();
const TSLanguage* tree_sitter_javascript();
const TSLanguage* tree_sitter_typescript();
const TSLanguage* tree_sitter_tsx();
const TSLanguage* tree_sitter_java();
const TSLanguage* tree_sitter_go();
const TSLanguage* tree_sitter_ruby();
const TSLanguage* tree_sitter_rust();
}

namespace flaky::source {
namespace {

struct Grammar {
  std::string_view name;
  const TSLanguage* (*load)();
};

constexpr std::array<Grammar, 8> kGrammars{{{"python", tree_sitter_python},
                                            {"javascript", tree_sitter_javascript},
                                            {"typescript", tree_sitter_typescript},
                                            {"tsx", tree_sitter_tsx},
                                            {"java", tree_sitter_java},
                                            {"go", tree_sitter_go},
                                            {"ruby", tree_sitter_ruby},
                                            {"rust", tree_sitter_rust}}};

constexpr std::array<std::pair<std::string_view, Language>, 13> kExtensions{
    {{".py", Language::python},
     {".js", Language::javascript},
     {".jsx", Language::javascript},
     {".mjs", Language::javascript},
     {".cjs", Language::javascript},
     {".ts", Language::typescript},
     {".mts", Language::typescript},
     {".cts", Language::typescript},
     {".tsx", Language::tsx},
     {".java", Language::java},
     {".go", Language::go},
     {".rb", Language::ruby},
     {".rs", Language::rust}}};

/// Error recovery can take quadratic time. Valid code of the maximum size needs far less than this.
constexpr std::uint64_t kParseMicroseconds = 20'000'000;

class Cursor {
 public:
  explicit Cursor(TSNode node) : cursor_{ts_tree_cursor_new(node)} {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { ts_tree_cursor_delete(&cursor_); }

  [[nodiscard]] TSNode node() const { return ts_tree_cursor_current_node(&cursor_); }
  bool down() { return ts_tree_cursor_goto_first_child(&cursor_); }
  bool next() { return ts_tree_cursor_goto_next_sibling(&cursor_); }
  bool up() { return ts_tree_cursor_goto_parent(&cursor_); }

 private:
  TSTreeCursor cursor_;
};

}  // namespace

std::optional<Language> language_of(std::string_view path) {
  for (const auto& [extension, language] : kExtensions) {
    if (path.ends_with(extension)) return language;
  }
  return std::nullopt;
}

std::optional<Language> language_run_by(Runner runner) {
  switch (runner) {
    case Runner::pytest: return Language::python;
    case Runner::vitest:
    case Runner::jest:
    case Runner::mocha:
    case Runner::playwright: return Language::javascript;
    case Runner::junit:
    case Runner::testng: return Language::java;
    case Runner::rspec: return Language::ruby;
    case Runner::nextest: return Language::rust;
    case Runner::go: return Language::go;
    case Runner::unknown: break;
  }
  return std::nullopt;
}

std::string_view name_of(Language language) {
  return kGrammars.at(static_cast<std::size_t>(language)).name;
}

bool is_script(Language language) {
  return language == Language::javascript || language == Language::typescript ||
         language == Language::tsx;
}

std::string_view Node::type() const { return *this ? ts_node_type(node_) : ""; }

std::string_view Node::text() const { return *this ? span().of(*source_) : ""; }

Span Node::span() const {
  return *this ? Span{ts_node_start_byte(node_), ts_node_end_byte(node_)} : Span{};
}

std::uint32_t Node::line() const { return *this ? ts_node_start_point(node_).row + 1 : 0; }

std::uint32_t Node::last_line() const { return *this ? ts_node_end_point(node_).row + 1 : 0; }

Node Node::field(std::string_view name) const {
  if (!*this) return {};
  return {ts_node_child_by_field_name(node_, name.data(), static_cast<std::uint32_t>(name.size())),
          source_};
}

std::vector<Node> Node::all_children() const {
  std::vector<Node> found;
  if (!*this) return found;
  Cursor cursor{node_};
  for (bool more = cursor.down(); more; more = cursor.next()) {
    found.emplace_back(cursor.node(), source_);
  }
  return found;
}

std::vector<Node> Node::children() const {
  std::vector<Node> found = all_children();
  std::erase_if(found,
                [](Node child) { return !ts_node_is_named(child.node_) || child.is_comment(); });
  return found;
}

Node Node::first_child() const {
  const std::vector<Node> named = children();
  return named.empty() ? Node{} : named.front();
}

Node Node::child_of_type(std::string_view wanted) const {
  for (const Node child : all_children()) {
    if (child.is(wanted)) return child;
  }
  return {};
}

Node Node::parent() const { return *this ? Node{ts_node_parent(node_), source_} : Node{}; }

Node Node::covering(Span range) const {
  if (!*this) return {};
  return {ts_node_named_descendant_for_byte_range(node_, static_cast<std::uint32_t>(range.begin),
                                                  static_cast<std::uint32_t>(range.end)),
          source_};
}

void Node::walk(const std::function<bool(Node)>& enter,
                const std::function<void(Node)>& leave) const {
  if (!*this) return;
  Cursor cursor{node_};
  const auto here = [&] { return Node{cursor.node(), source_}; };
  while (true) {
    if (enter(here())) {
      if (cursor.down()) continue;
      if (leave) leave(here());
    }
    while (!cursor.next()) {
      if (!cursor.up()) return;
      if (leave) leave(here());
    }
  }
}

SyntaxTree::SyntaxTree(Language language, std::unique_ptr<std::string> text, TSTree* tree)
    : language_{language}, text_{std::move(text)}, tree_{tree, ts_tree_delete} {}

std::optional<SyntaxTree> SyntaxTree::parse(Language language, std::string text) {
  if (text.size() > kMaxSourceBytes) return std::nullopt;
  const std::unique_ptr<TSParser, void (*)(TSParser*)> parser{ts_parser_new(), ts_parser_delete};
  ts_parser_set_language(parser.get(), kGrammars.at(static_cast<std::size_t>(language)).load());
  ts_parser_set_timeout_micros(parser.get(), kParseMicroseconds);
  auto owned = std::make_unique<std::string>(std::move(text));
  TSTree* const tree = ts_parser_parse_string(parser.get(), nullptr, owned->data(),
                                              static_cast<std::uint32_t>(owned->size()));
  if (tree == nullptr) return std::nullopt;
  return SyntaxTree{language, std::move(owned), tree};
}

Node SyntaxTree::root() const { return {ts_tree_root_node(tree_.get()), text_.get()}; }

std::size_t SyntaxTree::error_count() const {
  const TSNode top = ts_tree_root_node(tree_.get());
  std::size_t count = 0;
  Cursor cursor{top};
  while (true) {
    const TSNode node = cursor.node();
    if (ts_node_is_error(node) || ts_node_is_missing(node)) ++count;
    if (ts_node_has_error(node) && cursor.down()) continue;
    while (!cursor.next()) {
      // A missing token can be hidden from the cursor, and still counts.
      if (!cursor.up()) return count == 0 && ts_node_has_error(top) ? 1 : count;
    }
  }
}

}  // namespace flaky::source
