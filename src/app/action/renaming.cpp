#include "app/action/renaming.hpp"

namespace flaky::app {

NamedColumns note_renames(Step& /*step*/, const History& /*past*/, History& /*current*/,
                          std::vector<Warning>& /*warnings*/) {
  return {};
}

}  // namespace flaky::app
