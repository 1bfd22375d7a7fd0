#include "diagnose/code/codebase.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

using source::Language;
using source::Node;
using source::Paths;

constexpr std::size_t kMostFilesSeen = 40;

std::string snake_case_of(std::string_view name) {
  std::string snake;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const auto lower_at = [&](std::size_t other) {
      return other < name.size() && std::islower(static_cast<unsigned char>(name[other])) != 0;
    };
    const bool upper = std::isupper(static_cast<unsigned char>(name[at])) != 0;
    if (upper && at > 0 && (lower_at(at - 1) || lower_at(at + 1))) snake += '_';
    snake += name[at];
  }
  return lowercase(snake);
}

std::string_view unquoted_path(Node literal) {
  const std::string_view text = literal.text();
  return text.size() < 2 ? std::string_view{} : text.substr(1, text.size() - 2);
}

class ImportFinder {
 public:
  ImportFinder(const std::string& path, const source::PathIndex& index)
      : path_{path}, folder_{source::folder_of(path)}, index_{index} {}

  void visit(Language language, Node node) {
    if (language == Language::python) visit_python(node);
    if (source::is_script(language)) visit_script(node);
    if (language == Language::go && node.is("import_spec")) {
      add_go_import(unquoted_path(node.field("path")));
    }
    if (language == Language::java && (node.is("type_identifier") || node.is("identifier")) &&
        !node.text().empty() && std::isupper(static_cast<unsigned char>(node.text()[0])) != 0 &&
        tried_.insert(node.text()).second) {
      add_nearest(index_.ending_in(std::string{node.text()} + ".java"));
    }
    if (language == Language::ruby) visit_ruby(node);
  }

  void add_go_package(std::string_view folder, bool with_tests) {
    Paths files = index_.in_folder(folder);
    // In a large package, the file under test comes first and other tests last.
    const std::string subject = replace_all(path_, "_test.go", ".go");
    std::ranges::stable_sort(files, {}, [&](const std::string& file) {
      return file == subject ? 0 : (file.ends_with("_test.go") ? 2 : 1);
    });
    for (const std::string& file : files) {
      if (file.ends_with(".go") && (with_tests || !file.ends_with("_test.go"))) add(file);
    }
  }

  Paths found;

 private:
  bool add(const std::string& file) {
    if (!index_.has(file)) return false;
    if (file != path_ && found.size() < kMostFilesSeen && !is_among(file, found)) {
      found.push_back(file);
    }
    return true;
  }

  void add_nearest(const Paths& files) {
    const auto nearest = std::ranges::max_element(files, {}, [&](const std::string& file) {
      return std::ranges::mismatch(file, path_).in1 - file.begin();
    });
    if (nearest != files.end()) add(*nearest);
  }

  [[nodiscard]] std::string beside(std::string_view relative) const {
    std::string path = (fs::path{folder_} / relative).lexically_normal().string();
    if (path.ends_with('/')) path.pop_back();
    return path == "." ? "" : path;
  }

  void visit_python(Node node) {
    if (!node.is("import_statement") && !node.is("import_from_statement")) return;
    const Node from = node.field("module_name");
    for (const Node part : node.children()) {
      const std::string name{(part.is("aliased_import") ? part.field("name") : part).text()};
      const bool whole = !from || part == from;
      std::string dotted{whole ? "" : from.text()};
      if (!whole && !dotted.ends_with('.')) dotted += '.';
      add_python_module(dotted += name);
    }
  }

  void add_python_module(std::string_view dotted) {
    const std::size_t dots = std::min(dotted.find_first_not_of('.'), dotted.size());
    std::string stem = replace_all(dotted.substr(dots), ".", "/");
    if (dots > 0) {
      for (std::size_t up = 1; up < std::min<std::size_t>(dots, 32); ++up) stem.insert(0, "../");
      add(beside(stem) + ".py");
      add(source::path_in(beside(stem), "__init__.py"));
      return;
    }
    for (const std::string& tail : {stem + ".py", stem + "/__init__.py"}) {
      Paths files = index_.ending_in(tail);
      // `import random` does not mean some package's own random.py.
      std::erase_if(files, [&](const std::string& file) {
        return file != tail &&
               index_.has(file.substr(0, file.size() - tail.size()) + "__init__.py");
      });
      add_nearest(files);
    }
  }

