#include "app/history_output.hpp"

#include <fmt/format.h>

#include <ostream>
#include <utility>

#include "app/collect_options.hpp"
#include "app/common_options.hpp"
#include "app/option_keys.hpp"
#include "app/read_history.hpp"
#include "collect/history_file.hpp"
#include "render/json.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::app {
namespace {

std::string span_of(const History& history) {
  if (history.runs.empty() || history.runs.back().info.started_at == Timestamp{}) return "";
  const std::string first = format_date(history.runs.front().info.started_at);
  const std::string last = format_date(history.runs.back().info.started_at);
  return first == last ? ", on " + first : fmt::format(", from {} to {}", first, last);
}

}  // namespace

OptionList output_option() {
  return {{.name = opt::kOutput,
           .value = "FILE",
           .help = "The history file to write. Runs that it holds already are kept.",
           .letter = 'o'}};
}

HistoryOutput::HistoryOutput(const Options& options, const Context& context)
    : context_{context},
      path_{options[opt::kOutput]},
      limits_{read_limits(options)},
      keep_{read_keep(options)},
      as_json_{options[opt::kFormat] == Format::json} {
  if (path_.empty()) throw UsageError{"Name the history file to write, with -o FILE."};
  std::error_code unknown;
  if (std::filesystem::is_directory(path_, unknown)) {
    throw UsageError{fmt::format("{} is a folder. Give -o the name of a file.", path_.string())};
  }
}

history::Stored HistoryOutput::existing() const {
  return collect::read_history_file(path_, limits_);
}

void HistoryOutput::add(history::Stored stored, const std::vector<Warning>& warnings,
                        json::object extra) const {
  log_warnings(warnings);
  const auto [history, bytes, dropped] =
      collect::add_to_history_file(path_, std::move(stored), limits_, keep_, context_.now);

  if (dropped > 0) {
    log::warn(
        fmt::format("Left out {} more than {} days older than the newest; --keep-days keeps more.",
                    count_of(dropped, "run"), keep_.count()));
  }

  if (!as_json_) {
    context_.out << fmt::format("Wrote {}: {} of {}{} ({}).\n", clean_line(path_.string()),
                                count_of(history.runs.size(), "run"),
                                count_of(history.tests.size(), "test"), span_of(history),
                                count_of(bytes, "byte"));
    return;
  }
  json::object result{{"schema", 1},
                      {"file", clean_line(path_.string())},
                      {"runs", history.runs.size()},
                      {"tests", history.tests.size()},
                      {"bytes", bytes},
                      {"pruned", dropped}};
  result.insert(extra.begin(), extra.end());
  result["warnings"] = render::warnings_json(warnings);
  context_.out << pretty_json(result);
}

}  // namespace flaky::app
