#include "render/failure_list.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "support/text.hpp"

namespace flaky::render {

std::string ListedFailure::company() const {
  std::vector<std::string> named{variants.begin(), variants.end()};
  std::erase(named, "");
  return (tests > 1 ? " and " + with_commas(tests - 1) + " more" : "") +
         (named.empty() ? "" : " (" + join(named, ", ") + ")");
}

std::vector<ListedFailure> list_failures(const Triage& triage) {
  constexpr std::array kOrder{Blame::new_failure, Blame::mass, Blame::flaky, Blame::base};
  using Key = std::tuple<std::ptrdiff_t, std::string_view, std::string_view, BlameGround>;
  std::map<Key, ListedFailure> alike;
  for (const BlamedFailure& failure : triage.failures) {
    const bool mass = failure.blame == Blame::mass;
    const Key key{std::ranges::find(kOrder, failure.blame) - kOrder.begin(),
                  mass ? std::string_view{} : failure.test, failure.signature, failure.ground};
    ListedFailure& listed = alike.try_emplace(key, ListedFailure{&failure}).first->second;
    listed.variants.insert(failure.variant);
    if (mass) listed.tests = std::max<std::size_t>(listed.tests, failure.count);
  }
  std::vector<ListedFailure> failures;
  failures.reserve(alike.size());
  for (auto& entry : alike) failures.push_back(std::move(entry.second));
  return failures;
}

}  // namespace flaky::render
