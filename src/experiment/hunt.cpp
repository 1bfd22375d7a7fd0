#include "experiment/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "experiment/lab.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {

/// A sweep is one run of the whole suite. This many show a 1% flake 19 times in 20.
constexpr std::uint32_t kMostSweeps = 300;
/// The share of time for inquiries. It is the smaller one, since they only explain what sweeps
/// find.
constexpr double kShareOfInquiries = 0.35;

/// A test that has failed.
struct Failing {
  /// The failure to investigate, preferring one that needed no stress.
  Lead lead;
  History sample;
  /// Its counts in the sweeps that changed nothing, and in all sweeps.
  FailureCount usual;
  FailureCount all;
  /// Whether it has passed with no setting changed, and whether with any. A test that passes only
  /// in another time zone is broken.
  bool has_passed = false;
  bool may_pass = false;
  /// Whether an inquiry has followed the current `lead`.
  bool is_looked_into = false;
  std::uint32_t inquiries = 0;
  std::optional<Reproduction> found;

  /// Whether a failure under this condition should replace `lead`.
  [[nodiscard]] bool is_bettered_by(const Condition& condition) const {
    constexpr std::uint32_t kMostInquiries = 3;
    if (condition.is_stress()) return false;
    if (found) return found->condition.is_stress() && lead.condition.is_stress();
    return lead.condition.is_stress() ||
           (has_passed && is_looked_into && inquiries < kMostInquiries);
  }

  /// The highest is investigated first. Tests that flake in ordinary sweeps come late, since the
  /// user's own command already reproduces them.
  [[nodiscard]] auto urgency() const {
    return std::tuple{has_passed || may_pass, !lead.condition.is_stress(),
                      usual.failures == 0 || usual.failures == usual.runs,
                      -std::int64_t{inquiries}};
  }
};

bool is_usual(const Condition& condition) { return condition == whole_suite(); }

class Hunt {
 public:
  Hunt(Lab& lab, const HuntSettings& settings) : lab_{lab}, settings_{settings} {}

  HuntResult run() {
    for (const std::string& untried : untried_on_this_system())
      lab_.harness().say("Not tried: " + untried + ".");
    learn_from(whole_suite(), lab_.first());
    try {
      for (std::uint32_t step = 0; step < kMostSweeps / settings_.shards + 1; ++step) {
        const Condition condition = sweep(step);
        const Seconds needed = lab_.expected_time(condition, nullptr) + time_kept_for_inquiries();
        if (needed > lab_.left() && is_usual(condition)) break;
        if (needed > lab_.left()) continue;
        learn_from(condition, lab_.run(condition, nullptr));
        while (step >= 4 && in_inquiries_ < kShareOfInquiries * lab_.spent() &&
               look_into_one(share_left()))
          continue;
        report_progress();
      }
      while (lab_.left() > Seconds{} && look_into_one(lab_.left())) continue;
    } catch (const OutOfTime&) {  // What was found so far stands.
    }
    return conclude();
  }

 private:
  /// The condition for this sweep. Every sweep also serves as a plain repeat, so only slow
  /// conditions cost anything extra.
  Condition sweep(std::uint32_t step) {
    constexpr std::uint32_t kCycle = 12;
    const std::uint32_t turn = step / kCycle * settings_.shards + settings_.shard;
    const std::uint32_t place = (step + settings_.shard * kCycle / settings_.shards) % kCycle;
    Condition usual = whole_suite();
    if (place == 5) return usual.with(Factor::short_pauses);
    if (place == 11 && turn % 3 == 1) return usual.with(Factor::long_pauses);
    if (place == 11 && turn % 3 == 2) return usual.with(Factor::low_priority);
    if (place == 11 && !lab_.harness().traits.parallel_command.empty())
      return usual.with(Factor::workers);
    const execute::RunnerTraits& runner = lab_.harness().traits;
    if (place == 2 && turn == 0 && runner.runs_twice)
      return {.company = Company::reordered, .factor = Factor::twice};
    if (place == 9 && runner.delays_callbacks) return usual.with(Factor::late_callbacks);
    if (place == 8 && turn % 3 == 0 && !runner.is_jvm) return usual.with(Factor::side_by_side);
    if (place % 3 == 2 || place == 9) return usual;
    Condition other = usual;
    if (lab_.harness().can_select) {
      const bool reverses = place == 0 && turn == 0;
      // Alternate odd and even orders, which `Lab::tests_for` treats differently.
      other = {.company = Company::reordered,
               .order = reverses ? Condition::kReversed : lab_.new_seed() / 2 * 2 + orders_ % 2};
      ++orders_;
    }
    if (place % 6 == 0) return other;
    std::vector<Condition> settings = with_other_settings(other);
    if (lab_.harness().can_shift_clock)
      std::ranges::move(with_other_clocks(other), std::back_inserter(settings));
    const std::size_t own_share = settings_.shard * settings.size() / settings_.shards;
    return settings[(own_share + settings_tried_++) % settings.size()];
  }

