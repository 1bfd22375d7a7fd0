#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "model/findings.hpp"

namespace flaky::render {

/// Whether `comment: auto` has a reason to start a comment. A green run rarely is one.
bool worth_a_comment(const Triage& triage, const Findings& findings);

/// The pull request's comment, in at most `max_bytes`. `triage` may cover several matrix legs;
/// `findings` gives the flaky tests, notices and links; `commit` is the head that was tested.
std::string comment(const Triage& triage, const Findings& findings, std::string_view commit,
                    std::size_t max_bytes);

}  // namespace flaky::render
