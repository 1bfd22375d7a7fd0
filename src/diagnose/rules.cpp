#include "diagnose/rules.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>

#include "diagnose/embedded.hpp"
#include "support/error.hpp"

namespace flaky::diagnose {
namespace {

RE2::Options rule_options() {
  // Latin-1 takes any bytes and makes far smaller automata; the rules are ASCII.
  RE2::Options options{RE2::Latin1};
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(std::int64_t{64} << 20);
  return options;
}

}  // namespace

RulePattern::RulePattern() = default;
RulePattern::~RulePattern() = default;

const RE2& RulePattern::compiled() const {
  std::call_once(once_, [&] { compiled_ = std::make_unique<RE2>(expression, rule_options()); });
  if (!compiled_->ok()) {
    throw Error{fmt::format("'{}' is not a valid pattern ({}).", expression, compiled_->error())};
  }
  return *compiled_;
}

bool RulePattern::found_in(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, compiled());
}

bool Rule::holds(std::string_view code, std::string_view failures) const {
  return (failure.expression.empty() || failure.found_in(failures)) &&
         (with.expression.empty() || with.found_in(code)) &&
         (unless.expression.empty() || !unless.found_in(code));
}

struct Rulebook::Matcher {
  RE2::Set set{rule_options(), RE2::UNANCHORED};
  std::vector<const Rule*> rules;
};

Rulebook::Rulebook(const std::vector<RuleFile>& extra) {
  for (const auto& [name, text] : embedded_files()) {
    if (name.starts_with("rules/")) load(name, text);
  }
  for (const RuleFile& file : extra) load(file.name, file.text);
}

Rulebook::~Rulebook() = default;

const Rulebook& Rulebook::built_in() {
  static const Rulebook rules;
  return rules;
}

const Rulebook::Matcher& Rulebook::matcher(RuleKind kind, std::string_view language) const {
  const std::lock_guard lock{mutex_};
  auto& slot = matchers_[{kind, std::string{language}}];
  if (slot) return *slot;
  auto made = std::make_unique<Matcher>();
  for (const Rule& rule : rules_) {
    const bool spoken = rule.languages.empty() ||
                        std::ranges::find(rule.languages, language) != rule.languages.end();
    if (rule.kind != kind || !spoken) continue;
    if (std::string fault; made->set.Add(rule.match.expression, &fault) < 0) {
      throw Error{fmt::format("'{}' is not a valid pattern ({}).", rule.match.expression, fault)};
    }
    made->rules.push_back(&rule);
  }
  if (!made->set.Compile()) throw Error{"The rules are too large to compile; remove some."};
  slot = std::move(made);
  return *slot;
}

std::vector<const Rule*> Rulebook::matching(RuleKind kind, std::string_view text,
                                            std::string_view language) const {
  const Matcher& found = matcher(kind, language);
  std::vector<int> positions;
  found.set.Match({text.data(), text.size()}, &positions);
  std::ranges::sort(positions);
  std::vector<const Rule*> rules;
  rules.reserve(positions.size());
  for (const int position : positions) {
    const Rule* rule = found.rules[static_cast<std::size_t>(position)];
    if (rule->except.expression.empty() || !rule->except.found_in(text)) rules.push_back(rule);
  }
  return rules;
}

std::vector<const Rule*> Rulebook::for_signal(std::string_view signal) const {
  std::vector<const Rule*> rules;
  for (const Rule& rule : rules_) {
    if (rule.kind == RuleKind::signal && rule.match.expression == signal) rules.push_back(&rule);
  }
  return rules;
}

std::string Rulebook::advice(std::string_view fix, std::string_view language) const {
  const auto entry = advice_.find(fix);
  if (entry == advice_.end()) return {};
  std::string text;
  for (const std::string_view key : {std::string_view{"any"}, language}) {
    const auto part = entry->second.find(key);
    if (part != entry->second.end()) text += (text.empty() ? "" : " ") + part->second;
  }
  return text;
}

}  // namespace flaky::diagnose