  void visit_script(Node node) {
    const std::string_view callee =
        node.is("call_expression") ? node.field("function").text() : std::string_view{};
    Node literal;
    if (node.is("import_statement") || node.is("export_statement")) literal = node.field("source");
    if (callee == "require" || callee == "import") literal = node.field("arguments").first_child();
    const std::string_view name = unquoted_path(literal);
    const bool aliased = name.starts_with("@/") || name.starts_with("~/");
    if (!name.starts_with('.') && !aliased) return;
    std::string stem = aliased ? std::string{name.substr(2)} : beside(name);
    if (add(stem)) return;
    // TypeScript's imports name the compiled file.
    if (stem.ends_with(".js")) stem.resize(stem.size() - 3);
    for (const std::string& base : {stem, source::path_in(stem, "index")}) {
      for (const char* ending : {".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs"}) {
        if (aliased) add_nearest(index_.ending_in(base + ending));
        if (add(base + ending)) return;
      }
    }
  }

  void visit_ruby(Node node) {
    if (node.is("constant") && tried_.insert(node.text()).second) {
      add_nearest(index_.ending_in(snake_case_of(node.text()) + ".rb"));
    }
    const std::string_view method = node.is("call") ? node.field("method").text() : "";
    if (method != "require" && method != "require_relative") return;
    const std::string name{unquoted_path(node.field("arguments").first_child())};
    if (method == "require") add_nearest(index_.ending_in("lib/" + name + ".rb"));
    if (method == "require_relative") add(beside(name) + ".rb");
  }

  void add_go_import(std::string_view import) {
    // The module's name is unknown, so try ever shorter suffixes of the import as a folder.
    const bool standard = !contains(import.substr(0, import.find('/')), ".") &&
                          !contains(import, "/internal/") && !contains(import, "/pkg/");
    for (auto slash = import.find('/'); !standard && slash != std::string_view::npos;
         slash = import.find('/', slash + 1)) {
      const std::size_t before = found.size();
      add_go_package(import.substr(slash + 1), false);
      if (found.size() > before) return;
    }
  }

  const std::string& path_;
  std::string_view folder_;
  const source::PathIndex& index_;
  std::set<std::string_view> tried_;
};

/// The repository's files whose definitions the file at `path` can use: its imports, and its own
/// package if that needs no import. Found by path alone, and limited in number.
Paths files_seen_from(const std::string& path, const source::SyntaxTree& tree,
                      const source::PathIndex& index) {
  ImportFinder finder{path, index};
  if (tree.language() == Language::go) {
    finder.add_go_package(source::folder_of(path), path.ends_with("_test.go"));
  }
  const bool imports_at_top = tree.language() == Language::go;
  tree.root().walk([&](Node node) {
    finder.visit(tree.language(), node);
    return !imports_at_top || !node.is("block");
  });
  return std::move(finder.found);
}

/// The files whose fixtures and hooks apply to the tests at `path`, such as conftest.py.
Paths set_up_files(const std::string& path, Language language, const source::PathIndex& index) {
  Paths names;
  if (language == Language::python) names = {"conftest.py"};
  if (language == Language::ruby) names = {"spec_helper.rb", "rails_helper.rb", "test_helper.rb"};
  if (source::is_script(language)) {
    for (const std::string stem : {"jest.setup", "vitest.setup", "setupTests"}) {
      names.insert(names.end(), {stem + ".js", stem + ".ts"});
    }
  }
  Paths files;
  for (const std::string& folder : source::folders_above(path)) {
    for (const std::string& name : names) {
      if (auto file = source::path_in(folder, name); index.has(file)) files.push_back(file);
    }
  }
  return files;
}

constexpr std::size_t kMostNamesakes = 16;
constexpr std::size_t kMostChangesKept = 16;

/// The names on the left of an assignment, or before a call that changes a collection.
std::vector<std::string> names_changed_by(const Statement& statement) {
  static const RE2 change{
      R"(^(?:return |del |delete[ (]|await |\+\+)?([\w.@$]+?)(?:\[.*?\])*)"
      R"((?:(?:[-+*|]|\|\||\?\?)?=[^=>]|\+\+|--|<<|\.(?:append|extend|insert|add\w*|push|put\w*|update|)"
      R"(set\w*|pop\w*|shift|unshift|splice|remove\w*|delete|clear|reset|register\w*|merge!?|)"
      R"(save\w*|store|enable\w*|disable\w*|configure|incr\w+|getAnd\w+|Store|Add|Set\w*)\())",
      RE2::Latin1};
  std::string target;
  if (!RE2::PartialMatch(statement.code, change, &target)) return {};
  std::vector<std::string> names;
  for (std::size_t start = 0; start < target.size();) {
    const std::size_t end = std::min(target.find('.', start), target.size());
    names.push_back(target.substr(start, end - start));
    start = end + 1;
  }
  return names;
}

bool re_exports(std::string_view path) {
  const std::string_view name = file_name_of(path);
  return name == "__init__.py" || name.starts_with("index.");
}

}  // namespace

