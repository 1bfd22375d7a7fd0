#include <fmt/format.h>

#include "app/commands.hpp"
#include "diagnose/rules.hpp"
#include "evaluation/tasks.hpp"
#include "llm/chat.hpp"
#include "render/classifiers.hpp"
#include "settings/judging_options.hpp"
#include "settings/model_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace flaky::app {
namespace {

evaluation::TaskSettings read_task_settings(const Options& options, const Context& context,
                                            const diagnose::Rulebook& rules,
                                            const llm::Session* model) {
  evaluation::TaskSettings settings{.rules = rules,
                                    .rating = read_rating_settings(options, model),
                                    .report_threshold = options[opt::kThreshold],
                                    .embed = make_embedder(options, context)};
  if (options.given(opt::kSeeds)) settings.seeds_file = options[opt::kSeeds];
  if (options.given(opt::kTune)) settings.tuning_file = options[opt::kTune];
  return settings;
}

ExitCode run_evaluate(const Options& options, const Context& context) {
  const int repeat_count = options[opt::kAnswerRepeats];
  // Remembered answers would make the repeats agree.
  const auto model = open_model(options, context, repeat_count == 1);
  evaluation::Dataset dataset = evaluation::read_dataset(options.operands[0]);
  const evaluation::Task task = evaluation::choose_task(options[opt::kTask], dataset);
  const std::vector<std::string> truth = evaluation::keep_labelled(dataset, task);
  const auto rules = read_cause_rules(options);
  const auto settings = read_task_settings(options, context, *rules, model.get());

  std::vector<std::vector<std::string>> repeats(static_cast<std::size_t>(repeat_count));
  for (auto& answers : repeats) answers = task.answer(dataset.records, settings, model.get());
  if (model) {
    model->finish();
    if (model->only_showing()) return ExitCode::ok;
    if (const auto& reason = model->endpoint().closed_because(); !reason.empty()) {
      throw Error{fmt::format("No score, since not every record was asked about: {}", reason)};
    }
  }
  if (options.given(opt::kAnswers)) {
    write_file(options[opt::kAnswers], evaluation::answer_lines(dataset, truth, repeats));
  }
  const EvaluationReport report{.task = task.name,
                                .classifier = model ? options[opt::kLlmModel] : "offline",
                                .result = evaluation::score_answers(truth, repeats)};
  context.out << (options[opt::kFormat] == Format::json ? render::evaluation_json(report)
                                                        : render::evaluation_text(report));
  return ExitCode::ok;
}

}  // namespace

Command evaluate_command() {
  Option task{
      opt::kTask, "TASK", "auto", "What to score; auto goes by the records' fields.", {"auto"}};
  for (const evaluation::Task& known : evaluation::all_tasks()) task.choices.push_back(known.name);
  const OptionList for_mining{
      {opt::kSeeds, "FILE", "", "For mining: other labelled reports to learn from."},
      {opt::kTune, "FILE", "",
       "For mining: labelled reports to choose the threshold on, and then to learn from."}};
  return {.name = "evaluate",
          .operands = "DATASET",
          .summary = "score a classifier against a labelled JSON Lines file",
          .min_operands = 1,
          .max_operands = 1,
          .options =
              concat({{task,
                       {opt::kAnswerRepeats, "N", "1", "Answer N times, and say how much differs."},
                       {opt::kAnswers, "FILE", "", "Write each record's answers there."}},
                      format_option(),
                      for_mining,
                      ranking_options(),
                      rating_options(),
                      cause_rule_options(),
                      model_command_options()}),
          .run = run_evaluate};
}

}  // namespace flaky::app
