#include "publish/tally_block.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>

#include "crypto/base64.hpp"
#include "crypto/sha256.hpp"
#include "render/blame_words.hpp"
#include "render/objections.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace flaky::publish {
namespace {
namespace block {

constexpr std::string_view kOpening = "<!-- results:1 ";
constexpr std::string_view kClosing = " -->";
constexpr std::size_t kLargestUnpacked = 4 * kMegabyte;
constexpr int kCompressionLevel = 9;

std::uint32_t count_at(const json::value& value, std::string_view key) {
  return static_cast<std::uint32_t>(json_integer(value, key).value_or(0));
}

std::vector<Objection> objections_at(const json::value& value, std::string_view key) {
  std::vector<Objection> all;
  for (const json::value& item : json_array(value, key))
    all.emplace_back(objection::Quoted{json_text(item, "")});
  return all;
}

/// The enumerator with this name; the first for a name that this version does not know.
template <class Enum>
Enum named(std::string_view name, Enum last) {
  for (auto number = static_cast<int>(last); number > 0; --number) {
    if (name_of(static_cast<Enum>(number)) == name) return static_cast<Enum>(number);
  }
  return Enum{};
}

json::object to_json(const BlamedFailure& failure) {
  json::array evidence;
  for (const RunInfo& run : failure.evidence) {
    evidence.push_back(json::object{{"id", run.id}, {"attempt", run.attempt}, {"url", run.url}});
  }
  json::object object{{"test", failure.test},
                      {"variant", failure.variant},
                      {"blame", name_of(failure.blame)},
                      {"ground", name_of(failure.ground)},
                      {"signature", failure.signature},
                      {"message", failure.message},
                      {"failures", failure.rate.failures},
                      {"executions", failure.rate.executions},
                      {"low", failure.rate.low},
                      {"high", failure.rate.high},
                      {"count", failure.count},
                      {"edited", failure.edited},
                      {"persistent", failure.persistent},
                      {"quarantined", failure.quarantined},
                      {"evidence", std::move(evidence)},
                      {"file", failure.file},
                      {"line", failure.line},
                      {"cause", failure.cause}};
  if (failure.excused) object["excused"] = *failure.excused;
  if (!failure.command.empty()) object["command"] = failure.command;
  if (failure.cause_basis != CauseBasis::unknown) object["basis"] = name_of(failure.cause_basis);
  if (failure.shown_rate.executions > 0) {
    object["shown_failures"] = failure.shown_rate.failures;
    object["shown_executions"] = failure.shown_rate.executions;
  }
  if (failure.nearly_as_on_base) object["nearly_as_on_base"] = true;
  if (failure.difference)
    object["difference"] = {{"now", failure.difference->now},
                            {"usually", failure.difference->usually}};
  if (failure.attempts.empty()) return object;
  json::array& attempts = object["attempts"].emplace_array();
  for (const Attempt& attempt : failure.attempts)
    attempts.push_back(json::object{{"scope", name_of(attempt.scope)}, {"passed", attempt.passed}});
  object["earlier_failures"] = failure.earlier.failures;
  object["earlier_executions"] = failure.earlier.executions;
  return object;
}

BlamedFailure failure_from(const json::value& value) {
  BlamedFailure failure{.test = json_text(value, "test"),
                        .variant = json_text(value, "variant"),
                        .blame = named(json_text(value, "blame"), Blame::mass),
                        .ground = named(json_text(value, "ground"), BlameGround::unread_history),
                        .signature = json_text(value, "signature"),
                        .message = json_text(value, "message"),
                        .rate = {.failures = count_at(value, "failures"),
                                 .executions = count_at(value, "executions"),
                                 .low = json_number(value, "low").value_or(0),
                                 .high = json_number(value, "high").value_or(1)},
                        .count = count_at(value, "count"),
                        .file = json_text(value, "file"),
                        .line = count_at(value, "line"),
                        .cause = json_text(value, "cause")};
  failure.edited = json_flag(value, "edited");
  failure.persistent = json_flag(value, "persistent");
  failure.quarantined = json_flag(value, "quarantined");
  if (json_at(value, "excused").is_bool()) failure.excused = json_flag(value, "excused");
  failure.command = json_text(value, "command");
  failure.cause_basis = named(json_text(value, "basis"), CauseBasis::model);
  failure.shown_rate = {count_at(value, "shown_failures"), count_at(value, "shown_executions")};
  failure.nearly_as_on_base = json_flag(value, "nearly_as_on_base");
  if (json_at(value, "difference").is_object())
    failure.difference = {json_text(value, "difference/now"),
                          json_text(value, "difference/usually")};
  failure.earlier = {count_at(value, "earlier_failures"), count_at(value, "earlier_executions")};
  for (const json::value& attempt : json_array(value, "attempts")) {
    failure.attempts.push_back(
        {named(json_text(attempt, "scope"), AttemptScope::repeat), json_flag(attempt, "passed")});
  }
  for (const json::value& run : json_array(value, "evidence")) {
    failure.evidence.push_back({.id = json_text(run, "id"),
                                .attempt = count_at(run, "attempt"),
                                .url = json_text(run, "url")});
  }
  return failure;
}

json::object to_json(const Triage& triage) {
  json::array failures;
  for (const BlamedFailure& failure : triage.failures) failures.push_back(to_json(failure));
  const auto quoted = [](const std::vector<Objection>& objections) {
    return json::value_from(render::sentences(objections, render::Names::in_backticks));
  };
  json::object object{{"failures", std::move(failures)},
                      {"tests_run", triage.tests_run},
                      {"retried", triage.retried},
                      {"doubts", quoted(triage.doubts)}};
  if (triage.gate) object["objections"] = quoted(triage.gate->objections);
  json::array late_passes;
  for (const LatePass& late : triage.late_passes) {
    late_passes.push_back(json::object{{"test", late.test},
                                       {"message", late.message},
                                       {"added", late.added},
                                       {"failures", late.rate.failures},
                                       {"executions", late.rate.executions},
                                       {"command", late.command}});
  }
  if (!late_passes.empty()) object["late_passes"] = std::move(late_passes);
  json::array checks;
  for (const FixCheck& check : triage.fix_checks) {
    checks.push_back(
        json::object{{"test", check.test},
                     {"old_failures", check.before.failures},
                     {"old_runs", check.before.runs},
                     {"needed", check.runs_needed},
                     {"failures", check.count.failures},
                     {"runs", check.count.runs},
                     {"not_run", check.obstacle == FixCheck::Obstacle::not_run},
                     {"narrower", check.obstacle == FixCheck::Obstacle::narrower_command}});
  }
  if (!checks.empty()) object["fix_checks"] = std::move(checks);
  return object;
}

Triage triage_from(const json::value& value) {
  Triage triage{.tests_run = count_at(value, "tests_run"),
                .retried = count_at(value, "retried"),
                .doubts = objections_at(value, "doubts")};
  for (const json::value& failure : json_array(value, "failures")) {
    triage.failures.push_back(failure_from(failure));
  }
  for (const json::value& check : json_array(value, "fix_checks")) {
    triage.fix_checks.push_back(
        {.test = json_text(check, "test"),
         .before = {count_at(check, "old_failures"), count_at(check, "old_runs")},
         .runs_needed = count_at(check, "needed"),
         .count = {count_at(check, "failures"), count_at(check, "runs")},
         .obstacle = json_flag(check, "not_run")    ? FixCheck::Obstacle::not_run
                     : json_flag(check, "narrower") ? FixCheck::Obstacle::narrower_command
                                                    : FixCheck::Obstacle::none});
  }
  if (json_at(value, "objections").is_array()) triage.gate = {objections_at(value, "objections")};
  // Release 1.0.0 stored the gate's answer only for all failures together.
  for (BlamedFailure& failure : triage.failures) {
    if (triage.gate && triage.gate->passed()) failure.excused = true;
  }
  for (const json::value& late : json_array(value, "late_passes")) {
    triage.late_passes.push_back({json_text(late, "test"),
                                  json_text(late, "message"),
                                  json_flag(late, "added"),
                                  {count_at(late, "failures"), count_at(late, "executions")},
                                  json_text(late, "command")});
  }
  return triage;
}

json::object to_json(const Tally& tally) {
  json::array legs;
  for (const auto& [key, leg] : tally.legs) {
    legs.push_back(json::object{{"key", key},
                                {"label", leg.label},
                                {"workflow", leg.workflow},
                                {"url", leg.url},
                                {"run", leg.run},
                                {"attempt", leg.attempt},
                                {"revision", leg.revision},
                                {"whole_run", leg.whole_run},
                                {"digest", leg.digest},
                                {"unlisted", leg.unlisted},
                                {"unlisted_new", leg.unlisted_new},
                                {"triage", to_json(leg.triage)}});
    if (leg.job_id == 0) continue;
    legs.back().as_object()["job_id"] = leg.job_id;
    legs.back().as_object()["caller"] = leg.caller;
  }
  json::array awaited;
  for (const auto& [key, label] : tally.awaited) {
    awaited.push_back(json::object{{"key", key}, {"label", label}});
  }
  return {{"commit", tally.commit}, {"legs", std::move(legs)}, {"awaited", std::move(awaited)}};
}

Tally tally_from(const json::value& value) {
  Tally tally{.commit = json_text(value, "commit")};
  for (const json::value& leg : json_array(value, "legs")) {
    tally.legs[json_text(leg, "key")] = {.label = json_text(leg, "label"),
                                         .workflow = json_text(leg, "workflow"),
                                         .job_id = json_integer(leg, "job_id").value_or(0),
                                         .caller = json_text(leg, "caller"),
                                         .url = json_text(leg, "url"),
                                         .run = json_integer(leg, "run").value_or(0),
                                         .attempt = count_at(leg, "attempt"),
                                         .revision = count_at(leg, "revision"),
                                         .whole_run = json_flag(leg, "whole_run"),
                                         .digest = json_text(leg, "digest"),
                                         .triage = triage_from(json_at(leg, "triage")),
                                         .unlisted = count_at(leg, "unlisted"),
                                         .unlisted_new = count_at(leg, "unlisted_new")};
  }
  for (const json::value& leg : json_array(value, "awaited")) {
    tally.awaited[json_text(leg, "key")] = json_text(leg, "label");
  }
  return tally;
}

/// Empty where it is too large to be read back.
std::string pack(const Tally& tally) {
  const std::string text = json::serialize(to_json(tally));
  if (text.size() > kLargestUnpacked) return {};
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(
      ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), kCompressionLevel));
  return std::string{kCommentMarker} + "\n" + std::string{kOpening} + base64_encode(packed) +
         std::string{kClosing} + "\n\n";
}

