#include "diagnose/rules.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <re2/set.h>
#include <toml++/toml.h>
#include <algorithm>
#include <array>

#include "diagnose/causes.hpp"
#include "diagnose/embedded.hpp"
#include "model/diagnosis.hpp"
#include "support/error.hpp"
#include "support/ranges.hpp"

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

constexpr std::array<std::string_view, 5> kRuleLanguages{"python", "javascript", "java", "go",
                                                         "ruby"};

template <class Value>
Value field_as(const toml::node& node, std::string_view key) {
  const auto value = node.value<Value>();
  if (!value) throw Error{fmt::format("'{}' has the wrong type.", key)};
  return *value;
}

std::vector<std::string> languages_in(const toml::node& node) {
  if (!node.is_array()) throw Error{"'languages' must be a list."};
  std::vector<std::string> languages;
  for (const toml::node& item : *node.as_array()) {
    languages.push_back(field_as<std::string>(item, "languages"));
    if (!is_among(languages.back(), kRuleLanguages)) {
      throw Error{
          fmt::format("'{}' is not one of {}.", languages.back(), fmt::join(kRuleLanguages, ", "))};
    }
  }
  return languages;
}

void read_rule_field(std::string_view key, const toml::node& node, Rule& rule) {
  const std::map<std::string_view, std::string*> texts{{"cause", &rule.cause},
                                                       {"says", &rule.says},
                                                       {"fix", &rule.fix},
                                                       {"match", &rule.match.expression},
                                                       {"except", &rule.except.expression},
                                                       {"with", &rule.with.expression},
                                                       {"unless", &rule.unless.expression},
                                                       {"failure", &rule.failure.expression}};
  if (const auto text = texts.find(key); text != texts.end()) {
    *text->second = field_as<std::string>(node, key);
  } else if (key == "weight" || key == "risk") {
    (key == "weight" ? rule.weight : rule.risk) = field_as<double>(node, key);
  } else if (key == "strings" || key == "only_in_test") {
    (key == "strings" ? rule.reads_strings : rule.only_in_test) = field_as<bool>(node, key);
  } else if (key == "languages") {
    rule.languages = languages_in(node);
  } else {
    throw Error{fmt::format("a rule has no field '{}'; see docs/causes.md.", key)};
  }
}

void check_rule(const Rule& rule, bool compile) {
  if (rule.cause == kUnknownCause || cause_named(rule.cause) != rule.cause) {
    throw Error{fmt::format("'{}' is not a cause; see docs/causes.md.", rule.cause)};
  }
  if (rule.match.expression.empty() || (rule.says.empty() && rule.kind != RuleKind::prose)) {
    throw Error{"a rule needs 'match' and 'says'."};
  }
  const bool in_range = rule.weight > 0 && rule.weight <= 10 && rule.risk >= 0 && rule.risk < 1;
  if (!in_range) {
    throw Error{"'weight' must be above 0 and at most 10, and 'risk' from 0 to below 1."};
  }
  if (!compile) return;
  for (const RulePattern* pattern :
       {&rule.match, &rule.except, &rule.with, &rule.unless, &rule.failure}) {
    static_cast<void>(pattern->compiled());
  }
}

RuleKind rule_kind_named(std::string_view name, const toml::node& node) {
  static const std::map<std::string_view, RuleKind> kinds{{"message", RuleKind::message},
                                                          {"source", RuleKind::source},
                                                          {"prose", RuleKind::prose},
                                                          {"signal", RuleKind::signal}};
  if (!kinds.contains(name) || !node.is_array_of_tables()) {
    throw Error{fmt::format(
        "expected [[message]], [[source]], [[prose]], [[signal]] or [advice.NAME], not '{}'.",
        name)};
  }
  return kinds.at(name);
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
  return RE2::PartialMatch(text, compiled());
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
  auto& cached = matchers_[{kind, std::string{language}}];
  if (cached) return *cached;
  auto made = std::make_unique<Matcher>();
  for (const Rule& rule : rules_) {
    const bool spoken = rule.languages.empty() || is_among(language, rule.languages);
    if (rule.kind != kind || !spoken) continue;
    if (std::string fault; made->set.Add(rule.match.expression, &fault) < 0) {
      throw Error{fmt::format("'{}' is not a valid pattern ({}).", rule.match.expression, fault)};
    }
    made->rules.push_back(&rule);
  }
  if (!made->set.Compile()) throw Error{"The rules are too large to compile; remove some."};
  cached = std::move(made);
  return *cached;
}

std::vector<const Rule*> Rulebook::matching(RuleKind kind, std::string_view text,
                                            std::string_view language) const {
  const Matcher& found = matcher(kind, language);
  std::vector<int> positions;
  found.set.Match(text, &positions);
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

void Rulebook::load(std::string_view name, std::string_view text) {
  // The tests compile every built-in pattern, which saves doing so at each start.
  const auto built_in_file = embedded_files().find(name);
  const bool compile =
      built_in_file == embedded_files().end() || built_in_file->second.data() != text.data();
  std::uint32_t line = 1;
  try {
    const toml::table file = toml::parse(text);
    const toml::node* languages = file.get("languages");
    for (const auto& [key, node] : file) {
      line = node.source().begin.line;
      if (key == "languages") continue;
      if (key == "advice" && node.is_table()) {
        for (const auto& [fix, parts] : *node.as_table()) {
          if (!parts.is_table()) throw Error{"advice is a table of texts by language."};
          for (const auto& [language, part] : *parts.as_table()) {
            advice_[std::string{fix}][std::string{language}] =
                field_as<std::string>(part, language);
          }
        }
        continue;
      }
      const RuleKind kind = rule_kind_named(key, node);
      for (const toml::node& table : *node.as_array()) {
        line = table.source().begin.line;
        Rule& rule = rules_.emplace_back();
        rule.kind = kind;
        if (languages != nullptr) rule.languages = languages_in(*languages);
        for (const auto& [field, value] : *table.as_table()) read_rule_field(field, value, rule);
        check_rule(rule, compile);
      }
    }
  } catch (const toml::parse_error& error) {
    throw Error{fmt::format("{}:{}: not valid TOML ({}).", name, error.source().begin.line,
                            error.description())};
  } catch (const Error& error) {
    throw Error{fmt::format("{}:{}: {}", name, line, error.what())};
  }
}

}  // namespace flaky::diagnose
