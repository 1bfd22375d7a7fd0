
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "evaluation/tasks.hpp"
#include "mining/issue_tracker.hpp"
#include "mining/review.hpp"
#include "support/log.hpp"
#include "support/ranges.hpp"

namespace flaky::evaluation {
namespace {

using mining::Rating;
using mining::Report;

constexpr int kThresholdSteps = 20;

Report report_in(const json::value& record) {
  Report report = mining::report_from_json(record);
  if (report.title.empty() && report.body.empty()) {
    const std::string message = json_text(record, "commit_message");
    report.title = message.substr(0, message.find('\n'));
    report.body = message.substr(report.title.size());
  }
  return report;
}

std::optional<std::string> label_of(const json::value& record) {
  const Report report = report_in(record);
  return report.title.empty() && report.body.empty() ? std::nullopt : flaky_label(record);
}

std::string answer_for(bool flaky) { return std::string{flaky ? kFlakyLabel : kNotFlakyLabel}; }

std::vector<std::string> answers_at(double threshold, std::span<const Rating> ratings) {
  return transformed(ratings,
                     [&](const Rating& one) { return answer_for(one.score >= threshold); });
}

/// Rates batches of records in turn, each with the labels of the earlier batches known.
class Rounds {
 public:
  explicit Rounds(mining::Embedder embed) : embed_{std::move(embed)} {}

  void add(const std::vector<json::value>& records) {
    first_new_ = reports_.size();
    for (const json::value& record : records) {
      reports_.push_back(report_in(record));
      reports_.back().number = static_cast<std::int64_t>(reports_.size());
    }
  }

  [[nodiscard]] std::vector<Rating> rate_new() const {
    const auto ratings = mining::rate_reports(reports_, known_, embed_);
    return {ratings.begin() + static_cast<std::ptrdiff_t>(first_new_), ratings.end()};
  }

  void learn(const std::vector<std::string>& truth) {
    auto number = static_cast<std::int64_t>(first_new_);
    for (const std::string& label : truth) known_[++number] = label == kFlakyLabel;
  }

 private:
  mining::Embedder embed_;
  std::vector<Report> reports_;
  mining::Answers known_;
  std::size_t first_new_ = 0;
};

/// The threshold with the highest MCC. On a tie, the nearest to `usual`.
double best_threshold(std::span<const Rating> ratings, const std::vector<std::string>& truth,
                      double usual) {
  const auto merit = [&](double threshold) {
    const std::array repeats{answers_at(threshold, ratings)};
    return std::pair{score_answers(truth, repeats).scores.mcc, -std::abs(threshold - usual)};
  };
  double best = usual;
  for (int step = 1; step < kThresholdSteps; ++step) {
    const double threshold = 1.0 * step / kThresholdSteps;
    if (merit(threshold) > merit(best)) best = threshold;
  }
  return best;
}

std::vector<std::string> answer_by_ranking(const std::vector<json::value>& records,
                                           const TaskSettings& settings) {
  Rounds rounds{settings.embed};
  const auto add_dataset = [&](const std::string& file) {
    Dataset dataset = read_dataset(file);
    std::vector<std::string> truth = keep_labelled(dataset, mining_task());
    rounds.add(dataset.records);
    return truth;
  };
  if (settings.seeds_file) rounds.learn(add_dataset(*settings.seeds_file));
  double threshold = settings.report_threshold;
  if (const auto& file = settings.tuning_file) {
    const std::vector<std::string> truth = add_dataset(*file);
    threshold = best_threshold(rounds.rate_new(), truth, threshold);
    log::info(fmt::format("The best threshold for {} is {:.2f}.", *file, threshold));
    rounds.learn(truth);
  }
  rounds.add(records);
  return answers_at(threshold, rounds.rate_new());
}

std::vector<std::string> answer_by_model(const std::vector<json::value>& records,
                                         llm::Session& model) {
  std::vector<std::string> answers;
  for (const json::value& record : records) {
    const Report report = report_in(record);
    const auto opinion = mining::ask_about_report(
        model.chat(), report, {.comments = report.comments}, model.context_bytes());
    answers.push_back(opinion ? answer_for(opinion->flaky) : std::string{kUnknownCause});
  }
  return answers;
}

bool are_reports(const std::vector<json::value>& records) {
  return std::ranges::any_of(records, [](const json::value& record) {
    return json_at(record, "code").is_null() &&
           (json_at(record, "title").is_string() || json_at(record, "commit_message").is_string());
  });
}

}  // namespace

Task mining_task() {
  return {.name = "mining",
          .suits = are_reports,
          .label = label_of,
          .answer = [](const auto& records, const TaskSettings& settings, llm::Session* model) {
            return model != nullptr ? answer_by_model(records, *model)
                                    : answer_by_ranking(records, settings);
          }};
}

}  // namespace flaky::evaluation
