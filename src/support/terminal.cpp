#include "support/terminal.hpp"

#include <unistd.h>

namespace flaky {

bool standard_output_is_terminal() { return ::isatty(STDOUT_FILENO) != 0; }

}  // namespace flaky
