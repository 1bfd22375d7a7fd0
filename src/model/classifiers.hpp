#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

/// What `mine` and `evaluate` find.
namespace flaky {

/// Who decided whether a report is about flakiness.
enum class ReportBasis : std::uint8_t { score, label, feedback, model };

/// An issue or pull request, as `mine` classified it. The text is not sanitised.
struct MinedReport {
  std::int64_t number = 0;
  std::string title;
  std::string url;
  bool pull_request = false;
  float score = 0;
  bool flaky = false;
  ReportBasis basis = ReportBasis::score;
  /// The signs of flakiness, in words, strongest first.
  std::vector<std::string> signs;
  /// The pull request that fixed it; 0 if unknown.
  std::int64_t fixed_by = 0;
  std::string cause;
  std::vector<std::string> tests;
};

// How well a classifier did on a labelled data set.

/// For a yes-or-no task, precision, recall and F1 are those of `kFlakyLabel`; otherwise they are
/// means over the labels, weighted by their counts. A ratio with a zero denominator is 0.
struct ClassifierScores {
  double accuracy = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  /// Matthews' correlation coefficient, in Gorodkin's form for more than two labels.
  double mcc = 0;
};

struct LabelCounts {
  std::string label;
  /// How many examples have the label, how many answers gave it, and how many did so correctly.
  std::size_t count = 0;
  std::size_t answered = 0;
  std::size_t right = 0;
};

struct BaselineScores {
  std::string name;
  ClassifierScores scores;
};

struct Evaluation {
  std::size_t examples = 0;
  /// `scores`, `labels`, `unknown` and `wrong` cover only the first repeat.
  ClassifierScores scores;
  std::vector<LabelCounts> labels;
  /// Shares of the examples: answered `unknown`, and answered with another wrong label.
  double unknown = 0;
  double wrong = 0;
  /// Always flaky (or always the commonest label), and the expected scores of a uniform guess.
  std::vector<BaselineScores> baselines;
  std::size_t repeats = 1;
  /// The mean share of answers that differ between two repeats.
  double hamming = 0;
};

struct EvaluationReport {
  std::string task;
  /// `offline`, or a model's name.
  std::string classifier;
  Evaluation result;
};

}  // namespace flaky
