#include "reports/formats/junit_ginkgo.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

namespace flaky::reports {

void read_ginkgo_attempts(xml::Node node, Case& test, Report& report) {
  static const RE2 retry{R"((?m)^Attempt #\d+ Failed\. +Retrying)"};
  static const RE2 error{R"((?s)Failure recorded during attempt \d+:\n(.*?)\n(In \[[^\n]*))"};
  const std::string_view log = xml::text(node.child("system-err"), report);
  std::int64_t retries = 0;
  for (re2::StringPiece rest{log.data(), log.size()}; RE2::FindAndConsume(&rest, retry);) ++retries;
  if (retries == 0) return;
  test.retries = retry_count(retries);
  re2::StringPiece rest{log.data(), log.size()};
  for (std::string message, place; RE2::FindAndConsume(&rest, error, &message, &place);) {
    // As it writes a last attempt's failure.
    report.attach(test, {.type = "failed",
                         .message = report.keep(message),
                         .trace = report.keep(fmt::format("[FAILED] {}\n{}", message, place))});
  }
}

}  // namespace flaky::reports
