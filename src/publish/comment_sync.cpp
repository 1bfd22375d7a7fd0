#include "publish/comment_sync.hpp"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "render/comment.hpp"
#include "render/markdown.hpp"
#include "support/ranges.hpp"

namespace flaky::publish {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kBlockBytes = 30'000;
constexpr int kMostWrites = 12;
constexpr milliseconds kWaitForOtherWriters{1000};
constexpr milliseconds kLongestWait{6000};

class Sync {
 public:
  Sync(Comments& comments, Clock& clock, const CommentJob& job, Findings& findings)
      : comments_{comments}, clock_{clock}, job_{job}, findings_{findings} {}

  std::string run() {
    read();
    const bool superseded = !add_own_result();
    const bool is_new = found_.empty();
    if (is_new && !job_.always && !render::worth_a_comment(known_.combined(), findings_)) {
      return "There is nothing to say in a comment.";
    }
    // Compare the text only here. Legs word it differently, and would keep overwriting each other.
    const bool stale =
        !is_current() || (!superseded && visible_part(found_.front().body) != visible_part(body()));
    if (job_.dry_run) {
      return stale ? "A dry run does not post this comment:\n" + std::string{visible_part(body())}
                   : "The comment is up to date.";
    }
    if (stale) write_until_current();
    for (std::size_t copy = 1; copy < found_.size(); ++copy) comments_.remove(found_[copy].id);
    if (superseded) return "The comment shows a later run, and was left so.";
    return is_new  ? "Posted the comment."
           : stale ? "Updated the comment."
                   : "The comment is up to date.";
  }

 private:
  void read() {
    read_at_ = clock_.now();
    found_ = comments_.list();
    auto tallies = transformed(found_, [](const Comment& comment) {
      return read_tally_block(comment.body).value_or(Tally{});
    });
    const auto of_another_commit = [&](const Tally& tally) {
      return !tally.legs.empty() && tally.commit != job_.own.commit;
    };
    if (std::ranges::any_of(tallies, of_another_commit)) {
      // If this returns empty, the order of runs decides which commit is newer.
      head_ = comments_.head_commit();
      met_another_commit_ = true;
    }
    for (const Tally& tally : tallies) known_.absorb(tally, head_);
    shown_ = tallies.empty() ? Tally{} : std::move(tallies.front());
    has_other_writers_ = has_other_writers_ || known_.legs.size() + known_.awaited.size() > 1;
  }

  /// Returns false if the comment already has a later result.
  bool add_own_result() {
    const auto& [own_key, result] = *job_.own.legs.begin();
    const std::string key =
        known_.commit == job_.own.commit ? known_.place_for(own_key, result) : own_key;
    Tally own{.commit = job_.own.commit, .legs = {{key, result}}};
    LegResult& leg = own.legs.begin()->second;
    const auto held = known_.legs.find(key);
    has_other_writers_ =
        has_other_writers_ || std::ranges::any_of(known_.legs, [&](const auto& other) {
          return known_.commit == own.commit ? other.first != key
                                             : lasting_part(other.first) != lasting_part(key);
        });
    if (known_.commit == own.commit && held != known_.legs.end()) {
      LegResult& earlier = held->second;
      if (std::pair{earlier.run, earlier.attempt} > std::pair{leg.run, leg.attempt}) return false;
      if (earlier.digest == leg.digest) {  // An unchanged result needs no write.
        earlier.triage = leg.triage;
        earlier.unlisted = earlier.unlisted_new = 0;
        return true;
      }
      leg.revision = earlier.revision + 1;
    }
    known_.absorb(own, head_);
    return known_.commit == own.commit;
  }

  [[nodiscard]] bool is_current() const { return !found_.empty() && shown_.covers(known_); }

  std::string body() {
    const std::string block = write_tally_block(known_, kBlockBytes);
    // Swap out this step's own links and notices, which would make every run rewrite the comment.
    auto links = std::exchange(findings_.links, known_.links());
    auto notices = std::exchange(findings_.notices, job_.notices);
    for (std::string& notice : known_.notices()) findings_.notices.push_back(std::move(notice));
    const std::string text = render::comment(known_.combined(), findings_, known_.commit,
                                             render::markdown::kBodyBytes - block.size());
    findings_.links = std::move(links);
    findings_.notices = std::move(notices);
    return block + text;
  }

  void write_until_current() {
    for (int writes = 1; writes <= kMostWrites; ++writes) {
      if (found_.empty()) {
        comments_.create(body());
      } else {
        comments_.update(found_.front().id, body(), [this] {
          read();
          return body();
        });
      }
      wait_for_other_writes(writes);
      read();
      // If no comment is found, the list lags or somebody deleted it. Do not post another.
      if (found_.empty() || is_current()) return;
      has_other_writers_ = true;
    }
    throw Error{"Other jobs kept overwriting it, so it may lack this job's results."};
  }

  /// Waits for other writers that read before our write to finish theirs. The jitter keeps writers
  /// from colliding again.
  void wait_for_other_writes(int writes) {
    // A job on the previous commit may also still be writing.
    if (!has_other_writers_ && !met_another_commit_) return;
    const auto round_trip = std::chrono::ceil<milliseconds>(clock_.now() - read_at_);
    const milliseconds wait =
        std::min((has_other_writers_ ? kWaitForOtherWriters : milliseconds{}) + 2 * round_trip,
                 kLongestWait);
    std::random_device entropy;
    clock_.sleep_for(wait + milliseconds{std::uniform_int_distribution<milliseconds::rep>{
                                0, wait.count() * std::min(writes, 6) / 2}(entropy)});
  }

  Comments& comments_;
  Clock& clock_;
  const CommentJob& job_;
  Findings& findings_;

  std::vector<Comment> found_;
  /// The oldest comment's tally, and the merge of every tally that this step has seen.
  Tally shown_;
  Tally known_;
  std::string head_;
  Clock::time_point read_at_;
  /// Other legs write to this comment.
  bool has_other_writers_ = job_.in_a_matrix;
  bool met_another_commit_ = false;
};

}  // namespace

std::string sync_comment(Comments& comments, Clock& clock, const CommentJob& job,
                         Findings& findings) {
  return Sync{comments, clock, job, findings}.run();
}

}  // namespace flaky::publish
