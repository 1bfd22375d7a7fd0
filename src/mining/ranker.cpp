#include "mining/ranker.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "mining/embedded.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

bool speaks_of_flakiness(const std::string& label) {
  static const RE2 flaky{
      R"((?i)(^|[^a-z])(flak(e|es|e?y|iness)([^a-z0-9]|tests?|$)|intermittent|spurious|)"
      R"((unstable|random|racy).?(tests?|ci|fail))|tests?.?(unstable|instability))"};
  static const RE2 denied{R"((?i)(^|[^a-z])(not?|non|nix)[^a-z])"};
  return RE2::PartialMatch(label, flaky) && !RE2::PartialMatch(label, denied);
}

constexpr int kFittingPasses = 12;

/// A report whose answer is known.
struct Example {
  std::size_t row = 0;
  bool flaky = false;
  /// The log-odds from other evidence.
  float prior = 0;
  /// The most that this example can add to a report's log-odds.
  float max_weight = 1;
};

float probability_of(float log_odds) { return 1 / (1 + std::exp(-log_odds)); }

/// Scores a report by a weighted sum of its cosine similarities to the examples: positive for flaky
/// ones, negative for the rest. Logistic regression sets the weights, so redundant examples get
/// little weight and surprising ones much. The sum reduces to one vector, so scoring is a single
/// dot product however many examples there are.
class Likeness {
 public:
  /// The `spaces` must outlive this object. Similarity is averaged over them.
  // Dual coordinate ascent: each step adjusts one example's weight to its current error.
  Likeness(std::vector<const Vectors*> spaces, std::vector<Example> examples)
      : spaces_{std::move(spaces)} {
    for (const Vectors* space : spaces_) directions_.emplace_back(space->dimensions());
    // Shuffle deterministically: a long run of similar examples would make the steps oscillate.
    std::ranges::sort(examples, {}, [](const Example& example) {
      return std::uint64_t{example.row} * 0x9E3779B97F4A7C15U;
    });
    std::vector<float> says(examples.size());
    for (int pass = 0; pass < kFittingPasses; ++pass) {
      for (std::size_t index = 0; index < examples.size(); ++index) {
        const Example& example = examples[index];
        const float error =
            (example.flaky ? 1.0F : 0.0F) - probability_of(example.prior + of(example.row));
        const float step =
            ((example.max_weight * error) - says[index]) / (1 + (example.max_weight / 4));
        says[index] += step;
        for (std::size_t space = 0; space < spaces_.size(); ++space) {
          spaces_[space]->add_to(directions_[space], example.row, step);
        }
      }
    }
  }

  /// In log-odds.
  [[nodiscard]] float of(std::size_t row) const {
    float total = 0;
    for (std::size_t space = 0; space < spaces_.size(); ++space) {
      total += spaces_[space]->dot(row, directions_[space]);
    }
    return total / static_cast<float>(spaces_.size());
  }

 private:
  std::vector<const Vectors*> spaces_;
  std::vector<std::vector<float>> directions_;
};

constexpr std::size_t kTitleWords = 60;
constexpr std::size_t kBodyWords = 400;
constexpr std::size_t kCommentWords = 150;
constexpr std::size_t kCommentsRead = 10;
constexpr std::size_t kEmbeddedBytes = 1000;

/// The log-odds of a report with no evidence either way.
constexpr float kBaseOdds = -3.5F;
/// See `Example::max_say`. The built-in reports overlap with the signs but are fitted without them,
/// so their score is scaled down by `kBuiltInWorth`.
constexpr float kBuiltInSay = 5;
constexpr float kBuiltInWorth = 0.5F;
constexpr float kAnsweredSay = 3;
constexpr float kPresumedSay = 2;
/// For each confirmed report, how many unanswered ones are presumed not flaky.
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
    // A sign can span title and description: "test_merge times out", "One run in ten".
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
      examples.push_back({.row = row, .flaky = row < built_in_.flaky, .max_weight = kBuiltInSay});
    }
    return examples;
  }

  /// Confirmed reports alone would teach that anything from this project is flaky. So if there are
  /// too few rejected reports, a sample of low-scoring ones is presumed not flaky.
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
  /// Reused between reports, to avoid allocations.
  std::vector<Word> title_;
  std::vector<Word> body_;
};

}  // namespace

Answers read_feedback(std::string_view text, std::string_view source) {
  static const RE2 entry{R"((?i)(confirmed|rejected):?\s+#?(\d+)(?:$|[\s:]))"};
  text = without_bom(text);
  Answers answers;
  std::size_t line_number = 0;
  for (const std::string_view whole_line : split(text, '\n')) {
    ++line_number;
    const std::string line{trim(whole_line)};
    if (line.empty() || line.starts_with('#')) continue;
    re2::StringPiece rest{line};
    std::string word;
    std::int64_t number = 0;
    if (!RE2::Consume(&rest, entry, &word, &number)) {
      throw Error{fmt::format(
          R"({}:{}: expected "confirmed NUMBER" or "rejected NUMBER", one a line, in UTF-8.)",
          source, line_number)};
    }
    const bool confirmed = lowercase(word) == "confirmed";
    if (answers.try_emplace(number, confirmed).first->second != confirmed) {
      throw Error{fmt::format("{}:{}: #{} is both confirmed and rejected; remove one line.", source,
                              line_number, number)};
    }
  }
  return answers;
}

Answers with_labelled(Answers feedback, std::span<const Report> reports,
                      const std::vector<std::string>& labels) {
  std::map<std::string_view, bool> judged;
  const auto counts = [&](const std::string& label) {
    const auto [known, is_new] = judged.try_emplace(label, false);
    if (is_new) {
      const auto same = [&](const std::string& name) {
        return lowercase(name) == lowercase(label);
      };
      known->second =
          labels.empty() ? speaks_of_flakiness(label) : std::ranges::any_of(labels, same);
    }
    return known->second;
  };
  for (const Report& report : reports) {
    if (std::ranges::any_of(report.labels, counts)) feedback.try_emplace(report.number, true);
  }
  return feedback;
}

std::vector<Rating> rate_reports(std::span<const Report> reports, const Answers& answers,
                                 const Embedder& embed) {
  if (reports.empty()) return {};
  return Ranker{reports, embed}.rate(answers);
}

}  // namespace flaky::mining
