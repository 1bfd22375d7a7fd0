#include "diagnose/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "diagnose/rules.hpp"
#include "diagnose/weigh.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

constexpr auto kCauses = std::to_array<Cause>({
    {"randomness", "an unseeded random value decides the result"},
    {"floating-point", "rounding error meets an exact or too tight comparison"},
    {"environment", "the platform, locale, settings or installed software differ between runs"},
    {"concurrency", "threads or tasks race for shared state, or deadlock"},
    {"timing", "a fixed sleep, timeout or missing wait loses to work that is sometimes slower"},
    {"clock", "the current date, time or time zone decides the result"},
    {"network", "a connection, name lookup or remote service sometimes fails"},
    {"unordered-collection", "the test relies on an order that a set, map or query does not keep"},
    {"order-dependency", "state left by another test decides the result"},
    {"resource", "a port, file, handle, disk or memory is taken, leaked or used up"},
    {"visualization", "a rendered image or layout differs slightly"},
    {"unhandled-exception", "an error escapes from background work that nothing handles"},
    {"other", "a known cause that is none of these"},
    {kUnknownCause, "the evidence does not say"},
});

}  // namespace

std::span<const Cause> causes() { return kCauses; }

std::string describe_causes() {
  std::string lines;
  for (const auto& [name, meaning] : kCauses) lines += fmt::format("- {}: {}\n", name, meaning);
  return lines;
}

std::optional<std::string> cause_named(std::string_view name) {
  static const std::map<std::string_view, std::string_view> synonyms{
      {"async-wait", "timing"},
      {"test-case-timeout", "timing"},
      {"time", "clock"},
      {"test-order", "order-dependency"},
      {"test-order-dependency", "order-dependency"},
      {"unordered-collections", "unordered-collection"},
      {"multithreading", "concurrency"},
      {"multi-threading", "concurrency"},
      {"resource-leak", "resource"},
      {"i-o", "resource"},
      {"floating-point-operation", "floating-point"},
      {"floating-point-operations", "floating-point"},
      {"platform-dependency", "environment"},
      {"software-environment", "environment"},
      {"unhandled-exceptions", "unhandled-exception"},
      {"too-restrictive-range", "other"},
      {"others", "other"},
  };
  std::string plain = lowercase(trim(name));
  std::ranges::replace_if(
      plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '/'; }, '-');
  if (const auto found = synonyms.find(plain); found != synonyms.end()) plain = found->second;
  if (std::ranges::find(kCauses, plain, &Cause::name) == kCauses.end()) return std::nullopt;
  return plain;
}

std::string cause_of_text(std::string_view text) {
  const Rulebook& rules = Rulebook::built_in();
  Scorecard card;
  // A quoted error is only a symptom, so the writer's own words count for more.
  for (const auto& [kind, strength] : {std::pair{RuleKind::prose, 1.0}, {RuleKind::message, 0.7}}) {
    for (const Rule* rule : rules.matching(kind, text)) {
      if (rule->holds(text, text)) card.add(*rule, strength, {});
    }
  }
  return card.conclusion().cause;
}

}  // namespace flaky::diagnose
