#pragma once

namespace flaky {

bool standard_output_is_terminal();

}  // namespace flaky
