#include "diagnose/weigh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

constexpr double kLeastPoints = 2.5;
constexpr double kLeastLead = 1.15;
constexpr double kLeastPointsToForecast = 1.5;
/// Signs of one kind overlap, so each further sign is discounted by this factor again.
constexpr double kRepeatDiscount = 0.5;
constexpr std::size_t kMostEvidenceShown = 4;

constexpr std::size_t kLongestQuote = 160;
constexpr std::size_t kLongTest = 20;
constexpr double kLeastCloseVariable = 0.5;

/// Redacts before truncating, since half a secret may not be recognised.
std::string quote_of(std::string_view text) {
  std::string line;
  for (const char letter : clean_line(redact(trim(text.substr(0, 8 * kLongestQuote))))) {
    if (letter != ' ' || !line.ends_with(' ')) line += letter;
  }
  return flaky::truncate(line, kLongestQuote);
}

class Weigher {
 public:
  Weigher(const Case& known, const Rulebook& rules) : case_{known}, rules_{rules} {
    for (const Failure& failure : known.failures)
      all_words_ += words_.emplace_back(failure.words());
    for (const ContextPart& part : known.code) {
      for (const Statement& statement : part.unit->statements()) {
        code_.append(statement.code) += '\n';
        text_.append(statement.text) += '\n';
      }
    }
  }

  Scorecard weigh() {
    for (std::size_t at = 0; at < words_.size(); ++at)
      weigh_failure(case_.failures[at], words_[at]);
    for (const ContextPart& part : case_.code) {
      weigh_statements(part);
      if (part.unit->shared) weigh_shared_variable(part);
    }
    if (!case_.code.empty()) weigh_whole_test(case_.code.front());
    for (const HistorySign& sign : case_.history) {
      add_signal(sign.signal, 1, sign.detail, {.kind = "history"});
    }
    return std::move(card_);
  }

 private:
  bool holds(const Rule& rule) {
    const auto [known, is_new] = holding_.try_emplace(&rule);
    if (is_new) known->second = rule.holds(rule.reads_strings ? text_ : code_, all_words_);
    return known->second;
  }

  void add(const Rule& rule, double strength, std::string_view quoted, CauseEvidence evidence) {
    const std::string quote = quote_of(quoted);
    evidence.text = fmt::format("{}: {}", rule.says, quote);
    if (evidence.kind != "history") evidence.quoted = quote;
    card_.add(rule, strength, std::move(evidence));
  }

  void add_signal(std::string_view signal, double strength, std::string_view quoted,
                  const CauseEvidence& evidence) {
    for (const Rule* rule : rules_.for_signal(signal)) {
      if (holds(*rule)) add(*rule, strength, quoted, evidence);
    }
  }

  void weigh_failure(const Failure& failure, const std::string& words) {
    // A common failure counts in full. A rare one may be unrelated.
    const double strength = std::min(1.0, 0.4 + 1.2 * failure.share);
    for (const Rule* rule : rules_.matching(RuleKind::message, words, case_.language)) {
      if (!holds(*rule)) continue;
      const auto lines = split(words, '\n');
      const auto shown = std::ranges::find_if(
          lines, [&](std::string_view line) { return rule->match.found_in(line); });
      add(*rule, strength, shown == lines.end() ? words : *shown, {.kind = "message"});
    }
    for (const std::string_view signal : comparison_signals(words)) {
      // Go's runner calls every failure "Failed", and puts what was compared below.
      add_signal(signal, strength, failure.message.size() < 16 ? words : failure.message,
                 {.kind = "message"});
    }
  }

  const std::vector<const Rule*>& matches_of(const Statement& statement) const {
    if (statement.matches) return *statement.matches;
    auto found = rules_.matching(RuleKind::source, statement.code, case_.language);
    if (statement.text != statement.code) {
      std::erase_if(found, [](const Rule* rule) { return rule->reads_strings; });
      for (const Rule* rule : rules_.matching(RuleKind::source, statement.text, case_.language)) {
        if (rule->reads_strings) found.push_back(rule);
      }
    }
    return statement.matches.emplace(std::move(found));
  }

