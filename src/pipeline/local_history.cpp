#include "pipeline/local_history.hpp"

#include <fmt/format.h>

#include <functional>
#include <tuple>

#include "collect/history_file.hpp"
#include "history/experiment_notes.hpp"
#include "history/merge.hpp"
#include "history/stored.hpp"
#include "render/phrases.hpp"
#include "reports/discovery.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"

namespace flaky::pipeline {
namespace {

void set_aside_if_damaged(const fs::path& file, const Limits& limits, Timestamp now) {
  try {
    std::ignore = history::decode(read_file(file), file.string(), limits);
  } catch (const history::DamagedHistory& damage) {
    const fs::path aside =
        fmt::format("{}.damaged-{}", file.string(), now.time_since_epoch().count());
    fs::rename(file, aside);
    log::warn(fmt::format("{} It is kept as {}, and a new history starts.", damage.what(),
                          aside.string()));
  } catch (const Error&) {  // Too new or too large, not damaged. The later read reports it.
  }
}

}  // namespace

void ResultsFolder::make() const {
  std::error_code error;
  if (fs::create_directories(path_, error)) write_file(path_ / ".gitignore", "*\n");
  if (error) {
    throw Error{fmt::format(
        "Cannot make the folder {} for the results: {}. Name another with --output-dir.",
        path_.string(), error.message())};
  }
  for (const fs::path& file : reports::expand_globs(path_, {"*.fdh"}))
    set_aside_if_damaged(file, limits_, now_);
}

Experiments ResultsFolder::experiments() const {
  if (!is_folder(path_)) return {};
  const reports::Reading reading = reports::read_inputs(
      reports::expand_globs(path_, {"experiments.fdh", "hunt*.fdh"}), limits_, nullptr);
  log_warnings(reading.warnings);
  return history::read_experiments(reading.history, true);
}

void ResultsFolder::add(std::string_view file, History runs) const {
  constexpr Days kKept{90};
  std::erase_if(runs.runs, std::mem_fn(&Run::is_empty));
  if (!runs.runs.empty())
    collect::add_to_history_file(path_ / file, {std::move(runs)}, limits_, kKept, now_);
}

HistoryStore::Past LocalHistory::load(judge::CurrentRun& current) {
  reports::Reading past = reading_.get();
  const bool unread =
      past.unreadable_histories > 0 || (past.history.runs.empty() && past.unreadable > 0);
  current.observed.history_unread = unread;
  if (results_ && !unread) kept_ = past.history;
  return {.runs = std::move(past.history),
          .read = !unread,
          .partial = past.unreadable > 0,
          .messages = {std::move(past.warnings)}};
}

Messages LocalHistory::store(Additions additions) {
  if (!kept_ || !additions.proved) return {};
  for (Run& run : additions.proved->runs) run.named.merge(additions.gate);
  results_->add_run(history::merge({std::move(*kept_), std::move(*additions.proved)}));
  return {};
}

std::shared_ptr<const reports::Checkout> open_checkout(const fs::path& folder) {
  const auto tree =
      std::make_shared<source::LocalTree>(source::LocalTree{folder}.repository_root());
  return std::make_shared<const reports::Checkout>(tree->repository_root(),
                                                   [tree] { return tree->paths(); });
}

void log_warnings(const std::vector<Warning>& warnings, std::size_t most) {
  std::size_t shown = 0;
  for (const Warning& warning : warnings) {
    const std::string text = render::describe(warning);
    ++shown <= most ? log::warn(text) : log::info("warning: " + text);
  }
}

}  // namespace flaky::pipeline
