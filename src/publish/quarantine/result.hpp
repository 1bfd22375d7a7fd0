#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/quarantine_report.hpp"
#include "source/overlay_tree.hpp"
#include "support/json.hpp"

namespace flaky::publish {

inline constexpr std::string_view kQuarantineIsCurrent = "The quarantine needs no change.";

struct QuarantineResult {
  enum class Done : std::uint8_t {
    nothing,
    previewed,
    applied,
    opened,
    updated,
    unchanged,
    closed
  };

  Done done = Done::nothing;
  /// One plain sentence on what was done.
  std::string summary;
  /// Such as a quarantined test that is broken.
  std::vector<Warning> warnings;
  /// Plain sentences that matter less, such as a quarantine that is getting old.
  std::vector<std::string> notices;
  /// As `git apply` takes it. These three are empty where nothing is to change.
  std::string diff;
  std::string title;
  std::string body;
  /// Of the open proposal; empty where there is none.
  std::string url;
  /// Each change as data.
  json::array changes;
};

/// All of a result that follows from the plan alone: no body, address or summary yet.
QuarantineResult result_of(const quarantine::Report& report,
                           const std::vector<source::FileEdit>& edits);

/// For standard output: the summary and, for a preview, the diff and the body.
std::string quarantine_text(const QuarantineResult& result);
/// For the `quarantine` key of `--format json`.
json::object quarantine_json(const QuarantineResult& result);

}  // namespace flaky::publish
