#include "app/files.hpp"

#include <fmt/format.h>

#include <array>

#include "collect/history_file.hpp"
#include "net/url.hpp"
#include "render/json.hpp"
#include "settings/github_options.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/running_options.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"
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

std::vector<reports::Reading> read_repositories(std::span<const std::string> inputs,
                                                const Options& options,
                                                reports::RepositoryDetection detection,
                                                bool may_be_empty) {
  const auto checkout =
      options.has(opt::kRepoRoot) ? pipeline::open_checkout(options[opt::kRepoRoot]) : nullptr;
  std::vector<reports::Reading> readings = reports::read_repositories(
      {inputs.begin(), inputs.end()}, read_limits(options), checkout.get(), detection);
  if (readings.size() == 1 && readings.front().history.runs.empty() && !may_be_empty) {
    pipeline::log_warnings(readings.front().warnings);
    throw Error{"No test runs parsed."};
  }
  return readings;
}

reports::Reading read_history(std::span<const std::string> inputs, const Options& options,
                              bool may_be_empty) {
  auto readings =
      read_repositories(inputs, options, reports::RepositoryDetection::by_names, may_be_empty);
  if (readings.size() == 1) return std::move(readings.front());
  throw Error{fmt::format(
      "The inputs are of several repositories, such as {} and {}. Give those of one, "
      "since only a report or a digest covers several. If it was renamed, join them with "
      "'merge --one-repository'.",
      readings.end()[-2].repository, readings.back().repository)};
}

reports::Reading read_history_and_experiments(std::span<const std::string> inputs,
                                              const Options& options, const Context& context,
                                              pipeline::Project& project) {
  const std::array results{std::string{pipeline::kResultsFolder}};
  if (inputs.empty() && !is_folder(results[0]))
    throw UsageError{fmt::format(
        "Name a history or some reports. With none, {0} is read, and there is no {0} here.",
        results[0])};
  project.own_experiments =
      pipeline::ResultsFolder{results[0], read_limits(options), context.now}.experiments();
  reports::Reading past = read_history(inputs.empty() ? results : inputs, options,
                                       !project.own_experiments.reproductions.empty());
  // `run` has already said what went wrong in the run whose report it wrote.
  std::erase_if(past.warnings,
                [&](const Warning& one) { return one.file == results[0] + "/run/junit.xml"; });
  return past;
}

pipeline::ResultsFolder open_results(const Options& options, const Context& context) {
  pipeline::ResultsFolder folder{options[opt::kOutputDir], read_limits(options), context.now};
  folder.make();
  for (const std::string& input : options[opt::kHistory]) {
    if (!fs::exists(input) && !options.from_file(opt::kHistory))
      throw Error{"Input not found: " + input};
  }
  return folder;
}

reports::Reading read_earlier_runs(const Options& options) {
  std::vector<std::string> found;
  std::vector<std::string> missing;
  for (const std::string& input : options[opt::kHistory])
    (fs::exists(input) ? found : missing).push_back(input);
  reports::Reading past = found.empty() ? reports::Reading{} : read_history(found, options, true);
  for (const std::string& input : missing) {
    past.warnings.push_back({input, "not found, though the settings name it as history."});
    ++past.unreadable_histories;
  }
  return past;
}

execute::SessionSettings read_test_command(const Options& options, const Context& context) {
  execute::SessionSettings settings = read_session_settings(options, context, options.command, ".");
  settings.checkout = pipeline::open_checkout(options[opt::kRepoRoot]);
  if (!source::Git{".", {}}.has_folder()) settings.root = options[opt::kRepoRoot];
  return settings;
}

OptionList output_option() {
  return {{.name = opt::kOutput,
           .value = "FILE",
           .help = "The history file to write or, for several repositories, a folder for one each. "
                   "Runs that are there already are kept.",
           .letter = 'o'}};
}

HistoryOutput::HistoryOutput(const Options& options, const Context& context, bool several)
    : context_{context},
      path_{options[opt::kOutput]},
      limits_{read_limits(options)},
      keep_{read_keep(options)},
      as_json_{options[opt::kFormat] == Format::json} {
  if (path_.empty()) throw UsageError{"Name the history file to write, with -o FILE."};
  if (several && is_there(path_) && !is_folder(path_)) {
    throw UsageError{fmt::format(
        "{} is a file, and a history file holds one repository. Give -o a folder for several.",
        path_.string())};
  }
  if (!several && is_folder(path_)) {
    throw UsageError{fmt::format("{} is a folder. Give -o the name of a file.", path_.string())};
  }
}

HistoryOutput HistoryOutput::of(const std::string& repository) const {
  HistoryOutput one = *this;
  one.path_ /=
      (repository.empty() ? "unnamed" : replace_all(net::url_encode_path(repository), "/", "+")) +
      ".fdh";
  return one;
}

fs::file_time_type HistoryOutput::last_written() const {
  std::error_code absent;
  return fs::last_write_time(path_, absent);
}

history::Stored HistoryOutput::existing() const {
  return collect::read_history_file(path_, limits_);
}

void HistoryOutput::add(history::Stored stored, const std::vector<Warning>& warnings,
                        json::object extra) const {
  pipeline::log_warnings(warnings);
  json::object result = write(std::move(stored));
  result.insert(extra.begin(), extra.end());
  finish(result, warnings);
}

void HistoryOutput::finish(const json::object& result, const std::vector<Warning>& warnings) const {
  json::object whole{{"schema", 1}};
  whole.insert(result.begin(), result.end());
  whole["warnings"] = render::warnings_json(warnings);
  if (as_json_) context_.out << pretty_json(whole);
}

json::object HistoryOutput::write(history::Stored stored) const {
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
  }
  return {{"file", clean_line(path_.string())},
          {"runs", history.runs.size()},
          {"tests", history.tests.size()},
          {"bytes", bytes},
          {"pruned", dropped}};
}

}  // namespace flaky::app
