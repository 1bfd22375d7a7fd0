#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/model_options.hpp"

namespace flaky::app {

/// Something that `evaluate` can score. To add one, list it in commands/evaluate.cpp.
struct EvaluationTask {
  /// Its value for `--task`.
  std::string name;
  /// Options of its own.
  OptionList options;
  /// Whether a data set is meant for this task, where `--task` is not given.
  std::function<bool(const std::vector<json::value>& records)> suits;
  /// A record's right answer: a cause, `kFlakyLabel` or `kNotFlakyLabel`. None leaves the record
  /// out. Throws an `Error` for a bad record; the caller adds its place.
  std::function<std::optional<std::string>(const json::value& record)> label;
  /// One answer for each record, `unknown` where there is none. `model` is null offline.
  std::function<std::vector<std::string>(const std::vector<json::value>& records,
                                         const Options& options, const Context& context,
                                         ModelSession* model)>
      answer;
};

/// From a record's `flaky` (true, false, 1 or 0) or else its `label`.
std::optional<std::string> flaky_label(const json::value& record);
/// From a record's `cause`, `category` or `label`; none for a test that is not flaky.
std::optional<std::string> cause_label(const json::value& record);

}  // namespace flaky::app
