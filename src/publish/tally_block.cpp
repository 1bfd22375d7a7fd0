#include "publish/tally.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>

#include "crypto/crypto.hpp"
#include "render/blame_words.hpp"
#include "render/objections.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/json_record.hpp"
#include "support/limits.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::publish {
namespace {
namespace block {

constexpr std::string_view kOpening = "<!-- results:1 ";
constexpr std::string_view kClosing = " -->";
constexpr std::size_t kLargestUnpacked = 4 * kMegabyte;
constexpr int kCompressionLevel = 9;

struct Stored {
  /// An earlier release may have stored a secret that this one masks.
  static bool read(const json::value& value, std::string& text) {
    text = known_secrets().mask_text(json_text(value, ""));
    return value.is_string();
  }
  static json::value write(const Objection& objection) {
    return json::value(render::describe(objection, render::Names::in_backticks));
  }
  static bool read(const json::value& value, Objection& objection) {
    objection = objection::Quoted{from_json<Stored, std::string>(value)};
    return true;
  }
  static json::value write(const GateResult& gate) { return to_json<Stored>(gate.objections); }
  static bool read(const json::value& value, GateResult& gate) {
    gate.objections = from_json<Stored, std::vector<Objection>>(value);
    return value.is_array();
  }

  static void fields(auto& field, RunInfo& run) {
    field("id", run.id);
    field("attempt", run.attempt);
    field("url", run.url);
  }

  static void fields(auto& field, Difference& difference) {
    field("now", difference.now);
    field("usually", difference.usually);
  }

  static void fields(auto& field, Attempt& attempt) {
    field("scope", attempt.scope);
    field("passed", attempt.passed);
  }

  /// Stores a flag that stands for one value of an enum.
  template <class Enum>
  static void flag_for(auto& field, std::string_view key, Enum& member, Enum value) {
    bool is_set = member == value;
    field.optional(key, is_set);
    if (is_set && member != value) member = value;
  }

  static void verdict_fields(auto& field, FailureVerdict& verdict) {
    // A ground that a later release added is read as the usual one for its blame.
    constexpr std::array kUsualGrounds{BlameGround::no_known_flake, BlameGround::known_flake,
                                       BlameGround::failing_on_base, BlameGround::shared_error};
    Blame blame = verdict.blame();
    field("blame", blame);
    if (blame != verdict.blame())
      verdict.ground = kUsualGrounds.at(static_cast<std::size_t>(blame));
    field("ground", verdict.ground);
    field("count", verdict.count);
    field("evidence", verdict.runs);
    field.optional("failures_here", verdict.here.failures);
    field.optional("runs_here", verdict.here.runs);
    field.optional("failures_on_base", verdict.on_base.failures);
    field.optional("runs_on_base", verdict.on_base.runs);
    field.optional("lacks_control", verdict.lacks_control);
  }

  static void fields(auto& field, JudgedFailure& failure) {
    field("test", failure.test);
    field("variant", failure.variant);
    field("signature", failure.signature);
    field("message", failure.message);
    verdict_fields(field, failure.verdict);
    field.optional("excused", failure.excused);

    Attempts& attempts = failure.attempts;
    field.optional("attempts", attempts.log);
    field.optional("base_name", attempts.base_name);
    field.optional("control_problem", attempts.control_problem);
    field.optional("start_obstacle", attempts.start_obstacle);
    field.optional("leader", attempts.leader);
    flag_for(field, "not_on_base", attempts.control, Control::lacks_test);

    HistoryEvidence& history = failure.history;
    field("failures", history.rate.failures);
    field("executions", history.rate.executions);
    field("low", history.rate.low);
    field("high", history.rate.high);
    field("edited", history.edited);
    field.optional("added", history.added);
    field("persistent", history.persistent);
    field.optional("difference", history.difference);
    field.optional("earlier_failures", history.earlier.failures);
    field.optional("earlier_executions", history.earlier.executions);
    flag_for(field, "nearly_as_on_base", history.base, Match::other_values);

    FailureNotes& notes = failure.notes;
    field("quarantined", notes.quarantined);
    field("file", notes.file);
    field("line", notes.line);
    field("cause", notes.cause);
    field.optional("basis", notes.cause_basis);
    field.optional("command", notes.command);
    field.optional("shown_failures", notes.rate.failures);
    field.optional("shown_executions", notes.rate.executions);
  }

