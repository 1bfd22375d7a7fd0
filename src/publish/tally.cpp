#include "publish/tally.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "crypto/crypto.hpp"
#include "render/objections.hpp"
#include "support/filesystem.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::publish {
namespace {

constexpr std::size_t kMostNamed = 8;

auto latest_run(const Tally& tally) {
  std::int64_t latest = -1;
  for (const auto& [key, leg] : tally.legs) latest = std::max(latest, leg.run);
  return latest;
}

bool is_newer(const Tally& one, const Tally& other, const std::string& head) {
  const auto rank = [&](const Tally& tally) {
    return std::tuple{!tally.legs.empty(), tally.commit == head, latest_run(tally), tally.commit};
  };
  return rank(one) > rank(other);
}

std::vector<const LegResult*> by_label(const Tally& tally) {
  auto legs = transformed(tally.legs, [](const auto& entry) { return &entry.second; });
  std::ranges::stable_sort(legs, {}, &LegResult::label);
  return legs;
}

std::string name_some(const std::set<std::string>& labels) {
  return join_some({labels.begin(), labels.end()}, kMostNamed, "; ");
}

/// Sums a count over workflows. Legs and a job that read their artifacts report the same tests, so
/// each workflow counts the larger of the two.
template <class Count>
Count total(const Tally& tally, Count Triage::*count) {
  std::map<std::string, std::array<Count, 2>> workflows;
  for (const auto& [key, leg] : tally.legs) {
    auto& [of_legs, of_run] = workflows[leg.workflow];
    if (leg.whole_run) {
      of_run = std::max(of_run, leg.triage.*count);
    } else {
      of_legs += leg.triage.*count;
    }
  }
  Count sum = 0;
  for (const auto& [workflow, counts] : workflows) sum += std::ranges::max(counts);
  return sum;
}

}  // namespace

std::string LegIdentity::key() const {
  constexpr std::size_t kDigits = 10;
  const std::string lasting =
      sha256(join({workflow, job, step, variant, shard, matrix}, "\n")).substr(0, kDigits);
  return job_id == 0 ? lasting : fmt::format("{}_{}", lasting, job_id);
}

std::string_view lasting_part(std::string_view key) { return key.substr(0, key.find('_')); }

std::string LegIdentity::label() const {
  std::string name = fs::path{workflow}.stem().string();
  if (!relayed) name += (name.empty() ? "" : " / ") + (caller.empty() ? "" : caller + " / ") + job;
  std::vector<std::string> details{variant, shard.empty() ? "" : "shard " + shard};
  std::erase(details, "");
  return details.empty() ? name : fmt::format("{} ({})", name, join(details, ", "));
}

void Tally::absorb(const Tally& other, const std::string& head) {
  if (other.commit == commit) {
    for (const auto& [key, leg] : other.legs) {
      const auto [held, added] = legs.emplace(key, leg);
      if (!added && leg.age_rank() > held->second.age_rank()) held->second = leg;
    }
    awaited.insert(other.awaited.begin(), other.awaited.end());
  } else {
    const Tally older = is_newer(other, *this, head) ? std::exchange(*this, other) : other;
    for (const auto& [key, leg] : older.legs) {
      if (!leg.triage.failures.empty()) awaited.emplace(key, leg.label);
    }
  }
  std::set<std::string_view> reported;
  for (const auto& [key, leg] : legs) reported.insert(lasting_part(key));
  std::erase_if(awaited,
                [&](const auto& entry) { return reported.contains(lasting_part(entry.first)); });
}

std::string Tally::place_for(const std::string& key, const LegResult& leg) const {
  // Where callers are unknown, the job that is run again is most likely the one that failed.
  std::optional<std::tuple<bool, bool, bool, std::string>> best;
  for (const auto& [held_key, held] : legs) {
    const bool same_job = held.job_id == leg.job_id;
    const bool is_another_call =
        (held.run == leg.run && held.attempt == leg.attempt && held.job_id != 0 &&
         leg.job_id != 0) ||
        (!held.caller.empty() && !leg.caller.empty() && held.caller != leg.caller);
    if (lasting_part(held_key) != lasting_part(key) || (is_another_call && !same_job)) continue;
    const bool has_caller = !leg.caller.empty() && held.caller == leg.caller;
    const std::tuple fit{same_job, has_caller, !held.triage.failures.empty(), held_key};
    if (!best || fit > *best) best = fit;
  }
  return best ? std::get<std::string>(*best) : key;
}

bool Tally::covers(const Tally& other) const {
  return commit == other.commit && std::ranges::all_of(other.legs, [&](const auto& entry) {
           const auto held = legs.find(entry.first);
           return held != legs.end() && held->second.age_rank() >= entry.second.age_rank();
         });
}

