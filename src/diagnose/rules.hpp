#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace flaky::diagnose {

/// What a rule looks at: a failure, a statement, a report in prose, or a computed finding.
enum class RuleKind : std::uint8_t { message, source, prose, signal };

/// A regular expression that is compiled when it is first needed. Safe from any thread.
class RulePattern {
 public:
  RulePattern();
  ~RulePattern();

  /// Throws an `Error` where the expression is not valid.
  [[nodiscard]] const re2::RE2& compiled() const;
  [[nodiscard]] bool found_in(std::string_view text) const;

  std::string expression;

 private:
  mutable std::once_flag once_;
  mutable std::unique_ptr<re2::RE2> compiled_;
};

/// One sign of one cause. docs/causes.md describes the fields.
struct Rule {
  RuleKind kind = RuleKind::message;
  std::vector<std::string> languages;
  std::string cause;
  std::string says;
  std::string fix;
  double weight = 0;
  double risk = 0;
  bool reads_strings = false;
  bool only_in_test = false;
  /// For a signal, its name.
  RulePattern match;
  RulePattern except;
  RulePattern with;
  RulePattern unless;
  RulePattern failure;

  /// Whether the rule's conditions on the test's code and on the failures are met.
  [[nodiscard]] bool holds(std::string_view code, std::string_view failures) const;
};

struct RuleFile {
  std::string name;
  std::string text;
};

/// The rules and the advice in data/. Safe from any thread.
class Rulebook {
 public:
  /// The built-in rules and then `extra`. Throws an `Error` that names a bad rule's file and line.
  explicit Rulebook(const std::vector<RuleFile>& extra = {});
  ~Rulebook();
  static const Rulebook& built_in();

  /// The rules whose `match` is found in `text` and whose `except` is not. Their other conditions
  /// are not checked. An empty `language` selects the rules that hold in all of them.
  [[nodiscard]] std::vector<const Rule*> matching(RuleKind kind, std::string_view text,
                                                  std::string_view language = {}) const;
  [[nodiscard]] std::vector<const Rule*> for_signal(std::string_view signal) const;
  /// The advice for a cause or a rule's `fix`. Empty if there is none.
  [[nodiscard]] std::string advice(std::string_view fix, std::string_view language) const;

 private:
  struct Matcher;
  void load(std::string_view name, std::string_view text);
  [[nodiscard]] const Matcher& matcher(RuleKind kind, std::string_view language) const;

  std::deque<Rule> rules_;
  /// By fix, then by language or "any".
  std::map<std::string, std::map<std::string, std::string, std::less<>>, std::less<>> advice_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<RuleKind, std::string>, std::unique_ptr<Matcher>> matchers_;
};

}  // namespace flaky::diagnose