  void learn_from(const Condition& condition, const Round& round) {
    ++result_.sweeps;
    usual_sweeps_ += is_usual(condition) ? 1 : 0;
    std::set<const TestResult*> failed;
    std::set<const TestResult*> ran;
    for (const TestResult& result : round.results) {
      const TestResult* test = lab_.find(result.name);
      if (test == nullptr || result.outcome == Outcome::skipped) continue;
      ++result_.executions;
      ran.insert(test);
      if (result.outcome == Outcome::failed || result.retries > 0) failed.insert(test);
      if (result.outcome == Outcome::passed)
        (condition.factor == Factor::none ? passed_ : passed_otherwise_).insert(test);
    }
    for (const TestResult* test : failed) {
      if (!fails_through_subtest(*test, failed)) note_failure(*test, condition, round);
    }
    for (auto& [id, failing] : failing_) {
      const TestResult* test = lab_.find(id);
      const bool may_pass = passed_.contains(test) || passed_otherwise_.contains(test);
      if (!failing.has_passed && passed_.contains(test)) failing.is_looked_into = false;
      if (!failing.may_pass && may_pass) failing.is_looked_into = false;
      failing.has_passed = failing.has_passed || passed_.contains(test);
      failing.may_pass = may_pass;
      if (!ran.contains(test)) continue;
      failing.all.add(failed.contains(test));
      if (is_usual(condition)) failing.usual.add(failed.contains(test));
    }
  }

  [[nodiscard]] bool fails_through_subtest(const TestResult& test,
                                           const std::set<const TestResult*>& failed) const {
    return lab_.harness().traits.has_subtests &&
           std::ranges::any_of(failed, [&](const TestResult* other) {
             return other->id.starts_with(test.id + "/");
           });
  }

  void note_failure(const TestResult& test, const Condition& condition, const Round& round) {
    const auto [entry, is_new] = failing_.try_emplace(test.id);
    Failing& failing = entry->second;
    if (is_new) {
      failing.usual.runs = usual_sweeps_ - (is_usual(condition) ? 1 : 0);
      failing.all.runs = result_.sweeps - 1;
    } else if (!failing.is_bettered_by(condition)) {
      return;
    }
    failing.is_looked_into = false;
    failing.found.reset();
    failing.lead = {condition, lab_.observe(round, test)};
    failing.sample = failure_in(round, test, failing.lead.seen);
    if (is_new && passed_.contains(&test) && !condition.is_stress())
      lab_.harness().say(test.id + " has both passed and failed.");
  }

  [[nodiscard]] Seconds time_for_one_inquiry() const {
    constexpr double kRounds = 40;
    return kRounds * lab_.expected_time(lab_.plainest(), nullptr);
  }

  [[nodiscard]] Seconds share_left() const {
    return std::max(kShareOfInquiries * (lab_.spent() + lab_.left()) - in_inquiries_, Seconds{});
  }

  [[nodiscard]] Seconds time_kept_for_inquiries() const {
    const auto open = std::ranges::count_if(failing_, [](const auto& entry) {
      return !entry.second.is_looked_into && entry.second.has_passed;
    });
    return std::clamp(static_cast<double>(open) * time_for_one_inquiry(), Seconds{}, share_left());
  }

