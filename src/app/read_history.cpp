#include "app/read_history.hpp"

#include <fmt/format.h>

#include "app/common_options.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "render/phrases.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace flaky::app {

std::vector<reports::Reading> read_repositories(std::span<const std::string> inputs,
                                                const Options& options, reports::Telling telling,
                                                bool may_be_empty) {
  const auto checkout =
      options.has(opt::kRepoRoot) ? open_checkout(options[opt::kRepoRoot]) : nullptr;
  std::vector<reports::Reading> readings = reports::read_repositories(
      {inputs.begin(), inputs.end()}, read_limits(options), checkout.get(), telling);
  if (readings.size() == 1 && readings.front().history.runs.empty() && !may_be_empty) {
    log_warnings(readings.front().warnings);
    throw Error{"No test runs parsed."};
  }
  return readings;
}

reports::Reading read_history(std::span<const std::string> inputs, const Options& options,
                              bool may_be_empty) {
  auto readings = read_repositories(inputs, options, reports::Telling::by_names, may_be_empty);
  if (readings.size() == 1) return std::move(readings.front());
  throw Error{fmt::format(
      "The inputs are of several repositories, such as {} and {}. Give those of one, "
      "since only a report or a digest covers several. If it was renamed, join them with "
      "'merge --one-repository'.",
      readings.end()[-2].repository, readings.back().repository)};
}

void log_warnings(const std::vector<Warning>& warnings, std::size_t most) {
  std::size_t shown = 0;
  for (const Warning& warning : warnings) {
    const std::string text = render::describe(warning);
    ++shown <= most ? log::warn(text) : log::info("warning: " + text);
  }
}

}  // namespace flaky::app
