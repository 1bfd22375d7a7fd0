#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/findings.hpp"
#include "llm/chat.hpp"
#include "mining/ranker.hpp"
#include "model/classifiers.hpp"

namespace flaky::evaluation {

/// Each of `repeats` has one answer for each of `truth`; neither list is empty.
Evaluation score_answers(std::span<const std::string> truth,
                         std::span<const std::vector<std::string>> repeats);

/// Settings for the classifiers under evaluation.
struct TaskSettings {
  const diagnose::Rulebook& rules;
  diagnose::RatingSettings rating;
  /// The score at which a report counts as flaky.
  double report_threshold = mining::kDefaultThreshold;
  mining::Embedder embed;
  /// A data set of other reports to learn from.
  std::optional<std::string> seeds_file;
  /// Another data set, used to choose the threshold and then to learn from.
  std::optional<std::string> tuning_file;
};

/// Something that `evaluate` can score. To add one, list it in `all_tasks`.
struct Task {
  /// Its value for `--task`.
  std::string name;
  /// Whether a data set is meant for this task, where `--task` is not given.
  std::function<bool(const std::vector<json::value>& records)> suits;
  /// A record's correct answer: a cause, `kFlakyLabel` or `kNotFlakyLabel`, or nullopt to leave the
  /// record out. Throws an `Error` for a bad record; the caller adds its file and line.
  std::function<std::optional<std::string>(const json::value& record)> label;
  /// One answer for each record, `unknown` where there is none. `model` is null offline.
  std::function<std::vector<std::string>(const std::vector<json::value>& records,
                                         const TaskSettings& settings, llm::Session* model)>
      answer;
};

/// From a record's `flaky` (true, false, 1 or 0) or else its `label`.
std::optional<std::string> flaky_label(const json::value& record);
/// From a record's `cause`, `category` or `label`; none for a test that is not flaky.
std::optional<std::string> cause_label(const json::value& record);

struct Dataset {
  std::string file;
  std::vector<json::value> records;
  std::vector<std::size_t> lines;
};

Dataset read_dataset(const std::string& file);

/// Drops the records that have no label for the task, and returns the others' labels.
std::vector<std::string> keep_labelled(Dataset& dataset, const Task& task);

/// JSON Lines: each record's line number, its label and its answer in each repeat.
std::string answer_lines(const Dataset& dataset, const std::vector<std::string>& truth,
                         const std::vector<std::vector<std::string>>& repeats);

std::vector<Task> all_tasks();

/// The task of that name or, for `auto`, the first that suits the data set. Throws an `Error` where
/// none does.
Task choose_task(std::string_view name, const Dataset& dataset);

/// Whether an issue or pull request is about flakiness.
Task mining_task();

/// What `classify` answers: whether a test's code is flaky.
Task flakiness_task();
/// What `diagnose` answers: the cause, from a test's code, its failure or both.
Task cause_task();

}  // namespace flaky::evaluation
