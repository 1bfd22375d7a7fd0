#include "judge/mass_failure.hpp"

#include <set>
#include <unordered_map>

namespace flaky::judge {
namespace {

constexpr std::uint32_t kFewestTests = 10;
constexpr double kSmallestShare = 0.05;
/// From this share on it does not matter whether the tests ever passed, or the error has words.
constexpr double kPlainShare = 0.25;

}  // namespace

std::map<SignatureIndex, std::uint32_t> mass_errors(
    const History& tables, const Run& run, const std::function<bool(TestIndex)>& never_passes) {
  const auto share = [&](std::size_t tests) {
    return static_cast<double>(tests) / static_cast<double>(run.ran.size());
  };
  const auto many = [&](std::size_t tests) {
    return tests >= kFewestTests && share(tests) >= kSmallestShare;
  };
  if (!many(run.incidents.size())) return {};

  struct Fallen {
    std::uint32_t all = 0;
    std::uint32_t otherwise_passing = 0;
    /// A function's rows share its set-up, and fall together to one flake.
    std::set<std::string_view> functions;
  };
  const auto is_silent = [&](SignatureIndex error) { return tables.signatures[error].empty(); };
  std::unordered_map<SignatureIndex, Fallen> fallen;
  for (const Incident& incident : run.incidents) {
    // Some runners show a retry but not its error, and unseen errors are not one error.
    if (incident.outcome == Outcome::passed && is_silent(incident.signature)) continue;
    Fallen& count = fallen[incident.signature];
    ++count.all;
    if (count.functions.size() < kFewestTests)
      count.functions.insert(tables.tests[incident.test].function());
    if (!many(count.otherwise_passing) && !never_passes(incident.test)) ++count.otherwise_passing;
  }
  std::map<SignatureIndex, std::uint32_t> errors;
  for (const auto& [signature, count] : fallen) {
    if (count.functions.size() < kFewestTests) continue;
    const bool plain = many(count.all) && share(count.all) >= kPlainShare;
    if (plain || (!is_silent(signature) && many(count.otherwise_passing)))
      errors[signature] = count.all;
  }
  return errors;
}

}  // namespace flaky::judge
