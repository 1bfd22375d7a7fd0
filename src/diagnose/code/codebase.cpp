#include "diagnose/code/codebase.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "diagnose/code/imports.hpp"
#include "support/error.hpp"

namespace flaky::diagnose {
namespace {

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
    // An unreadable helper only makes the evidence thinner.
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
    if (next != nullptr && std::ranges::find(seen, next) == seen.end()) seen.push_back(next);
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
