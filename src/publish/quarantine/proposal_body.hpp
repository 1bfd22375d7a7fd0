#pragma once

#include <string>

#include "model/quarantine_report.hpp"
#include "publish/quarantine/next_proposal.hpp"

namespace flaky::publish {

/// Brings what the body will hide up to date: the proposed changes, the tests that people took out,
/// and the owners who have been told.
void record_proposal(const QuarantineJob& job, const NextProposal& next,
                     const quarantine::Report& report, quarantine::HiddenState& hidden);

/// The visible text, which leaves room for the hidden state.
std::string proposal_body(const QuarantineSettings& settings, const RollingState& state,
                          const NextProposal& next, const quarantine::Report& report,
                          const std::string& full_report_url);

}  // namespace flaky::publish
