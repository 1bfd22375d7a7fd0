#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/risk.hpp"
#include "llm/session.hpp"
#include "mining/ranker.hpp"

namespace flaky::evaluation {

/// How the classifiers under evaluation are set.
struct TaskSettings {
  const diagnose::Rulebook& rules;
  diagnose::RatingSettings rating;
  /// The score at which a report counts as flaky.
  double report_threshold = mining::kDefaultThreshold;
  mining::Embedder embed;
  /// A data set of other reports to learn from.
  std::optional<std::string> seeds_file;
  /// Yet another, to choose the threshold on and then learn from.
  std::optional<std::string> tuning_file;
};

/// Something that `evaluate` can score. To add one, list it in `all_tasks`.
struct Task {
  /// Its value for `--task`.
  std::string name;
  /// Whether a data set is meant for this task, where `--task` is not given.
  std::function<bool(const std::vector<json::value>& records)> suits;
  /// A record's right answer: a cause, `kFlakyLabel` or `kNotFlakyLabel`. None leaves the record
  /// out. Throws an `Error` for a bad record; the caller adds its place.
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

}  // namespace flaky::evaluation
