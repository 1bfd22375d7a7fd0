#include "mining/review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "mining/mentions.hpp"
#include "mining/second_opinion.hpp"
#include "support/log.hpp"
#include "support/progress.hpp"

namespace flaky::mining {
namespace {

/// First the undecided ones that score as flaky, then the confirmed ones, whose cause is still to
/// be found, then the near misses.
std::vector<Mined*> best_candidates(std::span<Mined> ranked, std::size_t count) {
  std::vector<Mined*> candidates;
  for (Mined& mined : ranked) {
    if (mined.flaky || mined.basis == ReportBasis::score) candidates.push_back(&mined);
  }
  std::ranges::stable_partition(candidates, [](const Mined* mined) {
    return mined->flaky && mined->basis == ReportBasis::score;
  });
  candidates.resize(std::min(candidates.size(), count));
  return candidates;
}

class BackgroundReader {
 public:
  BackgroundReader(IssueTracker* tracker, const ReviewSettings& settings)
      : tracker_{tracker}, settings_{settings} {}

  Background of(const Mined& mined) {
    const auto& report = *mined.report;
    Background background;
    if (settings_.with_comments) background.comments = report.comments;
    try {
      if (settings_.with_comments && !report.uncommented && may_ask())
        background.comments = tracker_->comments_on(report.number);
      if (settings_.fix && mined.fixed_by != 0 && may_ask()) {
        background.code = code_of_fix(*tracker_, mined.fixed_by, *settings_.fix);
      }
    } catch (const Error& error) {
      stop_asking(error.what());
    }
    return background;
  }

 private:
  bool may_ask() {
    if (tracker_ != nullptr && tracker_->requests() >= settings_.max_requests)
      stop_asking("--max-requests is used up.");
    return tracker_ != nullptr;
  }

  void stop_asking(std::string_view reason) {
    log::warn(
        fmt::format("The remaining reports go to the model without comments or code: {}", reason));
    tracker_ = nullptr;
  }

  IssueTracker* tracker_;
  const ReviewSettings& settings_;
};

void take_opinion(Mined& mined, const Opinion& opinion) {
  // People's answers stand.
  if (mined.basis == ReportBasis::score) {
    mined.flaky = opinion.flaky;
    mined.basis = ReportBasis::model;
  }
  if (!mined.flaky) {
    mined.cause = kUnknownCause;
    mined.tests.clear();
    return;
  }
  if (opinion.flaky && opinion.cause != kUnknownCause) mined.cause = opinion.cause;
  mined.tests = named_tests(*mined.report);
}

}  // namespace

void review_candidates(std::span<Mined> ranked, llm::Session& model, IssueTracker* tracker,
                       const ReviewSettings& settings) {
  const auto candidates = best_candidates(ranked, settings.candidates);
  BackgroundReader background{tracker, settings};
  Progress progress{"Asking the model"};
  std::size_t done = 0;
  for (Mined* mined : candidates) {
    progress.show(done++, candidates.size());
    const auto opinion = ask_about_report(model.chat(), *mined->report, background.of(*mined),
                                          model.context_bytes());
    if (opinion) take_opinion(*mined, *opinion);
    if (!model.endpoint().closed_because().empty()) break;
  }
}

}  // namespace flaky::mining