Triage Tally::combined() const {
  Triage all{.tests_run = total(*this, &Triage::tests_run),
             .retried = total(*this, &Triage::retried)};
  std::map<std::array<std::string_view, 4>, std::size_t> listed;
  bool has_ungated_doubts = false;
  const auto in_any_leg = [&](bool Triage::*flag) {
    return std::ranges::any_of(legs, [&](const auto& leg) { return leg.second.triage.*flag; });
  };
  all.passed_without_report = in_any_leg(&Triage::passed_without_report);
  all.command_failed = in_any_leg(&Triage::command_failed);
  all.command_ignores_failures = in_any_leg(&Triage::command_ignores_failures);
  for (const LegResult* leg : by_label(*this)) {
    const std::string prefix = legs.size() > 1 ? leg->label + ": " : "";
    const auto quoted = [&](const Objection& one) -> Objection {
      return objection::Quoted{prefix + render::describe(one, render::Names::in_backticks)};
    };
    for (const JudgedFailure& failure : leg->triage.failures) {
      const auto [place, is_new] = listed.try_emplace(
          {leg->workflow, failure.variant, failure.test, name_of(failure.blame())},
          all.failures.size());
      if (is_new) all.failures.push_back(failure);
      // If two steps judged one failure, a gate's result overrides none, and "not excused" wins.
      std::optional<bool>& excused = all.failures[place->second].excused;
      if (!excused || failure.excused == false) excused = failure.excused;
    }
    for (const LatePass& late : leg->triage.late_passes) {
      if (std::ranges::count(all.late_passes, late.test, &LatePass::test) == 0)
        all.late_passes.push_back(late);
    }
    for (const FixCheck& check : leg->triage.fix_checks) {
      // A test is fixed only if it is fixed in every leg.
      const auto known = std::ranges::find(all.fix_checks, check.test, &FixCheck::test);
      if (known == all.fix_checks.end()) {
        all.fix_checks.push_back(check);
      } else if (known->is_proved() || check.count.failures > 0) {
        *known = check;
      }
    }
    for (const Objection& doubt : leg->triage.doubts) all.doubts.push_back(quoted(doubt));
    if (leg->unlisted > 0) {
      all.doubts.emplace_back(objection::Quoted{fmt::format(
          "{}Its job summary has {} for which there is no room here, {} of them new.", prefix,
          count_of(leg->unlisted, "more failure"), with_commas(leg->unlisted_new))});
    }
    has_ungated_doubts = has_ungated_doubts || (!leg->triage.gate && !leg->triage.doubts.empty());
    if (!leg->triage.gate) continue;
    if (!all.gate) all.gate.emplace();
    for (const Objection& one : leg->triage.gate->objections) {
      all.gate->objections.push_back(quoted(one));
    }
  }
  // Show a passed gate only if every failure and doubt in the comment went through a gate.
  const auto is_ungated = [](const JudgedFailure& failure) { return !failure.excused; };
  if (!all.gate_fails() && (has_ungated_doubts || std::ranges::any_of(all.failures, is_ungated)))
    all.gate.reset();
  std::ranges::stable_sort(all.failures, {}, &JudgedFailure::blame);
  std::ranges::stable_partition(all.late_passes, &LatePass::added);
  return all;
}

std::vector<std::string> Tally::notices() const {
  std::set<std::string> reported;
  std::set<std::string> silent;
  for (const auto& [key, leg] : legs) reported.insert(leg.label);
  for (const auto& [key, label] : awaited) silent.insert(label);
  std::vector<std::string> sentences;
  if (legs.size() > 1) {
    sentences.push_back(
        fmt::format("This covers {}: {}.", count_of(legs.size(), "job"), name_some(reported)));
  }
  if (!silent.empty()) {
    sentences.push_back(fmt::format(
        "Failed on an earlier commit, with no result yet for this one: {}.", name_some(silent)));
  }
  return sentences;
}

std::vector<Link> Tally::links() const {
  std::map<std::string, const LegResult*> newest;
  for (const auto& [key, leg] : legs) {
    const LegResult*& held = newest[leg.workflow];
    if (held == nullptr || leg.age_rank() > held->age_rank()) held = &leg;
  }
  std::vector<Link> found;
  found.reserve(newest.size());
  for (const auto& [workflow, leg] : newest) {
    const std::string file = workflow.substr(workflow.rfind('/') + 1);
    found.push_back({newest.size() > 1 ? "Full results of " + file : "Full results", leg->url});
  }
  return found;
}

}  // namespace flaky::publish
