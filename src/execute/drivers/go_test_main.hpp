#pragma once

#include <filesystem>
#include <string>

namespace flaky::execute {

/// Whether the package of this test may have a `TestMain` that can fail after its tests. A failed
/// test hides that: goleak, for one, then does not even look. True unless the package's source is
/// found, in the module that `folder` belongs to, and shows otherwise.
bool may_fail_after_go_tests(const std::filesystem::path& folder, const std::string& package,
                             const std::string& top_level_test);

}  // namespace flaky::execute
