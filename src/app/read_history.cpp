#include "app/read_history.hpp"

#include "app/common_options.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "render/phrases.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace flaky::app {

reports::Reading read_history(std::span<const std::string> inputs, const Options& options,
                              bool may_be_empty) {
  const auto checkout =
      options.has(opt::kRepoRoot) ? open_checkout(options[opt::kRepoRoot]) : nullptr;
  reports::Reading reading =
      reports::read_inputs({inputs.begin(), inputs.end()}, read_limits(options), checkout.get());
  if (reading.history.runs.empty() && !may_be_empty) {
    log_warnings(reading.warnings);
    throw Error{"No test runs parsed."};
  }
  return reading;
}

void log_warnings(const std::vector<Warning>& warnings, std::size_t most) {
  std::size_t shown = 0;
  for (const Warning& warning : warnings) {
    const std::string text = render::describe(warning);
    ++shown <= most ? log::warn(text) : log::info("warning: " + text);
  }
}

}  // namespace flaky::app
