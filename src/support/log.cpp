#include "support/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/ostream_sink.h>

#include <spdlog/sinks/stdout_sinks.h>
#include <atomic>
#include <iostream>
#include <mutex>
#include <vector>

#include "support/secrets.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace flaky::log {
namespace {

std::atomic<bool> workflow_commands = false;
std::atomic<bool> has_progress = false;

void write_line(const std::string& line) {
  static spdlog::logger logger = [] {
    spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
    // On Windows, only `std::cerr` writes UTF-8 to a console correctly.
    if (!kSystem.is_posix) sink = std::make_shared<spdlog::sinks::ostream_sink_mt>(std::cerr);
    spdlog::logger made{"", sink};
    made.set_formatter(
        std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::local, "\n"));
    return made;
  }();
  if (has_progress.exchange(false)) std::cerr << "\x1b[K";
  logger.log(spdlog::level::info, spdlog::string_view_t{line});
}

/// The Actions runner shows ten annotations per level. Leave half for test failures.
constexpr int kMostCommandsPerLevel = 5;
std::mutex commands_mutex;
CommandCounts commands;

bool take_command(std::string_view level) {
  const std::lock_guard lock{commands_mutex};
  int& written = commands[level];
  if (written == kMostCommandsPerLevel) return false;
  ++written;
  return true;
}

void write_marked(std::string_view command, std::string_view prefix, std::string_view message) {
  write_line(workflow_commands && take_command(command)
                 ? "::" + std::string{command} + "::" + command_data(message)
                 : std::string{prefix} + inert(message));
}

}  // namespace

void use_workflow_commands() { workflow_commands = true; }

CommandCounts commands_written() {
  const std::lock_guard lock{commands_mutex};
  return commands;
}

void show_progress(std::string_view line) {
  std::cerr << line;
  has_progress = true;
}

void start_group(std::string_view title) { write_line("::group::" + command_data(title)); }
void end_group() { write_line("::endgroup::"); }

void info(std::string_view message) { write_line(inert(message)); }
void notice(std::string_view message) { write_marked("notice", "", message); }
void warn(std::string_view message) { write_marked("warning", "warning: ", message); }
void error(std::string_view message) { write_marked("error", "", message); }

void error_at(std::string_view path, unsigned line, std::string_view message) {
  const std::string file{path};
  const std::string number = std::to_string(line);
  write_line(workflow_commands && take_command("error")
                 ? "::error file=" + file + ",line=" + number + "::" + command_data(message)
                 : file + ":" + number + ": " + inert(message));
}

std::string inert(std::string_view text) {
  const std::string clean = replace_all(known_secrets().mask_text(clean_text(text)), "##[", "## [");
  std::vector<std::string> lines;
  for (const std::string_view line : split(clean, '\n')) {
    // The runner skips any Unicode blank before "::", so a line is safe only if visible ASCII comes
    // first.
    const auto colons = line.find("::");
    bool shielded = colons == std::string_view::npos;
    for (const char c : line.substr(0, colons)) shielded = shielded || (c > ' ' && c <= '~');
    lines.emplace_back(line);
    if (!shielded) lines.back().insert(colons + 1, " ");
  }
  return join(lines, "\n");
}

std::string command_data(std::string_view message) {
  return replace_all(replace_all(inert(message), "%", "%25"), "\n", "%0A");
}

}  // namespace flaky::log
