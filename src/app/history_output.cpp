#include "app/history_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <ostream>
#include <utility>

#include "app/collect/settings.hpp"
#include "app/collect/variants.hpp"
#include "app/common_options.hpp"
#include "history/prune.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::app {
namespace {

/// Makes writers take turns. The folder is locked, since the file itself gets replaced.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder)
      : handle_{::open(folder.c_str(), O_RDONLY | O_CLOEXEC)} {
    if (handle_ >= 0) ::flock(handle_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (handle_ >= 0) ::close(handle_);
  }

 private:
  int handle_;
};

std::string span_of(const History& history) {
  if (history.runs.empty() || history.runs.back().info.started_at == Timestamp{}) return "";
  const std::string first = format_date(history.runs.front().info.started_at);
  const std::string last = format_date(history.runs.back().info.started_at);
  return first == last ? ", on " + first : fmt::format(", from {} to {}", first, last);
}

}  // namespace

OptionList output_option() {
  return {{.name = "output",
           .value = "FILE",
           .help = "The history file to write. Runs that it holds already are kept.",
           .letter = 'o'}};
}

HistoryOutput::HistoryOutput(const Options& options, const Context& context)
    : context_{context},
      path_{options.text("output")},
      limits_{read_limits(options)},
      keep_{read_keep(options)},
      as_json_{options.text("format") == "json"} {
  if (path_.empty()) throw UsageError{"Name the history file to write, with -o FILE."};
  std::error_code unknown;
  if (std::filesystem::is_directory(path_, unknown)) {
    throw UsageError{fmt::format("{} is a folder. Give -o the name of a file.", path_.string())};
  }
}

history::Stored HistoryOutput::existing() const {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path_, absent)) return {};
  const std::string bytes = read_file(path_);
  if (bytes.empty()) return {};
  if (!history::is_stored_history(bytes)) {
    throw Error{fmt::format(
        "{} is not a history file, so it is left as it is. Give -o another name.", path_.string())};
  }
  try {
    return history::decode_with_ledger(bytes, path_.string(), limits_);
  } catch (const history::DamagedHistory& error) {
    throw Error{fmt::format("{} Restore it, or delete it to start anew.", error.what())};
  }
}

void HistoryOutput::add(history::Stored stored, const std::vector<Warning>& warnings,
                        json::object extra) const {
  json::array listed;
  for (const Warning& warning : warnings) {
    log::warn(warning.file.empty() ? warning.message : warning.file + ": " + warning.message);
    listed.push_back({{"file", warning.file}, {"message", warning.message}});
  }
  const auto folder = std::filesystem::absolute(path_).parent_path();
  std::error_code shown_by_writing;
  std::filesystem::create_directories(folder, shown_by_writing);
  const FolderLock lock{folder};
  history::Stored all = existing();
  all.unite(std::move(stored));
  collect::rename_variants(all.history, all.ledger);
  if (all.history.runs.empty()) throw Error{"No runs were found, so no history was written."};
  const std::size_t dropped = history::prune(all, keep_, context_.now);
  const std::string bytes = history::encode(all.history, all.ledger);
  write_file(path_, bytes);

  if (dropped > 0) {
    log::warn(
        fmt::format("Left out {} more than {} days older than the newest; --keep-days keeps more.",
                    count_of(dropped, "run"), keep_.count()));
  }
  const History& history = all.history;
  if (!as_json_) {
    context_.out << fmt::format("Wrote {}: {} of {}{} ({}).\n", clean_line(path_.string()),
                                count_of(history.runs.size(), "run"),
                                count_of(history.tests.size(), "test"), span_of(history),
                                count_of(bytes.size(), "byte"));
    return;
  }
  json::object result{{"schema", 1},
                      {"file", clean_line(path_.string())},
                      {"runs", history.runs.size()},
                      {"tests", history.tests.size()},
                      {"bytes", bytes.size()},
                      {"pruned", dropped}};
  result.insert(extra.begin(), extra.end());
  result["warnings"] = std::move(listed);
  context_.out << pretty_json(result);
}

}  // namespace flaky::app
