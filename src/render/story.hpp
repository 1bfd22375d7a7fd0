#pragma once

#include <string>
#include <vector>

#include "judge/records.hpp"
#include "model/findings.hpp"
#include "render/ink.hpp"

namespace flaky::render {

/// One test's verdict, with each of its runs and what the judge made of it.
struct Story {
  struct Step {
    Execution execution;
    /// Meaningful where the execution has an incident.
    judge::Finding finding = judge::Finding::unexplained;
  };

  Verdict verdict;
  std::vector<Step> steps;
};

std::string story_text(const Story& story, const Findings& findings, Ink ink);
std::string story_json(const Story& story, const Findings& findings);

}  // namespace flaky::render
