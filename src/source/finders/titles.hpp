#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/finders/finder.hpp"

// Tests that are named by titles in nested groups, as in JavaScript and RSpec.
namespace flaky::source {

/// Stands in a pattern for text computed at run time. No test's id holds it.
inline constexpr char kWildcard = '\x01';

/// The text of a string literal's contents, with `kWildcard` for each interpolation.
std::string literal_title(Node literal);
/// With a wildcard for each placeholder that a table of parameters fills in, such as `%s`.
std::string with_parameters_wild(std::string title);
/// With `*` for each wildcard.
std::string shown(std::string_view pattern);
/// The form in which titles are compared: reporters differ in spacing and in separators.
std::string title_key(std::string_view title);
/// Without a last part in brackets, by which namesakes in one report are told apart.
std::string_view unqualified(std::string_view name);
/// Both are keys.
bool fits(std::string_view pattern, std::string_view title);
/// Fills `by_key` from the entries' patterns, and turns patterns and openings into keys.
void index_titles(SourceFile& file);

/// The definition in `paths` that has one of these full titles; empty if there is none. A literal
/// title is preferred to a pattern, and both to a title that had to lose its qualifier.
std::optional<Match> find_titled(Project& project, const Test& test, const Paths& paths,
                                 const std::vector<std::string>& titles);
/// Whether no helper call in the file could have made a test with one of these full titles.
bool cannot_generate(const SourceFile& file, const std::vector<std::string>& titles);

}  // namespace flaky::source
