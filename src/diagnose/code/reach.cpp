#include "diagnose/code/reach.hpp"

#include <algorithm>

#include "diagnose/code/context.hpp"

namespace flaky::diagnose {

bool is_touched(const Test& test, const source::ChangedFiles& changes, Codebase& codebase) {
  return std::ranges::any_of(context_of(test, {}, codebase), [&](const ContextPart& part) {
    const auto changed = changes.find(part.file->path);
    return changed != changes.end() &&
           (changed->second.whole_file ||
            std::ranges::any_of(changed->second.lines, [&](std::uint32_t line) {
              return part.file->unit_at(line) == part.unit;
            }));
  });
}

}  // namespace flaky::diagnose
