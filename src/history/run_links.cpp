#include "history/run_links.hpp"

#include <re2/re2.h>

#include <map>

namespace flaky::history {

std::string repository_in_link(const RunInfo& run) {
  static const RE2 link{R"(/([\w.-]+/[\w.-]+)/actions/runs/\d)"};
  std::string name;
  RE2::PartialMatch(run.url, link, &name);
  return name;
}

void link_earlier_attempts(History& history) {
  std::map<std::string_view, std::uint32_t> latest;
  for (const Run& run : history.runs) {
    if (run.info.attempt > 1) latest[run.info.id] = std::max(latest[run.info.id], run.info.attempt);
  }
  for (Run& run : history.runs) {
    RunInfo& info = run.info;
    const auto last = latest.find(info.id);
    if (last != latest.end() && info.attempt < last->second &&
        info.url.ends_with("/actions/runs/" + info.id))
      info.url += "/attempts/" + std::to_string(info.attempt);
  }
}

}  // namespace flaky::history
