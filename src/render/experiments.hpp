#pragma once

#include <string>
#include <vector>

#include "model/experiment.hpp"
#include "render/ink.hpp"
#include "support/json.hpp"

/// What experiments found, in words. All but the `console_` functions give plain text.
namespace flaky::render {

/// "order: after tests/test_a.py::test_a", "time zone: TZ=Pacific/Kiritimati".
std::string describe(const Condition& condition);
/// "the variable `TZ`, from tests/test_a.py:12"
std::string describe(const std::vector<LeftState>& state);
/// A reproduction's condition, with the file and line of each test that it names.
std::string condition_of(const Reproduction& reproduction);
/// "It failed 5 of 5 runs that way, and 0 of 5 alone."
std::string describe_counts(const Reproduction& reproduction);
/// "fixed: 0 failures in 66 runs, where it used to fail 10%"
std::string describe(const FixCheck& check);
/// What a check ran, and why it needed that many runs.
std::string describe_method(const FixCheck& check);

json::array state_json(const std::vector<LeftState>& state);
json::object reproduction_json(const Reproduction& reproduction);
json::object search_json(const SearchResult& result);
json::object fix_check_json(const FixCheck& check);

/// Empty if `text` is empty.
std::string experiment_line(std::string_view label, std::string_view text, Ink ink);
std::string coloured_diff(std::string_view diff, Ink ink);
std::string console_reproduction(const Reproduction& reproduction, Ink ink);
std::string console_search(const SearchResult& result, std::string_view advice, Ink ink);
/// Empty if there are no `findings`.
std::string console_findings(std::string_view heading, const std::vector<Reproduction>& findings,
                             Ink ink);
std::string console_fix_check(const FixCheck& check, Ink ink);

}  // namespace flaky::render
