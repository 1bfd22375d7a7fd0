#include "mining/ranker.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include "mining/embedded.hpp"
#include "mining/likeness.hpp"
#include "mining/vectors.hpp"
#include "support/redact.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

constexpr std::size_t kTitleWords = 60;
constexpr std::size_t kBodyWords = 400;
constexpr std::size_t kCommentWords = 150;
constexpr std::size_t kCommentsRead = 10;
constexpr std::size_t kEmbeddedBytes = 1000;

/// The log-odds of a report about which nothing speaks.
constexpr float kBaseOdds = -3.5F;
/// See `Example::max_say`. The built-in reports are fitted without the signs, which they overlap,
/// so they count for a part only.
constexpr float kBuiltInSay = 5;
constexpr float kBuiltInWorth = 0.5F;
constexpr float kAnsweredSay = 3;
constexpr float kPresumedSay = 2;
/// For each confirmed report, how many unanswered ones stand for the rest of the tracker.
constexpr float kPresumedPerConfirmed = 20;

struct BuiltInReports {
  BuiltInReports() {
    add("flaky.txt");
    flaky = reports.size();
    add("other.txt");
  }

  void add(std::string_view file) {
    for (const std::string_view line : split(embedded_files().at(file), '\n')) {
      if (line.empty() || line.starts_with('#')) continue;
      const std::vector<std::string_view> parts = split(line, '|');
      reports.push_back({.title = std::string{trim(parts.front())},
                         .body = std::string{parts.size() > 1 ? trim(parts.back()) : ""}});
    }
  }

  /// The flaky ones first.
  std::vector<Report> reports;
  std::size_t flaky = 0;
};

/// Rows are the built-in reports, then the tracker's.
class Ranker {
 public:
  Ranker(std::span<const Report> reports, const Embedder& embed) : reports_{reports} {
    for (const Report& report : built_in_.reports) read(report);
    for (const Report& report : reports_) read(report);
    lexical_.weigh_by_rarity();
    if (embed) spaces_.push_back(&embedded_.emplace(embed(texts()), first_row()));
  }

  std::vector<Rating> rate(const Answers& answers) {
    add_likeness(built_in_examples(), kBuiltInWorth);
    add_likeness(tracker_examples(answers), 1);
    std::vector<Rating> ratings;
    ratings.reserve(reports_.size());
    for (const Report& report : reports_) {
      const std::size_t row = first_row() + ratings.size();
      const auto answer = answers.find(report.number);
      const float score = answer == answers.end() ? probability_of(log_odds_[row])
                                                  : static_cast<float>(answer->second);
      ratings.push_back({score, signs_[row]});
    }
    return ratings;
  }

 private:
  [[nodiscard]] std::size_t first_row() const { return built_in_.reports.size(); }

  void read(const Report& report) {
    read_words(report.title, kTitleWords, title_);
    read_words(report.body, kBodyWords, body_);
    lexical_.add_row(title_, body_);
    const SignSet in_title = find_signs(title_);
    // A description goes on from its title: "test_merge times out", "One run in ten".
    const std::uint32_t shift = title_.empty() ? 0 : title_.back().position + 1;
    for (Word& word : body_) word.position += shift;
    if (!body_.empty()) body_.insert(body_.begin(), title_.begin(), title_.end());
    SignSet elsewhere = find_signs(body_);
    for (std::size_t at = 0; at < std::min(report.comments.size(), kCommentsRead); ++at) {
      read_words(report.comments[at], kCommentWords, body_);
      elsewhere |= find_signs(body_);
    }
    signs_.push_back(in_title | elsewhere);
    log_odds_.push_back(kBaseOdds + weigh_signs(in_title, elsewhere));
  }

  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const std::span<const Report> part : {std::span{built_in_.reports}, reports_}) {
      for (const Report& report : part) {
        const std::string text = clean_text(report.title + "\n" + prose_of(report.body));
        const std::string sent = truncate(redact(trim(text)), kEmbeddedBytes);
        all.push_back(sent.empty() ? "(empty)" : sent);
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<Example> built_in_examples() const {
    std::vector<Example> examples;
    for (std::size_t row = 0; row < first_row(); ++row) {
      examples.push_back({.row = row, .flaky = row < built_in_.flaky, .max_say = kBuiltInSay});
    }
    return examples;
  }

  /// Confirmed reports alone would teach that whatever sounds like this project is flaky. So a
  /// sample of the unlikely ones is presumed not to be, as far as rejected ones are lacking.
  [[nodiscard]] std::vector<Example> tracker_examples(const Answers& answers) const {
    std::vector<Example> examples;
    std::vector<std::size_t> unlikely;
    float wanted = 0;
    for (std::size_t row = first_row(); row < log_odds_.size() && !answers.empty(); ++row) {
      const auto answer = answers.find(reports_[row - first_row()].number);
      if (answer != answers.end()) {
        examples.push_back({row, answer->second, log_odds_[row], kAnsweredSay});
        wanted += answer->second ? kPresumedPerConfirmed : -1;
      } else if (log_odds_[row] < 0) {
        unlikely.push_back(row);
      }
    }
    const std::size_t count =
        std::min(unlikely.size(), static_cast<std::size_t>(std::max(wanted, 0.0F)));
    for (std::size_t taken = 0; taken < count; ++taken) {
      const std::size_t row = unlikely[taken * unlikely.size() / count];
      examples.push_back({row, false, log_odds_[row], kPresumedSay});
    }
    return examples;
  }

  void add_likeness(std::vector<Example> examples, float worth) {
    if (examples.empty()) return;
    const Likeness likeness{spaces_, std::move(examples)};
    for (std::size_t row = first_row(); row < log_odds_.size(); ++row) {
      log_odds_[row] += worth * likeness.of(row);
    }
  }

  const BuiltInReports built_in_;
  std::span<const Report> reports_;
  LexicalVectors lexical_;
  std::optional<EmbeddedVectors> embedded_;
  std::vector<const Vectors*> spaces_{&lexical_};
  std::vector<SignSet> signs_;
  std::vector<float> log_odds_;
  /// Kept between reports for their storage.
  std::vector<Word> title_;
  std::vector<Word> body_;
};

}  // namespace

std::vector<Rating> rate_reports(std::span<const Report> reports, const Answers& answers,
                                 const Embedder& embed) {
  if (reports.empty()) return {};
  return Ranker{reports, embed}.rate(answers);
}

}  // namespace flaky::mining