  static void fields(auto& field, LatePass& late) {
    field("test", late.test);
    field("message", late.message);
    field("added", late.added);
    field("failures", late.rate.failures);
    field("executions", late.rate.executions);
    field("command", late.command);
  }

  static void fields(auto& field, FixCheck& check) {
    field("test", check.test);
    field("old_failures", check.before.failures);
    field("old_runs", check.before.runs);
    field("needed", check.runs_needed);
    field("failures", check.count.failures);
    field("runs", check.count.runs);
    flag_for(field, "not_run", check.obstacle, FixCheck::Obstacle::not_run);
    flag_for(field, "narrower", check.obstacle, FixCheck::Obstacle::narrower_command);
  }

  static void fields(auto& field, Triage& triage) {
    field("failures", triage.failures);
    field("tests_run", triage.tests_run);
    field("retried", triage.retried);
    field("doubts", triage.doubts);
    field.optional("objections", triage.gate);
    field.optional("late_passes", triage.late_passes);
    field.optional("fix_checks", triage.fix_checks);
    field.optional("passed_without_report", triage.passed_without_report);
    field.optional("command_failed", triage.command_failed);
    field.optional("command_ignores_failures", triage.command_ignores_failures);
  }

  static void fields(auto& field, std::pair<std::string, LegResult>& entry) {
    auto& [key, leg] = entry;
    field("key", key);
    field("label", leg.label);
    field("workflow", leg.workflow);
    field("url", leg.url);
    field("run", leg.run);
    field("attempt", leg.attempt);
    field("revision", leg.revision);
    field("whole_run", leg.whole_run);
    field("digest", leg.digest);
    field("unlisted", leg.unlisted);
    field("unlisted_new", leg.unlisted_new);
    field("triage", leg.triage);
    field.when(leg.job_id != 0, "job_id", leg.job_id);
    field.when(leg.job_id != 0, "caller", leg.caller);
  }

  static void fields(auto& field, std::pair<std::string, std::string>& awaited) {
    field("key", awaited.first);
    field("label", awaited.second);
  }

  static void fields(auto& field, Tally& tally) {
    field("commit", tally.commit);
    field("legs", tally.legs);
    field("awaited", tally.awaited);
  }
};

Tally tally_from(const json::value& value) {
  Tally tally = from_json<Stored, Tally>(value);
  // Release 1.0.0 stored the gate's answer only for all failures together.
  for (auto& [key, leg] : tally.legs) {
    if (!leg.triage.gate || leg.triage.gate_fails()) continue;
    for (JudgedFailure& failure : leg.triage.failures) failure.excused = true;
  }
  return tally;
}

/// Returns empty if the tally is too large to be read back.
std::string pack(const Tally& tally) {
  const std::string text = json::serialize(to_json<Stored>(tally));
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
    std::ranges::stable_sort(failures, {}, [](const JudgedFailure& failure) {
      return std::pair{!render::needs_action(failure), failure.blame()};
    });
    for (; failures.size() > listed; failures.pop_back()) {
      ++leg.unlisted;
      leg.unlisted_new += failures.back().blame() == Blame::new_failure ? 1 : 0;
    }
    for (std::size_t index = detailed; index < failures.size(); ++index) {
      JudgedFailure& failure = failures[index];
      failure.message = truncate(failure.message, 80);
      failure.signature = truncate(failure.signature, 80);
      failure.verdict.runs.clear();
      failure.notes.command.clear();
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
    return std::nullopt;  // Somebody has edited the block.
  }
}

std::string_view visible_part(std::string_view comment) {
  return block::take_apart(comment).second;
}

std::string digest_of(const Triage& triage) {
  constexpr std::size_t kDigits = 16;
  return sha256(json::serialize(to_json<block::Stored>(triage))).substr(0, kDigits);
}

}  // namespace flaky::publish
