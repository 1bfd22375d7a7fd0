#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"

namespace flaky::testing {

/// Makes a history a run at a time, an hour apart, each on a commit of its own.
class HistoryBuilder {
 public:
  /// Each test's result: `P` passes, `F` fails, `E` fails with another error, `R` passes on a
  /// retry.
  using Results = std::map<std::string, char>;

  HistoryBuilder& run(const Results& results, std::optional<std::int64_t> pull_request = {}) {
    const std::string id = std::to_string(++runs_);
    Run run{.info = {.id = id,
                     .commit = "commit-" + id,
                     .branch = pull_request ? "change" : "main",
                     .pull_request = pull_request,
                     .started_at = Timestamp{Days{20'000}} + std::chrono::hours{runs_},
                     .time_source = TimeSource::metadata}};
    std::vector<TestIndex> ran;
    for (const auto& [name, result] : results) {
      ran.push_back(index_of(name));
      if (result == 'P') continue;
      run.incidents.push_back({.test = ran.back(),
                               .signature = result == 'E' ? 1U : 0U,
                               .retries = static_cast<std::uint16_t>(result == 'R' ? 1 : 0),
                               .outcome = result == 'R' ? Outcome::passed : Outcome::failed});
    }
    std::ranges::sort(run.incidents, {}, &Incident::test);
    run.ran = TestSet::of(ran);
    history.runs.push_back(std::move(run));
    return *this;
  }

  /// One run for each letter, of the test `t` and of one that always passes.
  HistoryBuilder& runs(std::string_view letters, std::optional<std::int64_t> pull_request = {}) {
    for (const char letter : letters) run({{"t", letter}, {"u", 'P'}}, pull_request);
    return *this;
  }

  [[nodiscard]] History newest_run() const {
    History newest = history;
    newest.runs = {history.runs.back()};
    return newest;
  }

  History history{.signatures = {"Timeout", "KeyError"}};

 private:
  TestIndex index_of(const std::string& id) {
    if (const auto known = history.find_test(id)) return *known;
    const auto index = static_cast<TestIndex>(history.tests.size());
    history.tests.push_back({.id = id, .first_position = index});
    return index;
  }

  int runs_ = 0;
};

}  // namespace flaky::testing
