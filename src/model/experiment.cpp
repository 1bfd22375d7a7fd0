#include "model/experiment.hpp"

namespace flaky {

std::string_view cause_shown_by(const Reproduction& reproduction) {
  const Condition& condition = reproduction.condition;
  if (!reproduction.confirmed) return {};
  switch (condition.factor) {
    case Factor::none: break;
    case Factor::hash_seed: return "unordered-collection";
    case Factor::random_seed:
    case Factor::runner_seed: return "randomness";
    case Factor::twice: return "order-dependency";
    case Factor::clock:
    case Factor::time_zone: return "clock";
    case Factor::locale:
    case Factor::terminal_width:
    case Factor::umask: return "environment";
    // These change the load, the timing and the sharing of files and ports at once, so they show no
    // single cause.
    case Factor::workers:
    case Factor::side_by_side: return {};
    case Factor::late_callbacks:
    case Factor::short_pauses:
    case Factor::long_pauses:
    case Factor::low_priority: return "timing";
  }
  const bool depends_on_others = condition.company == Company::chosen ||
                                 condition.company == Company::reordered ||
                                 !reproduction.needs.empty();
  return depends_on_others ? "order-dependency" : "";
}

}  // namespace flaky
