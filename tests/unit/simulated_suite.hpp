#pragma once

#include <algorithm>
#include <functional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "experiment/lab.hpp"

namespace flaky::testing {

/// What a simulated test meets when it runs.
struct Surroundings {
  /// In its process, in order.
  std::vector<std::string> earlier;
  const execute::Request& request;
  std::mt19937& random;

  [[nodiscard]] bool follows(const std::string& id) const {
    return std::ranges::count(earlier, id) > 0;
  }
  [[nodiscard]] bool by_chance(double chance) const {
    return std::bernoulli_distribution{chance}(random);
  }
  [[nodiscard]] std::string variable(const std::string& name) const {
    return request.variables.contains(name) ? request.variables.at(name) : "";
  }
};

/// Returns its error; empty for a pass, and "skip" for a skip. The error "crash" ends the process.
using SimulatedTest = std::function<std::string(const Surroundings&)>;

/// Tests t0, t1 and so on, in one process. A round takes a tenth of a second.
class SimulatedSuite {
 public:
  SimulatedSuite(std::size_t size, std::uint32_t seed) : random_{seed} {
    for (std::size_t at = 0; at < size; ++at) ids.push_back("t" + std::to_string(at));
  }

  experiment::Lab lab(Seconds budget = Seconds{600}) {
    return {run({}),
            {.trial = [this](const execute::Request& request) { return run(request); },
             .plain_command = [](const execute::Request&) { return execute::Words{}; },
             .traits = traits,
             .command = {"test"},
             .own_command = [](const std::string& id, const Condition&) { return "verify " + id; }},
            budget,
            static_cast<std::uint32_t>(random_())};
  }

  std::vector<std::string> ids;
  std::map<std::string, SimulatedTest> tests;
  execute::RunnerTraits traits{.takes_order = true};
  std::uint32_t rounds = 0;

 private:
  [[nodiscard]] std::vector<std::string> order_for(const execute::Request& request) const {
    if (request.tests.empty()) return ids;
    std::vector<std::string> wanted;
    wanted.reserve(request.tests.size());
    for (const execute::TestResult* test : request.tests) wanted.push_back(test->id);
    if (traits.takes_order) return wanted;
    // As Go does it: all are shuffled, and then some are picked.
    std::vector<std::string> order = ids;
    if (request.kind == execute::Request::Kind::shuffled)
      std::ranges::shuffle(order, std::mt19937{request.seed});
    std::erase_if(order,
                  [&](const std::string& id) { return std::ranges::count(wanted, id) == 0; });
    return order;
  }

  execute::Round run(const execute::Request& request) {
    ++rounds;
    execute::Round round{.end = {.took = Seconds{0.1}}};
    Surroundings now{.request = request, .random = random_};
    for (const std::string& id : order_for(request)) {
      const std::string error = tests.contains(id) ? tests[id](now) : "";
      round.results.push_back({.name = {.name = id},
                               .id = id,
                               .outcome = error.empty()     ? Outcome::passed
                                          : error == "skip" ? Outcome::skipped
                                                            : Outcome::failed,
                               .signature = error,
                               .message = error});
      now.earlier.push_back(id);
      if (error != "crash") continue;
      round.fail(objection::RoundFault::Kind::crash);
      break;
    }
    return round;
  }

  std::mt19937 random_;
};

inline SimulatedTest failing_when(const std::function<bool(const Surroundings&)>& fails,
                                  const std::string& error = "wrong") {
  return [=](const Surroundings& now) { return fails(now) ? error : ""; };
}
inline SimulatedTest failing_at(double rate) {
  return failing_when([=](const Surroundings& now) { return now.by_chance(rate); });
}
inline SimulatedTest failing_after(const std::string& polluter,
                                   const std::string& error = "wrong") {
  return failing_when([=](const Surroundings& now) { return now.follows(polluter); }, error);
}

}  // namespace flaky::testing
