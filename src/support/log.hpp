#pragma once

#include <map>
#include <string>
#include <string_view>

/// Messages for people, on standard error. Thread-safe, and safe for untrusted text.
namespace flaky::log {

/// From now on, writes notices, warnings and errors as GitHub workflow commands.
void use_workflow_commands();

/// Workflow commands written, by level. Each becomes an annotation, and the Actions runner shows
/// ten per level and step.
using CommandCounts = std::map<std::string_view, int>;
CommandCounts commands_written();

/// Writes a progress line to the terminal, unescaped. The next message erases it.
void show_progress(std::string_view line);
/// A workflow's log collapses the lines between these two calls.
void start_group(std::string_view title);
void end_group();

void info(std::string_view message);
void notice(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);
/// In a workflow, also annotates that line of the file. `path` must need no escaping.
void error_at(std::string_view path, unsigned line, std::string_view message);

/// Sanitises text so that the Actions runner cannot read any part of it as a workflow command.
std::string inert(std::string_view text);
/// Escapes a message for the part of a workflow command after the second "::".
std::string command_data(std::string_view message);

}  // namespace flaky::log
