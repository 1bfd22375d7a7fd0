#include <memory>
#include <string>
#include <vector>

#include "checks.hpp"
#include "history/body.hpp"
#include "history/merge.hpp"
#include "history/prune.hpp"

namespace {

using namespace flaky;

/// The uncompressed body of a small, sound history file.
history::Body sound_body() {
  constexpr std::string_view report = R"(<testsuite timestamp="2026-03-02T01:02:03">
      <testcase classname="cart" name="adds" file="cart.py" line="3" time="0.5"/>
      <testcase classname="cart" name="pays"><failure message="no 1">trace</failure></testcase>
      <testcase name="ships"><flakyFailure message="late"/></testcase>
      <testcase name="later"><skipped/></testcase></testsuite>)";
  const RunInfo info{.id = "1", .pull_request = 2, .purpose = "rerun"};
  History history = reports::read_artifact(report, "junit.xml", info, "3", {}).history;
  const auto order =
      std::make_shared<const std::vector<TestIndex>>(std::vector<TestIndex>{2, 0, 1});
  history.runs.at(0).named = {
      {"errors", {{.test = 1, .signature = 0}, {.test = 1, .signature = 1}}},
      {"order", {{.key = "3", .tests = order}}}};
  history.named = {{"aliases", {{.key = "old", .value = "new"}}}};
  return history::write_body(history, {});
}

void check_body(const history::Body& body) {
  try {
    history::MemoryAllowance memory{fuzz::kLimits.report_bytes};
    const History read = history::read_body(body, memory).history;
    fuzz::check_history(read);
    // Merging, dropping and writing follow every reference that a named column holds.
    History merged = history::merge({read, read});
    history::drop_runs(merged, [](const Run& run) { return run.damaged; });
    history::write_body(merged, {});
  } catch (const history::Malformed&) {
  } catch (const history::OverAllowance&) {
  }
}

}  // namespace

/// A checksum stops nearly every random file, so the input also serves as a body, and as pairs of
/// a position and a byte that damage a sound body.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = fuzz::as_text(data, size);
  try {
    fuzz::check_history(history::decode(bytes, "input", fuzz::kLimits));
  } catch (const Error&) {
  }
  static const history::Body sound = sound_body();
  for (const auto part : {&history::Body::fixed, &history::Body::named}) {
    history::Body body = sound;
    std::string& changed = body.*part;
    for (std::size_t at = 0; at + 1 < size; at += 2)
      changed[data[at] % changed.size()] = bytes[at + 1];
    check_body(body);
    changed = bytes;
    check_body(body);
  }
  return 0;
}
