
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "diagnose/questions/questions.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

constexpr int kFixAttempts = 3;
constexpr std::size_t kMostFixEdits = 12;
constexpr std::size_t kMostFixBytes = 6000;

struct CheckedFix {
  std::vector<source::FileEdit> edits;
  std::string objection;
};

json::object fix_properties() {
  const json::object text{{"type", "string"}};
  const json::object edit{{"type", "object"},
                          {"properties", {{"file", text}, {"find", text}, {"replace", text}}},
                          {"required", json::array{"file", "find", "replace"}},
                          {"additionalProperties", false}};
  return {{"edits", {{"type", "array"}, {"items", edit}}}};
}

/// The start of the line after the last import at the top of the file.
std::size_t place_for_import(const CodeFile& file, std::string_view text) {
  std::string_view last;
  for (const source::Node node : file.syntax.root().children()) {
    const bool imports = contains(node.type(), "import") || node.type().starts_with("package") ||
                         node.text().starts_with("require");
    if (imports) last = node.text();
  }
  const std::size_t found = last.empty() ? std::string_view::npos : text.find(last);
  if (found == std::string_view::npos) return text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  return std::min(text.find('\n', found + last.size()), text.size() - 1) + 1;
}

/// Applies the edit to `text`. Returns an objection, or empty on success.
std::string apply_edit(const CodeFile& file, const json::value& edit, std::string& text) {
  const std::string line_end = contains(file.syntax.text(), "\r\n") ? "\r\n" : "\n";
  const auto as_in_file = [&](std::string_view key) {
    return replace_all(clean_text(json_text(edit, key)), "\n", line_end);
  };
  const std::string wanted = as_in_file("find");
  std::string replacement = as_in_file("replace");
  if (wanted.empty()) {
    if (!replacement.ends_with('\n')) replacement += line_end;
    text.insert(place_for_import(file, text), replacement);
    return {};
  }
  const std::size_t at = text.find(wanted);
  if (at == std::string::npos) return "a \"find\" does not occur in its file; copy it exactly";
  if (text.find(wanted, at + 1) != std::string::npos) {
    return "a \"find\" occurs more than once in its file; give more lines";
  }
  text.replace(at, wanted.size(), replacement);
  return {};
}

CheckedFix check_fix(const json::value& answer, const FixRequest& request) {
  const CodeContext& code = request.known.code;
  const json::array& edits = json_array(answer, "edits");
  if (edits.size() > kMostFixEdits || json::serialize(edits).size() > kMostFixBytes) {
    return {.objection = "the change is too large"};
  }
  std::map<std::string, std::pair<const CodeFile*, std::string>> changed;
  for (const json::value& edit : edits) {
    const auto part = std::ranges::find(code, json_text(edit, "file"),
                                        [](const ContextPart& known) { return known.file->path; });
    if (part == code.end()) return {.objection = "an edit names a file that you were not shown"};
    const CodeFile& file = *part->file;
    auto& entry = changed.try_emplace(file.path, &file, file.syntax.text()).first->second;
    if (auto objection = apply_edit(file, edit, entry.second); !objection.empty()) {
      return {.objection = std::move(objection)};
    }
  }
  CheckedFix fix;
  for (const auto& [path, entry] : changed) {
    const auto& [file, after] = entry;
    if (after == file->syntax.text()) continue;
    if (auto objection = objection_to_fix(*file, after, !request.experiment.empty());
        !objection.empty()) {
      return {.objection = std::move(objection)};
    }
    fix.edits.push_back({path, file->syntax.text(), after});
  }
  if (fix.edits.empty()) fix.objection = "it changes nothing";
  return fix;
}

/// A pattern that a fix must not add or, with `may_only_grow`, must not remove. It is matched
/// against `Statement::code`.
struct Guard {
  const char* pattern;
  bool may_only_grow;
  /// Count only within tests, since helpers have legitimate uses for the pattern.
  bool in_tests;
  const char* objection;
};

constexpr const char* kAssertionPattern =
    R"(\b(assert\w*|expect|verify|refute\w*|raises|fail)\b|\b(require|t)\.(Error|Fatal|Fail|Equal|)"
    R"(NoError|True|False|Len|Nil|NotNil|Contains|Eventually|ElementsMatch|In|is|deepEqual)\w*\(|)"
    R"(\.(should|must_|wont_)\w*)";

constexpr std::array kFixGuards{
    Guard{
        R"(\b(skip|Skip|xfail|importorskip|expectedFailure|assum(e|ing))\w*\b|@(Disabled|Ignore|Enabled)|)"
        R"(enabled=false|\.(only|todo|fixme|fails|failing|runIf)\b|\b[xf](it|test|describe|specify|context)\b|)"
        R"(\b(pending|todo|only)(\b[^.=]|$)|__test__|\b(_?exit|Exit|Goexit)\()",
        false, false, "it skips a test"},
    Guard{R"((?i)\b(flaky|retry|retries|retryTimes|reruns|RetryingTest|retryAnalyzer)\b)", false,
          true, "it retries the test instead of fixing it"},
    Guard{kAssertionPattern, true, false, "it drops an assertion"},
    Guard{kAssertionPattern, true, true, "it drops an assertion"},
    Guard{R"(\bassert\w*(\.ok)?[( ](True|true|1)\b(\)|$|,["'])|\bor True\b|\|\|true\b|)"
          R"(expect\((true|1)\)|\bif[( ](False|false|0)\b|\band False\b|&&false\b)",
          false, false, "it adds an assertion or condition that cannot fail"},
    Guard{R"(^except\b|\bcatch[({]|^rescue\b|\brecover\(\)|\bsuppress\()", false, true,
          "it catches the test's failure"},
    Guard{R"((^|[):{])(return|next)( None| nil)?(;|$| if\b| unless\b))", false, true,
          "it leaves the test early"},
};

