#pragma once

#include "app/action/step.hpp"
#include "app/assess.hpp"
#include "app/proving.hpp"
#include "collect/collector.hpp"

namespace flaky::app {

/// `command`, and the inputs that go with it.
OptionList command_inputs();

struct TestedStep {
  ProvedRun proved;
  bool changes_unknown = false;
  bool base_unknown = false;
  /// The signal that interrupted the tests; 0 for none.
  int signal = 0;
  execute::PastedCommands commands;
};

/// Runs the input `command`, and then again what its failures and the change call for.
TestedStep test_step(Step& step, collect::Collector& collector, const Assessment& assessment,
                     std::vector<Warning>& warnings);

}  // namespace flaky::app