CodeFile::CodeFile(std::string file_path, const source::SyntaxTree& tree)
    : path{std::move(file_path)}, syntax{tree}, units{units_of(tree)} {
  for (const CodeUnit& unit : units) {
    if (unit.kind == UnitKind::hook) hooks.push_back(&unit);
    const std::string_view name = unit.kind == UnitKind::constructor ? unit.owner : unit.name;
    if (name.empty() || unit.kind == UnitKind::test) continue;
    if (auto& namesakes = by_name[name]; namesakes.size() < kMostNamesakes) {
      namesakes.push_back(&unit);
    }
  }
}

const CodeUnit* CodeFile::unit_at(std::uint32_t line) const {
  const auto found = std::ranges::lower_bound(
      units, line, {}, [](const CodeUnit& unit) { return unit.node.last_line(); });
  return found != units.end() && found->node.line() <= line ? &*found : nullptr;
}

const CodeUnit* CodeFile::unit_of(const source::Definition& definition) const {
  const auto found = std::ranges::upper_bound(
      units, definition.node.begin, {}, [](const CodeUnit& unit) { return unit.node.span().end; });
  return found != units.end() && found->node.span().begin < definition.node.end ? &*found : nullptr;
}

const CodeFile::Changes& CodeFile::changes() const {
  if (changes_) return *changes_;
  changes_.emplace();
  for (const CodeUnit& unit : units) {
    if (unit.kind == UnitKind::variable) continue;
    for (const Statement& statement : unit.statements()) {
      for (std::string& name : names_changed_by(statement)) {
        auto& places = (*changes_)[std::move(name)];
        if (places.size() < kMostChangesKept || unit.kind == UnitKind::hook) {
          places.emplace_back(&unit, &statement);
        }
      }
    }
  }
  return *changes_;
}

const CodeFile::Changes& CodeFile::settings_changed() const {
  static const RE2 setting{
      R"(^(?:(?:os\.environ|ENV|process\.env)\[["']([\w.]+)["']\]=|)"
      R"((?:os\.Setenv|os\.putenv|System\.setProperty)\(["']([\w.]+)|)"
      R"((?:process\.env|global|globalThis|window|settings)\.(\w+)=|(\$\w+)=))",
      RE2::Latin1};
  if (settings_changed_) return *settings_changed_;
  settings_changed_.emplace();
  for (const CodeUnit& unit : units) {
    if (unit.kind != UnitKind::test) continue;
    for (const Statement& statement : unit.statements()) {
      std::array<std::string, 4> key;
      if (settings_changed_->size() < kMostChangesKept &&
          RE2::PartialMatch(statement.text, setting, &key[0], &key[1], &key[2], &key[3])) {
        (*settings_changed_)[key[0] + key[1] + key[2] + key[3]].emplace_back(&unit, &statement);
      }
    }
  }
  return *settings_changed_;
}

Codebase::Codebase(source::SourceTree& tree, source::Locator& locator)
    : tree_{tree}, locator_{locator} {}

const source::PathIndex& Codebase::paths() {
  if (!paths_) paths_.emplace(tree_.paths());
  return *paths_;
}

const CodeFile* Codebase::file(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  if (!is_new) return entry->second.get();
  try {
    if (const auto* syntax = locator_.syntax(path)) {
      entry->second = std::make_unique<CodeFile>(path, *syntax);
    }
  } catch (const Error&) {
    // An unreadable helper file only means less evidence.
    return nullptr;
  }
  return entry->second.get();
}

const std::vector<const CodeFile*>& Codebase::seen_from(const CodeFile& from) {
  const auto [entry, is_new] = seen_.try_emplace(&from);
  auto& seen = entry->second;
  if (!is_new) return seen;
  seen = set_up_for(from);
  const auto add = [&](const std::string& path) {
    const CodeFile* next = file(path);
    if (next != nullptr && !is_among(next, seen)) seen.push_back(next);
    return next;
  };
  for (const std::string& path : files_seen_from(from.path, from.syntax, paths())) {
    const CodeFile* next = add(path);
    if (next == nullptr || !re_exports(path)) continue;
    for (const std::string& further : files_seen_from(path, next->syntax, paths())) add(further);
  }
  return seen;
}

std::vector<const CodeFile*> Codebase::set_up_for(const CodeFile& from) {
  std::vector<const CodeFile*> files{&from};
  for (const std::string& path : set_up_files(from.path, from.syntax.language(), paths())) {
    if (const CodeFile* next = file(path); next != nullptr && next != &from) files.push_back(next);
  }
  return files;
}

}  // namespace flaky::diagnose
