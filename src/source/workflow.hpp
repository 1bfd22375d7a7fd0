#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "source/yaml.hpp"

/// Evaluates parts of a workflow file as GitHub does.
namespace flaky::source {

/// The default `shell` and `working-directory` for the job's `run:` steps.
Yaml run_defaults(const Yaml& workflow, const Yaml& job);

/// Each combination of a job's `strategy.matrix`, as a map. Empty if there is no matrix, or if it
/// is computed at run time.
std::vector<Yaml> matrix_legs(const Yaml& matrix);

/// Fills in each expression that only names a value of `contexts`, such as `${{ matrix.os }}`.
/// Other expressions stay.
std::string with_values(std::string_view text, const Yaml& contexts);

}  // namespace flaky::source