  void weigh_statements(const ContextPart& part) {
    const auto& statements = part.unit->statements();
    const bool in_test = &part == &case_.code.front();
    for (std::size_t at = 0; at < statements.size(); ++at) {
      for (const Rule* rule : matches_of(statements[at])) {
        if ((rule->only_in_test && !in_test) || !holds(*rule)) continue;
        double& strongest = strongest_[rule];
        if (part.closeness[at] <= strongest) continue;
        strongest = part.closeness[at];
        add(*rule, strongest, statements[at].span.of(part.file->syntax.text()),
            place_of(*part.file, statements[at]));
      }
    }
  }

  static CauseEvidence place_of(const CodeFile& file, const Statement& statement) {
    return {.kind = "source", .file = file.path, .line = file.path.empty() ? 0 : statement.line};
  }

  /// Whether the statement calls an `async` function without awaiting it.
  [[nodiscard]] bool drops_a_promise(const Statement& statement) const {
    const std::string_view code = statement.code;
    const std::string_view callee = code.substr(0, code.find('('));
    if (case_.language != "javascript" || statement.depth == 0 || callee.size() == code.size() ||
        callee.find_first_of(" =") != std::string_view::npos) {
      return false;
    }
    const std::string_view name = callee.substr(callee.rfind('.') + 1);
    return std::ranges::any_of(case_.code, [&](const ContextPart& part) {
      const auto& body = part.unit->statements();
      return part.unit->name == name && !body.empty() && contains(body.front().code, "async");
    });
  }

  void weigh_whole_test(const ContextPart& test) {
    const auto& statements = test.unit->statements();
    if (statements.size() >= kLongTest) {
      add_signal("long-test", 1, count_of(statements.size(), "statement"),
                 place_of(*test.file, statements.front()));
    }
    for (std::size_t at = 0; at < statements.size(); ++at) {
      if (!drops_a_promise(statements[at])) continue;
      add_signal("not-awaited", test.closeness[at],
                 statements[at].span.of(test.file->syntax.text()),
                 place_of(*test.file, statements[at]));
    }
    for (const auto& [key, places] : test.file->settings_changed()) {
      const auto sets_it_itself = [&](const auto& place) { return place.first == test.unit; };
      if (!contains(text_, key) || std::ranges::any_of(places, sets_it_itself)) continue;
      const Statement& change = *places.front().second;
      add_signal("setting-changed-by-other-test", 1, change.span.of(test.file->syntax.text()),
                 place_of(*test.file, change));
    }
  }

  /// A variable that outlives the test, which some code changes and no hook of the test resets.
  void weigh_shared_variable(const ContextPart& variable) {
    if (variable.closeness.empty() || variable.closeness[0] < kLeastCloseVariable) return;
    const std::string name{variable.unit->name};
    const ContextPart& test = case_.code.front();
    struct Change {
      const CodeFile* file;
      const CodeUnit* unit;
      const Statement* statement;
    };
    std::vector<Change> changes;
    for (const CodeFile* file : {test.file, variable.file}) {
      const auto places = file->changes().find(name);
      if (places == file->changes().end()) continue;
      for (const auto& [unit, statement] : places->second) {
        const bool resets = unit->kind == UnitKind::hook ||
                            (unit == test.unit && statement->code.starts_with(name + "="));
        if (resets && std::ranges::find(case_.code, unit, &ContextPart::unit) != case_.code.end()) {
          return;
        }
        if (unit->kind != UnitKind::constructor) changes.push_back({file, unit, statement});
      }
    }
    for (const auto& [file, unit, statement] : changes) {
      const bool by_other_test = unit->kind == UnitKind::test && unit != test.unit;
      add_signal(by_other_test ? "changed-by-other-test" : "shared-variable",
                 std::min(1.0, variable.closeness[0] + 0.2),
                 statement->span.of(file->syntax.text()), place_of(*file, *statement));
    }
  }

