#pragma once

#include "app/action/step.hpp"

namespace flaky::app {

/// In the weekly job, puts the digest in the summary and the outputs, and posts it. Trouble is a
/// warning.
void publish_digest(const Step& step, Verdicts& verdicts);

}  // namespace flaky::app
