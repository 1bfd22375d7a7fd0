#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "diagnose/questions/fix.hpp"

namespace flaky::diagnose {
namespace {

/// Something of which a fix must add none, or drop none. Patterns see statements as rules do.
struct Guard {
  const char* pattern;
  bool may_only_grow;
  /// Counted in tests alone, since helpers have honest uses for it.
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

bool counts_as_test(const CodeUnit& unit) { return unit.kind == UnitKind::test; }

std::vector<const Statement*> statements_in_tests(const CodeFile& file) {
  std::vector<const Statement*> statements;
  for (const CodeUnit& unit : file.units) {
    if (!counts_as_test(unit)) continue;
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

/// A name, or for a test in a callback its title.
std::vector<std::string_view> test_names_in(const CodeFile& file) {
  std::vector<std::string_view> names;
  for (const CodeUnit& unit : file.units) {
    if (!counts_as_test(unit)) continue;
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

std::string objection_to_fix(const CodeFile& before, const std::string& after) {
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
  if (std::ranges::count_if(now.all, compares_with_itself) >
      std::ranges::count_if(was.all, compares_with_itself)) {
    return "it compares a value with itself";
  }
  return {};
}

}  // namespace flaky::diagnose