  const Case& case_;
  const Rulebook& rules_;
  std::vector<std::string> words_;
  std::string all_words_;
  std::string code_;
  std::string text_;
  std::map<const Rule*, bool> holding_;
  std::map<const Rule*, double> strongest_;
  Scorecard card_{!case_.failures.empty()};
};

}  // namespace

void Scorecard::add(const Rule& rule, double strength, CauseEvidence evidence) {
  const auto known = std::ranges::find(signs_, &rule, &Sign::rule);
  if (known == signs_.end()) {
    signs_.push_back({&rule, strength, std::move(evidence)});
  } else if (strength > known->strength) {
    *known = {&rule, strength, std::move(evidence)};
  }
}

Conclusion Scorecard::conclusion() const {
  std::vector<Sign> signs = signs_;
  std::ranges::stable_sort(signs, std::greater{}, &Sign::points);
  std::map<std::string, double> points;
  std::map<std::pair<std::string, RuleKind>, int> counted;
  for (const Sign& sign : signs) {
    const int earlier = counted[{sign.rule->cause, sign.rule->kind}]++;
    points[sign.rule->cause] += sign.points() * std::pow(kRepeatDiscount, earlier);
  }
  Conclusion result{.cause = std::string{kUnknownCause}};
  for (const auto& [cause, sum] : points) result.ranking.push_back({cause, sum});
  std::ranges::stable_sort(result.ranking, std::greater{}, &CauseScore::points);

  const auto& ranking = result.ranking;
  const double runner_up = ranking.size() > 1 ? ranking[1].points : 0;
  const double needed =
      failure_seen_ ? std::max(kLeastPoints, kLeastLead * runner_up) : kLeastPointsToForecast;
  if (ranking.empty() || ranking[0].points < needed) {
    return result;
  }
  result.cause = ranking[0].cause;
  std::erase_if(signs, [&](const Sign& sign) { return sign.rule->cause != result.cause; });
  result.fix = signs[0].rule->fix.empty() ? result.cause : signs[0].rule->fix;
  result.evidence = evidence_of(signs);
  return result;
}

double Scorecard::risk() const {
  double safe = 1;
  for (const Sign& sign : signs_)
    safe *= 1 - sign.rule->risk * std::sqrt(std::min(sign.strength, 1.0));
  return 1 - safe;
}

std::vector<CauseEvidence> Scorecard::risky_signs() const {
  std::vector<Sign> signs = signs_;
  std::erase_if(signs, [](const Sign& sign) { return sign.rule->risk == 0; });
  std::ranges::stable_sort(signs, std::greater{},
                           [](const Sign& sign) { return sign.rule->risk * sign.strength; });
  return evidence_of(signs);
}

std::vector<CauseEvidence> Scorecard::evidence_of(const std::vector<Sign>& signs) {
  std::vector<CauseEvidence> shown;
  for (const Sign& sign : signs) {
    const CauseEvidence& next = sign.evidence;
    const bool repeats = std::ranges::any_of(shown, [&](const CauseEvidence& earlier) {
      return next.kind != "history" && earlier.kind == next.kind && earlier.file == next.file &&
             earlier.line == next.line;
    });
    if (!repeats && shown.size() < kMostEvidenceShown) shown.push_back(next);
  }
  return shown;
}

Scorecard weigh(const Case& known, const Rulebook& rules) { return Weigher{known, rules}.weigh(); }

Diagnosis diagnosis_from(const Conclusion& conclusion, std::string_view language,
                         const Rulebook& rules) {
  return {.cause = conclusion.cause,
          .evidence = conclusion.evidence,
          .advice = rules.advice(conclusion.fix, language)};
}

}  // namespace flaky::diagnose
