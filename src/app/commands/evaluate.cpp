#include "app/commands/evaluate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "app/common_options.hpp"
#include "app/evaluation/dataset.hpp"
#include "app/evaluation/mining_task.hpp"
#include "app/evaluation/test_tasks.hpp"
#include "render/evaluation.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace flaky::app::evaluation {
namespace {

/// Without `--task`, the first that suits the data set is scored.
std::vector<EvaluationTask> all_tasks() { return {mining_task(), flakiness_task(), cause_task()}; }

EvaluationTask choose_task(const Options& options, const Dataset& dataset) {
  for (EvaluationTask& task : all_tasks()) {
    if (options.text("task") == "auto" ? task.suits(dataset.records)
                                       : task.name == options.text("task")) {
      return std::move(task);
    }
  }
  throw Error{fmt::format(
      "{}: no record has \"code\" or \"message\" with a label; docs/models.md gives the fields.",
      dataset.file)};
}

std::string answer_lines(const Dataset& dataset, const std::vector<std::string>& truth,
                         const std::vector<std::vector<std::string>>& repeats) {
  std::string lines;
  for (std::size_t index = 0; index < truth.size(); ++index) {
    json::array answers;
    for (const auto& repeat : repeats) answers.emplace_back(repeat[index]);
    lines += json::serialize(json::object{
        {"line", dataset.lines[index]}, {"label", truth[index]}, {"answers", std::move(answers)}});
    lines += '\n';
  }
  return lines;
}

ExitCode run(const Options& options, const Context& context) {
  const int repeat_count = options.integer("repeats", 1, 100);
  // Remembered answers would make the repeats agree.
  const auto model = ModelSession::open(options, context, repeat_count == 1);
  Dataset dataset = read_dataset(options.operands[0]);
  const EvaluationTask task = choose_task(options, dataset);
  const std::vector<std::string> truth = keep_labelled(dataset, task);

  std::vector<std::vector<std::string>> repeats(static_cast<std::size_t>(repeat_count));
  for (auto& answers : repeats)
    answers = task.answer(dataset.records, options, context, model.get());
  if (model) {
    model->finish();
    if (model->only_showing()) return ExitCode::ok;
    if (const auto& reason = model->endpoint().closed_because(); !reason.empty()) {
      throw Error{fmt::format("No score, since not every record was asked about: {}", reason)};
    }
  }
  if (options.given("answers")) {
    write_file(options.text("answers"), answer_lines(dataset, truth, repeats));
  }
  const render::EvaluationReport report{.task = task.name,
                                        .classifier = model ? options.text("llm-model") : "offline",
                                        .result = diagnose::evaluate(truth, repeats)};
  context.out << (options.text("format") == "json" ? render::evaluation_json(report)
                                                   : render::evaluation_text(report));
  return ExitCode::ok;
}

}  // namespace
}  // namespace flaky::app::evaluation

namespace flaky::app {

Command evaluate_command() {
  Option task{"task", "TASK", "auto", "What to score; auto goes by the records' fields.", {"auto"}};
  OptionList task_options;
  for (const EvaluationTask& known : evaluation::all_tasks()) {
    task.choices.push_back(known.name);
    task_options = concat({task_options, known.options});
  }
  return {.name = "evaluate",
          .operands = "DATASET",
          .summary = "score a classifier against a labelled JSON Lines file",
          .min_operands = 1,
          .max_operands = 1,
          .options = concat({{task,
                              {"repeats", "N", "1", "Answer N times, and say how much differs."},
                              {"answers", "FILE", "", "Write each record's answers there."}},
                             format_option(),
                             task_options,
                             model_command_options()}),
          .run = evaluation::run};
}

}  // namespace flaky::app