std::vector<const Statement*> statements_in_tests(const CodeFile& file) {
  std::vector<const Statement*> statements;
  for (const CodeUnit& unit : file.units) {
    if (unit.kind != UnitKind::test) continue;
    for (const Statement& statement : unit.statements()) statements.push_back(&statement);
  }
  return statements;
}

/// A file as the guards see it.
struct GuardedFile {
  explicit GuardedFile(const CodeFile& file)
      : all{statements_of(file.syntax.root())}, in_tests{statements_in_tests(file)} {}

  [[nodiscard]] std::ptrdiff_t count(const RE2& pattern, bool only_in_tests) const {
    const auto matches = [&](const Statement& statement) {
      return RE2::PartialMatch(statement.code, pattern);
    };
    return only_in_tests ? std::ranges::count_if(in_tests, [&](auto* one) { return matches(*one); })
                         : std::ranges::count_if(all, matches);
  }

  std::vector<Statement> all;
  std::vector<const Statement*> in_tests;
};

/// Each test's name or, for a test in a callback, its title.
std::vector<std::string_view> test_names_in(const CodeFile& file) {
  std::vector<std::string_view> names;
  for (const CodeUnit& unit : file.units) {
    if (unit.kind != UnitKind::test) continue;
    names.push_back(unit.name.empty() ? unit.node.field("arguments").first_child().text()
                                      : unit.name);
  }
  return names;
}

/// `assert x == x`, `assertEquals(x, x)` or `expect(x).toBe(x)`.
bool compares_with_itself(const Statement& statement) {
  static const RE2 sides{
      R"(^(?:assert (.+)==(.+)|assert[\w.]*\((?:t,)?([^,]+),([^,]+)\);?|expect\((.+)\)\.to ?\w+\((.+)\);?)$)",
      RE2::Latin1};
  std::array<std::string, 6> side;
  return RE2::FullMatch(statement.text, sides, &side[0], &side[1], &side[2], &side[3], &side[4],
                        &side[5]) &&
         side[0] == side[1] && side[2] == side[3] && side[4] == side[5];
}

}  // namespace

std::vector<source::FileEdit> ask_for_fix(llm::Chat& chat, const FixRequest& request) {
  const Case& known = request.known;
  if (known.code.empty() || known.code[0].file->path.empty()) return {};
  std::string material = failure_material(known, request.max_bytes / 4);
  if (!request.experiment.empty())
    material += llm::quoted_material("how-it-was-made-to-fail",
                                     flaky::truncate(request.experiment, request.max_bytes / 4));
  if (!request.earlier_fix.empty()) {
    material += llm::quoted_material("how-a-similar-flake-was-fixed",
                                     flaky::truncate(request.earlier_fix, request.max_bytes / 4));
  }
  material += code_material(known.code,
                            std::max(request.max_bytes, material.size() + 100) - material.size());
  material +=
      fmt::format("\nLikely cause: {}. {}", request.diagnosis.cause, request.diagnosis.advice);
  const llm::Question question{
      .messages = {{"system", prompt_named("fix.txt")}, {"user", material}},
      .properties = fix_properties(),
      .identity = request.diagnosis.cause +
                  request.experiment.substr(0, request.experiment.find("how often")) + '\n' +
                  lasting_identity(known)};
  const auto answer = chat.ask(question, kFixAttempts, [&](const json::value& proposed) {
    return check_fix(proposed, request).objection;
  });
  return answer ? check_fix(*answer, request).edits : std::vector<source::FileEdit>{};
}

std::string objection_to_fix(const CodeFile& before, const std::string& after,
                             bool keeps_assertions) {
  const auto syntax = source::SyntaxTree::parse(before.syntax.language(), after);
  if (!syntax || syntax->error_count() > before.syntax.error_count()) {
    return "the changed file does not parse";
  }
  const CodeFile changed{before.path, *syntax};
  if (test_names_in(changed) != test_names_in(before)) return "it removes, renames or adds a test";
  const GuardedFile was{before};
  const GuardedFile now{changed};
  for (const Guard& guard : kFixGuards) {
    const RE2 pattern{guard.pattern, RE2::Latin1};
    const auto growth = now.count(pattern, guard.in_tests) - was.count(pattern, guard.in_tests);
    if (guard.may_only_grow ? growth < 0 : growth > 0) return guard.objection;
  }
  static const RE2 assertion{kAssertionPattern, RE2::Latin1};
  for (const Statement& statement : keeps_assertions ? was.all : std::vector<Statement>{}) {
    if (RE2::PartialMatch(statement.code, assertion) &&
        std::ranges::count(now.all, statement.text, &Statement::text) <
            std::ranges::count(was.all, statement.text, &Statement::text))
      return "it changes an assertion";
  }
  if (std::ranges::count_if(now.all, compares_with_itself) >
      std::ranges::count_if(was.all, compares_with_itself)) {
    return "it compares a value with itself";
  }
  return {};
}

}  // namespace flaky::diagnose
