#include "render/failure_list.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "render/blame_words.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::render {

std::string ListedFailure::suffix() const {
  std::vector<std::string> named{variants.begin(), variants.end()};
  std::erase(named, "");
  return (tests > 1 ? " and " + with_commas(tests - 1) + " more" : "") +
         (named.empty() ? "" : " (" + join(named, ", ") + ")");
}

std::vector<ListedFailure> list_failures(const Triage& triage) {
  using Key = std::tuple<bool, FailureClass, std::string_view, std::string_view, BlameGround>;
  std::map<Key, ListedFailure> alike;
  for (const JudgedFailure& failure : triage.failures) {
    if (failure.through_subtests) continue;
    const bool mass = failure.blame() == Blame::mass;
    const Key key{!needs_action(failure), class_of(failure),
                  mass ? std::string_view{} : failure.test, failure.signature,
                  failure.verdict.ground};
    ListedFailure& listed = alike.try_emplace(key, ListedFailure{&failure}).first->second;
    // When many failures share an error, only some keep a real message. Prefer one of those.
    if (listed.failure->message == failure.signature && failure.message != failure.signature)
      listed.failure = &failure;
    listed.variants.insert(failure.variant);
    if (mass) listed.tests = std::max<std::size_t>(listed.tests, failure.verdict.count);
  }
  return transformed(alike, [](const auto& entry) { return entry.second; });
}

}  // namespace flaky::render
