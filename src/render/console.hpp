#pragma once

#include <string>

#include "judge/policy.hpp"
#include "model/findings.hpp"
#include "render/ink.hpp"

namespace flaky::render {

/// `scan --format text`. Where runs carry no commits or variants, it is the Python tool's output.
std::string console(const Findings& findings, const judge::Policy& policy, Ink ink);

/// The current run's failures and the gate, as `console` ends.
std::string console_triage(const Triage& triage, Ink ink);

}  // namespace flaky::render