/// Keeps the detail of each leg's first `detailed` failures, and the names of its first `listed`.
void shorten(Tally& tally, std::size_t detailed, std::size_t listed) {
  for (auto& [key, leg] : tally.legs) {
    auto& failures = leg.triage.failures;
    std::ranges::stable_sort(failures, {}, [](const BlamedFailure& failure) {
      return std::pair{!render::needs_action(failure), failure.blame};
    });
    for (; failures.size() > listed; failures.pop_back()) {
      ++leg.unlisted;
      leg.unlisted_new += failures.back().blame == Blame::new_failure ? 1 : 0;
    }
    for (std::size_t index = detailed; index < failures.size(); ++index) {
      BlamedFailure& failure = failures[index];
      failure.message = truncate(failure.message, 80);
      failure.signature = truncate(failure.signature, 80);
      failure.evidence.clear();
      failure.command.clear();
    }
    auto& late_passes = leg.triage.late_passes;
    late_passes.resize(std::min(late_passes.size(), std::max<std::size_t>(detailed, 1)));
  }
}

/// The packed tally, and the text after the block.
std::pair<std::string_view, std::string_view> take_apart(std::string_view comment) {
  if (!comment.starts_with(kCommentMarker)) return {{}, comment};
  const std::string_view rest = trim(comment.substr(kCommentMarker.size()));
  const auto end = rest.find(kClosing, kOpening.size());
  if (!rest.starts_with(kOpening) || end == std::string_view::npos) return {{}, rest};
  return {rest.substr(kOpening.size(), end - kOpening.size()),
          trim(rest.substr(end + kClosing.size()))};
}

}  // namespace block
}  // namespace

