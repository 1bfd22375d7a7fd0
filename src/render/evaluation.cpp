#include "render/evaluation.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

/// Adding zero turns -0 into 0.
double rounded_score(double score) { return std::round(score * 10'000) / 10'000 + 0.0; }

std::string scores_row(std::string_view name, const ClassifierScores& scores) {
  return fmt::format("{:<28} {:>9.3f} {:>7.3f} {:>7.3f} {:>7.3f} {:>9.3f}\n",
                     flaky::truncate(clean_line(name), 28), scores.precision, scores.recall,
                     scores.f1, rounded_score(scores.mcc), scores.accuracy);
}

void add_scores(json::object& object, const ClassifierScores& scores) {
  object["precision"] = rounded_score(scores.precision);
  object["recall"] = rounded_score(scores.recall);
  object["f1"] = rounded_score(scores.f1);
  object["mcc"] = rounded_score(scores.mcc);
  object["accuracy"] = rounded_score(scores.accuracy);
}

}  // namespace

std::string evaluation_text(const EvaluationReport& report) {
  const Evaluation& result = report.result;
  std::string out = fmt::format("Task '{}' on {}\n\n{:<28} {:>9} {:>7} {:>7} {:>7} {:>9}\n",
                                report.task, count_of(result.examples, "record"), "", "precision",
                                "recall", "F1", "MCC", "accuracy");
  out += scores_row(report.classifier, result.scores);
  for (const auto& baseline : result.baselines) out += scores_row(baseline.name, baseline.scores);
  out += fmt::format("\n{:<28} {:>9} {:>9} {:>7}\n", "label", "records", "answered", "right");
  for (const auto& label : result.labels) {
    out += fmt::format("{:<28} {:>9} {:>9} {:>7}\n", label.label, label.count, label.answered,
                       label.right);
  }
  out += fmt::format("\n{:.1f}% right, {:.1f}% wrong, {:.1f}% unknown.\n",
                     100 * result.scores.accuracy, 100 * result.wrong, 100 * result.unknown);
  if (result.repeats > 1) {
    out += fmt::format("Normalised Hamming distance between {} repeats: {:.3f}\n", result.repeats,
                       result.hamming);
  }
  return out;
}

std::string evaluation_json(const EvaluationReport& report) {
  const Evaluation& result = report.result;
  json::object out{{"schema", 1},
                   {"task", report.task},
                   {"classifier", clean_line(report.classifier)},
                   {"examples", result.examples}};
  add_scores(out, result.scores);
  out["wrong"] = rounded_score(result.wrong);
  out["unknown"] = rounded_score(result.unknown);
  out["repeats"] = result.repeats;
  out["hamming"] = result.repeats > 1 ? json::value(rounded_score(result.hamming)) : json::value{};
  json::object baselines;
  for (const auto& baseline : result.baselines) {
    add_scores(baselines[baseline.name].emplace_object(), baseline.scores);
  }
  out["baselines"] = std::move(baselines);
  json::object labels;
  for (const auto& label : result.labels) {
    labels[label.label] = {
        {"examples", label.count}, {"answered", label.answered}, {"right", label.right}};
  }
  out["labels"] = std::move(labels);
  return pretty_json(out);
}

}  // namespace flaky::render
