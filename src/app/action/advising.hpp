#pragma once

#include <functional>
#include <string>

#include "app/action/step.hpp"

namespace flaky::app {

/// The `llm-*` inputs and `risky-tests`.
OptionList advice_inputs();

/// Adds a model's causes and fixes, and the risky tests that a pull request adds, where the inputs
/// ask for them. Any trouble is a warning. `earlier_fix` is as in `AdviceRequest`.
void advise_step(Step& step, Findings& findings,
                 const std::function<std::string(TestIndex)>& earlier_fix);

}  // namespace flaky::app
