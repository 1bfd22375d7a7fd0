#pragma once

#include "app/action/step.hpp"

/// What a step tells of its verdicts. Trouble with GitHub is added to the findings as a warning.
namespace flaky::app {

/// Opens, updates or closes the quarantine pull request, where this step is to. False where that
/// failed and the step had no other purpose.
bool publish_quarantine(Step& step, Verdicts& verdicts);

/// Writes the HTML report and the badge, and uploads the first.
void publish_page(const Step& step, Findings& findings);

void publish_comment(const Step& step, Verdicts& verdicts);

/// The counts, the job summary, the annotations and the log.
void publish_to_runner(const Step& step, const Verdicts& verdicts);

}  // namespace flaky::app