std::string write_tally_block(Tally tally, std::size_t max_bytes) {
  constexpr std::array<std::pair<std::size_t, std::size_t>, 9> kSteps{
      {{200, 5000}, {20, 5000}, {3, 1000}, {3, 300}, {3, 100}, {1, 30}, {1, 8}, {0, 1}, {0, 0}}};
  for (const auto& [detailed, listed] : kSteps) {
    block::shorten(tally, detailed, listed);
    std::string text = block::pack(tally);
    if (!text.empty() && text.size() <= max_bytes) return text;
  }
  throw Error{"There are more jobs than one comment can cover. Set `comment: never` in some."};
}

std::optional<Tally> read_tally_block(std::string_view comment) {
  try {
    const std::string packed = base64_decode(block::take_apart(comment).first);
    const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    if (size > block::kLargestUnpacked) return std::nullopt;
    std::string text(size, '\0');
    if (ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()) != size) {
      return std::nullopt;
    }
    return block::tally_from(parse_json(text, "the comment"));
  } catch (const Error&) {
    return std::nullopt;  // Somebody has edited it.
  }
}

std::string_view visible_part(std::string_view comment) {
  return block::take_apart(comment).second;
}

std::string digest_of(const Triage& triage) {
  constexpr std::size_t kDigits = 16;
  return sha256(json::serialize(block::to_json(triage))).substr(0, kDigits);
}

}  // namespace flaky::publish
