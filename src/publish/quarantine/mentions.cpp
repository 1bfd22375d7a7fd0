#include "publish/quarantine/mentions.hpp"

#include <algorithm>
#include <iterator>

#include "source/codeowners.hpp"
#include "support/text.hpp"

namespace flaky::publish {

void mention_owners(const std::vector<const quarantine::Item*>& items,
                    std::set<std::string>& mentioned) {
  constexpr std::size_t kMostMentions = 50;
  for (const quarantine::Item* item : items) {
    if (item->move != quarantine::Move::add) continue;
    for (const auto owner : split(item->entry.owner, ' ')) {
      if (source::is_handle(owner) && mentioned.size() < kMostMentions) mentioned.emplace(owner);
    }
  }
}

std::vector<std::string> handles_among(const std::set<std::string>& mentioned) {
  std::vector<std::string> handles;
  std::ranges::copy_if(mentioned, std::back_inserter(handles), source::is_handle);
  return handles;
}

}  // namespace flaky::publish
