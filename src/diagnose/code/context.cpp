#include "diagnose/code/context.hpp"

#include <algorithm>
#include <set>

#include "support/error.hpp"
#include "support/ranges.hpp"

namespace flaky::diagnose {
namespace {

constexpr double kOnFailingLine = 1.3;
constexpr double kFeedsFailingLine = 1.15;
constexpr double kAfterFailingLine = 0.55;
constexpr double kOneCallAway = 0.8;
constexpr double kInHook = 0.7;
/// The factor for code reached only through another file's hook. Every test runs that code, and
/// most do not flake.
constexpr double kUnaskedFor = 0.5;
constexpr double kInTrace = 0.9;
constexpr double kFarthest = 0.35;
constexpr std::size_t kMostParts = 40;
constexpr std::size_t kMostStatements = 1500;

/// Whether the statement assigns to, or calls something on, one of `names`.
bool touches_any(const Statement& statement, const std::set<std::string_view>& names) {
  const std::string_view code = statement.code;
  const std::string_view target = code.substr(0, code.find_first_of("=("));
  return std::ranges::any_of(statement.names, [&](std::string_view name) {
    return names.contains(name) && target.find(name) != std::string_view::npos;
  });
}

/// Follows names outwards from a test, closest first.
class ContextWalk {
 public:
  ContextWalk(std::span<const Frame> frames, Codebase* codebase)
      : frames_{frames}, codebase_{codebase} {}

  CodeContext from(const CodeFile& file, const CodeUnit& test) {
    offer(file, test, 1);
    offer_hooks(file, test);
    offer_traced_units();
    std::size_t statements = 0;
    while (!waiting_.empty() && parts_.size() < kMostParts && statements < kMostStatements) {
      const auto closest = parts_.empty()
                               ? waiting_.begin()
                               : std::ranges::max_element(waiting_, {}, &Offer::closeness);
      const Offer next = *closest;
      waiting_.erase(closest);
      take(next);
      statements += next.unit->statements().size();
    }
    return std::move(parts_);
  }

 private:
  struct Offer {
    const CodeFile* file = nullptr;
    const CodeUnit* unit = nullptr;
    double closeness = 0;
    bool unasked_for = false;
  };

  void offer(const CodeFile& file, const CodeUnit& unit, double closeness,
             bool unasked_for = false) {
    if (closeness < kFarthest) return;
    if (offered_.insert(&unit).second) {
      waiting_.push_back({&file, &unit, closeness, unasked_for});
    } else if (const auto known = std::ranges::find(waiting_, &unit, &Offer::unit);
               known != waiting_.end()) {
      known->closeness = std::max(known->closeness, closeness);
      known->unasked_for = known->unasked_for && unasked_for;
    }
  }

  void offer_hooks(const CodeFile& file, const CodeUnit& test) {
    const auto files = codebase_ != nullptr ? codebase_->set_up_for(file) : std::vector{&file};
    for (const CodeFile* holder : files) {
      for (const CodeUnit* hook : holder->hooks) {
        if (waiting_.size() > kMostParts) return;
        const bool applies = holder == &file ? hook->scope.holds(test.node.span())
                                             : hook->scope == holder->syntax.root().span();
        if (applies)
          offer(*holder, *hook, holder == &file ? kInHook : kInHook * kOneCallAway,
                holder != &file);
      }
    }
  }

  void offer_traced_units() {
    if (codebase_ == nullptr) return;
    for (const Frame& frame : frames_) {
      const source::Paths paths = codebase_->paths().matching(frame.path);
      const CodeFile* file = paths.size() == 1 ? codebase_->file(paths[0]) : nullptr;
      const CodeUnit* unit = file != nullptr ? file->unit_at(frame.line) : nullptr;
      if (unit != nullptr && unit->kind != UnitKind::test) offer(*file, *unit, kInTrace);
    }
  }

  void take(const Offer& next) {
    const auto& statements = next.unit->statements();
    ContextPart part{next.file, next.unit, closeness_within(*next.file, *next.unit)};
    for (const Statement& statement : statements) {
      mentioned_.insert(statement.names.begin(), statement.names.end());
    }
    for (std::size_t at = 0; at < statements.size(); ++at) {
      double& closeness = part.closeness[at];
      closeness *= next.closeness;
      if (at >= kMostStatements) continue;
      for (const std::string_view name : statements[at].names) {
        follow(name, next, std::min(closeness * kOneCallAway, 1.0));
      }
    }
    for (double& closeness : part.closeness) closeness *= next.unasked_for ? kUnaskedFor : 1;
    parts_.push_back(std::move(part));
  }

  [[nodiscard]] std::vector<double> closeness_within(const CodeFile& file,
                                                     const CodeUnit& unit) const {
    const auto& statements = unit.statements();
    std::vector<double> closeness(statements.size(), 1.0);
    std::vector<std::size_t> failing;
    for (const Frame& frame : frames_) {
      if (file_name_of(frame.path) != file_name_of(file.path)) continue;
      const auto found =
          std::ranges::lower_bound(statements, frame.line, {}, &Statement::last_line);
      // Skip the test's first line, which runners also report but which shows nothing.
      if (found != statements.end() && found->line <= frame.line && found->depth > 0) {
        failing.push_back(static_cast<std::size_t>(found - statements.begin()));
      }
    }
    if (failing.empty()) return closeness;
    std::set<std::string_view> wanted;
    const std::size_t last = std::ranges::max(failing);
    for (std::size_t at = statements.size(); at-- > 0;) {
      const bool fails = is_among(at, failing);
      // Go reports the line inside the `if` that holds the comparison.
      const bool guards = is_among(at + 1, failing) && statements[at].code.starts_with("if");
      // An earlier assertion passed, so rate it like code that never ran.
      const bool held = !fails && (statements[at].code.starts_with("assert") ||
                                   statements[at].code.starts_with("expect("));
      if (at > last || held) {
        closeness[at] = kAfterFailingLine;
      } else if (fails || guards || touches_any(statements[at], wanted)) {
        closeness[at] = fails || guards ? kOnFailingLine : kFeedsFailingLine;
        wanted.insert(statements[at].names.begin(), statements[at].names.end());
      }
    }
    return closeness;
  }

