#include "app/mining/review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "app/mining/fix_code.hpp"
#include "mining/mentions.hpp"
#include "mining/second_opinion.hpp"
#include "support/log.hpp"
#include "support/progress.hpp"

namespace flaky::app::mining {
namespace {

using flaky::mining::Basis;
using flaky::mining::Mined;

/// First the undecided ones that score as flaky, then the confirmed ones, whose cause is still to
/// be found, then the near misses.
std::vector<Mined*> best_candidates(std::span<Mined> ranked, std::size_t count) {
  std::vector<Mined*> candidates;
  for (Mined& mined : ranked) {
    if (mined.flaky || mined.basis == Basis::score) candidates.push_back(&mined);
  }
  std::ranges::stable_partition(
      candidates, [](const Mined* mined) { return mined->flaky && mined->basis == Basis::score; });
  candidates.resize(std::min(candidates.size(), count));
  return candidates;
}

class BackgroundReader {
 public:
  BackgroundReader(github::Client* client, const Options& options)
      : client_{client}, options_{options} {}

  flaky::mining::Background of(const Mined& mined) {
    const auto& report = *mined.report;
    const bool with_comments = options_.text("text-context") == "comments";
    const std::string code = options_.text("code-context");
    flaky::mining::Background background;
    if (with_comments) background.comments = report.comments;
    try {
      if (with_comments && !report.uncommented && may_ask())
        background.comments = comments_on(report.number);
      if (code != "none" && mined.fixed_by != 0 && may_ask()) {
        background.code = code_of_fix(*client_, mined.fixed_by,
                                      code == "files" ? CodeContext::files : CodeContext::methods);
      }
    } catch (const Error& error) {
      stop_asking(error.what());
    }
    return background;
  }

 private:
  std::vector<std::string> comments_on(std::int64_t number) {
    const json::value page =
        client_->find(fmt::format("issues/{}/comments?per_page=100", number)).value_or(nullptr);
    std::vector<std::string> comments;
    for (const json::value& comment : json_array(page, "")) {
      if (json_text(comment, "user/type") != "Bot") comments.push_back(json_text(comment, "body"));
    }
    return comments;
  }

  bool may_ask() {
    const auto budget = static_cast<std::uint64_t>(options_.integer("max-requests", 1));
    if (client_ != nullptr && client_->requests() >= budget)
      stop_asking("--max-requests is used up.");
    return client_ != nullptr;
  }

  void stop_asking(std::string_view reason) {
    log::warn(
        fmt::format("The remaining reports go to the model without comments or code: {}", reason));
    client_ = nullptr;
  }

  github::Client* client_;
  const Options& options_;
};

void take_opinion(Mined& mined, const flaky::mining::Opinion& opinion) {
  // People's answers stand.
  if (mined.basis == Basis::score) {
    mined.flaky = opinion.flaky;
    mined.basis = Basis::model;
  }
  if (!mined.flaky) {
    mined.cause = diagnose::kUnknownCause;
    mined.tests.clear();
    return;
  }
  if (opinion.flaky && opinion.cause != diagnose::kUnknownCause) mined.cause = opinion.cause;
  mined.tests = flaky::mining::named_tests(*mined.report);
}

}  // namespace

OptionList review_options() {
  return {{"candidates", "N", "20", "How many reports --llm-model classifies."},
          {"text-context",
           "WHAT",
           "comments",
           "The text that it is shown.",
           {"description", "comments"}},
          {"code-context",
           "WHAT",
           "methods",
           "What it is shown of the fixing pull request.",
           {"none", "methods", "files"}}};
}

void review_candidates(std::span<Mined> ranked, ModelSession& model, github::Client* client,
                       const Options& options) {
  const auto candidates =
      best_candidates(ranked, static_cast<std::size_t>(options.integer("candidates", 0)));
  BackgroundReader background{client, options};
  Progress progress{"Asking the model"};
  std::size_t done = 0;
  for (Mined* mined : candidates) {
    progress.show(done++, candidates.size());
    const auto opinion = flaky::mining::ask_about_report(
        model.chat(), *mined->report, background.of(*mined), model.context_bytes());
    if (opinion) take_opinion(*mined, *opinion);
    if (!model.endpoint().closed_because().empty()) break;
  }
}

}  // namespace flaky::app::mining
