#include <string>

#include "checks.hpp"
#include "history/body.hpp"

namespace {

using namespace flaky;

/// The uncompressed body of a small, sound history file.
const std::string& sound_body() {
  constexpr std::string_view report = R"(<testsuite timestamp="2026-03-02T01:02:03">
      <testcase classname="cart" name="adds" file="cart.py" line="3" time="0.5"/>
      <testcase classname="cart" name="pays"><failure message="no 1">trace</failure></testcase>
      <testcase name="ships"><flakyFailure message="late"/></testcase>
      <testcase name="later"><skipped/></testcase></testsuite>)";
  static const std::string body = history::write_body(
      reports::read_artifact(report, "junit.xml", {.id = "1", .pull_request = 2}, "3", {}).history,
      {});
  return body;
}

void check_body(std::string_view body) {
  try {
    history::MemoryAllowance memory{fuzz::kLimits.report_bytes};
    fuzz::check_history(history::read_body(body, memory).history);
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
  check_body(bytes);
  std::string body = sound_body();
  for (std::size_t at = 0; at + 1 < size; at += 2) body[data[at] % body.size()] = bytes[at + 1];
  check_body(body);
  return 0;
}