  /// Investigates the most urgent failing test. Returns false if none is left.
  bool look_into_one(Seconds most) {
    std::pair<const std::string, Failing>* chosen = nullptr;
    double open = 0;
    for (auto& entry : failing_) {
      if (entry.second.is_looked_into) continue;
      ++open;
      if (chosen == nullptr || entry.second.urgency() > chosen->second.urgency()) chosen = &entry;
    }
    if (chosen == nullptr) return false;
    const Seconds started = lab_.spent();
    const Seconds share = kShareOfInquiries * lab_.left() / open;
    lab_.allow(
        std::min(std::max(time_for_one_inquiry() * ++chosen->second.inquiries, share), most));
    look_into(*lab_.find(chosen->first), chosen->second, share < time_for_one_inquiry());
    lab_.allow();
    in_inquiries_ += lab_.spent() - started;
    return true;
  }

  void look_into(const TestResult& test, Failing& failing, bool is_short_of_time) {
    failing.is_looked_into = true;
    Inquiry inquiry{lab_, test, {.source_of = settings_.source_of, .known_polluters = polluters_}};
    if (is_short_of_time) inquiry.hurry();
    inquiry.count(whole_suite(), lab_.first());
    try {
      // Try it alone, since a victim may never pass in a suite with many polluters.
      failing.has_passed = failing.has_passed ||
                           inquiry.attempt(lab_.plainest()).result == Observation::Result::passed;
      if (!failing.has_passed && !failing.may_pass) return;
      inquiry.follow(failing.lead);
    } catch (const OutOfTime&) {  // The inquiry keeps what it has.
    }
    Reproduction best = inquiry.conclude().best;
    failing.has_passed = failing.has_passed || best.has_passed;
    // With fewer runs than this, the sweeps' own counts are better evidence.
    const bool is_measured = best.count.runs >= 3;
    if (!best.confirmed || !is_measured || is_usual(best.condition) || !failing.has_passed) return;
    // The test passed in some sweep, so it does not always fail.
    if (best.course == Reproduction::Course::always) best.course = Reproduction::Course::flaky;
    polluters_.insert(best.condition.after.begin(), best.condition.after.end());
    failing.found = std::move(best);
    settings_.on_finding(*failing.found);
  }

  void report_progress() {
    const auto found = std::ranges::count_if(failing_, [](const auto& entry) {
      return entry.second.has_passed && !entry.second.lead.condition.is_stress();
    });
    lab_.report_progress([&] {
      return fmt::format("{} of the suite so far, and {}", count_of(result_.sweeps, "run"),
                         count_of(static_cast<std::uint64_t>(found), "flaky test"));
    });
  }

  /// The finding for a test that no inquiry explained, from the sweeps alone.
  Reproduction as_seen(const std::string& id, const Failing& failing) {
    Reproduction seen{.test = id,
                      .condition = failing.lead.condition,
                      .count = failing.all,
                      .suite = lab_.outline(),
                      .message = failing.lead.seen.message};
    if (!failing.has_passed) seen.course = Reproduction::Course::always;
    if (failing.usual.failures == 0 || !failing.has_passed ||
        (failing.usual.failures == failing.usual.runs && failing.usual.runs < 3))
      return seen;
    seen.condition = whole_suite();
    seen.count = failing.usual;
    seen.confirmed = true;
    seen.command = lab_.plain_command(seen.condition, *lab_.find(id));
    return seen;
  }

  HuntResult conclude() {
    for (auto& [id, failing] : failing_) {
      const bool is_stress_only = failing.lead.condition.is_stress();
      const bool is_explained =
          failing.found && (is_stress_only || !failing.found->condition.is_stress());
      Reproduction finding = is_explained ? *failing.found : as_seen(id, failing);
      if (!failing.has_passed) {
        result_.always_failing.push_back(std::move(finding));
      } else if (finding.condition.is_stress()) {
        result_.under_stress.push_back(std::move(finding));
      } else {
        result_.flaky.push_back(std::move(finding));
        result_.samples.push_back(std::move(failing.sample));
      }
    }
    return std::move(result_);
  }

  Lab& lab_;
  const HuntSettings& settings_;
  std::map<std::string, Failing> failing_;
  std::set<const TestResult*> passed_;
  std::set<const TestResult*> passed_otherwise_;
  std::set<std::string> polluters_;
  std::uint32_t usual_sweeps_ = 0;
  std::uint32_t orders_ = 1;
  std::size_t settings_tried_ = 0;
  Seconds in_inquiries_{};

  HuntResult result_;
};

}  // namespace

HuntResult hunt(Lab& lab, const HuntSettings& settings) { return Hunt{lab, settings}.run(); }

}  // namespace flaky::experiment