  void follow(std::string_view name, const Offer& from, double closeness) {
    if (closeness < kFarthest || name == from.unit->name) return;
    const std::vector<const CodeFile*> alone{from.file};
    std::vector<Offer> strangers;
    for (const CodeFile* file : codebase_ != nullptr ? codebase_->seen_from(*from.file) : alone) {
      const auto namesakes = file->by_name.find(name);
      if (namesakes == file->by_name.end()) continue;
      bool found = false;
      for (const CodeUnit* unit : namesakes->second) {
        if (is_in_reach(*file, *unit, from)) {
          offer(*file, *unit, closeness, from.unasked_for);
          found = true;
        } else if (!unit->owner.empty() && unit->kind == UnitKind::function) {
          strangers.push_back({file, unit});
        }
      }
      if (found) return;
    }
    // No code so far names this method's class. Accept it if it is the only candidate.
    if (strangers.size() == 1) {
      offer(*strangers[0].file, *strangers[0].unit, closeness * kOneCallAway, from.unasked_for);
    }
  }

  [[nodiscard]] bool is_in_reach(const CodeFile& file, const CodeUnit& unit,
                                 const Offer& from) const {
    if (!unit.owner.empty())
      return unit.owner == from.unit->owner || mentioned_.contains(unit.owner);
    if (unit.scope == file.syntax.root().span()) return true;
    return &file == from.file && unit.scope.holds(from.unit->node.span());
  }

  std::span<const Frame> frames_;
  Codebase* codebase_;
  CodeContext parts_;
  std::vector<Offer> waiting_;
  std::set<const CodeUnit*> offered_;
  std::set<std::string_view> mentioned_;
};

std::string_view title_of(const CodeUnit& test) {
  return test.node.field("arguments").first_child().first_child().text();
}

std::optional<source::Definition> readable_definition(const Test& test, Codebase& codebase) {
  try {
    return codebase.locator().find(test).definition;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

CodeContext context_of(const CodeFile& file, const CodeUnit& test, std::span<const Frame> frames,
                       Codebase* codebase) {
  return ContextWalk{frames, codebase}.from(file, test);
}

CodeContext context_of(const Test& test, std::span<const Frame> frames, Codebase& codebase) {
  if (const auto definition = readable_definition(test, codebase)) {
    const CodeFile* file = codebase.file(definition->path);
    const CodeUnit* unit = file != nullptr ? file->unit_of(*definition) : nullptr;
    if (unit != nullptr) return context_of(*file, *unit, frames, &codebase);
  }
  for (const Frame& frame : frames) {
    for (const std::string& path : codebase.paths().matching(frame.path)) {
      const CodeFile* file = codebase.file(path);
      const CodeUnit* unit = file != nullptr ? file->unit_at(frame.line) : nullptr;
      if (unit == nullptr || unit->kind != UnitKind::test) continue;
      // The line may have moved to another test since, so the name must agree too.
      const std::string_view head = unit->name.empty() ? title_of(*unit) : unit->name;
      if (!head.empty() && test.id.find(head) != std::string::npos) {
        return context_of(*file, *unit, frames, &codebase);
      }
    }
  }
  return {};
}

std::unique_ptr<Snippet> Snippet::parse(std::string code,
                                        std::optional<source::Language> language) {
  using source::Language;
  const auto candidates = language ? std::vector{*language}
                                   : std::vector{Language::java, Language::python, Language::go,
                                                 Language::tsx, Language::ruby};
  // The Go and Python grammars need a final line feed.
  code += '\n';
  std::optional<source::SyntaxTree> best;
  for (const Language candidate : candidates) {
    auto tree = source::SyntaxTree::parse(candidate, code);
    if (tree && (!best || tree->error_count() < best->error_count())) best = std::move(tree);
    if (best && (language || best->error_count() == 0)) break;
  }
  return best ? std::make_unique<Snippet>(std::move(*best)) : nullptr;
}

Snippet::Snippet(source::SyntaxTree syntax)
    : syntax_{std::move(syntax)},
      file_{"", syntax_},
      whole_{.kind = UnitKind::test, .node = syntax_.root(), .scope = syntax_.root().span()} {}

CodeContext Snippet::context() const {
  for (const UnitKind kind : {UnitKind::test, UnitKind::function}) {
    const auto test = std::ranges::find(file_.units, kind, &CodeUnit::kind);
    if (test != file_.units.end()) return context_of(file_, *test, {}, nullptr);
  }
  return {{&file_, &whole_, std::vector(whole_.statements().size(), 1.0)}};
}

bool is_touched(const Test& test, const source::ChangedFiles& changes, Codebase& codebase) {
  return std::ranges::any_of(context_of(test, {}, codebase), [&](const ContextPart& part) {
    const auto changed = changes.find(part.file->path);
    return changed != changes.end() &&
           (changed->second.whole_file ||
            std::ranges::any_of(changed->second.lines, [&](std::uint32_t line) {
              return part.file->unit_at(line) == part.unit;
            }));
  });
}

}  // namespace flaky::diagnose
