#pragma once

#include "quarantine/list.hpp"

namespace flaky::quarantine {

/// Both sides' changes to `ancestor`, key by key. Where both changed a key, the person's stands;
/// an entry that we dropped is gone.
List merge_lists(const List& ancestor, const List& ours, const List& persons);

}  // namespace flaky::quarantine
