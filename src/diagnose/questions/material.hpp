#pragma once

#include <string>

#include "diagnose/weigh.hpp"

/// The parts of a prompt that hold users' text: quoted, with secrets masked, and within a budget.
namespace flaky::diagnose {

/// Whole functions, closest first, as many as fit. Only the test itself is ever cut short.
std::string code_material(const CodeContext& code, std::size_t max_bytes);
/// The test's id, its failures and the patterns in its history.
std::string failure_material(const Case& known, std::size_t max_bytes);

/// What stays the same from week to week while neither the code nor the kind of error changes.
std::string lasting_identity(const Case& known);

}  // namespace flaky::diagnose
