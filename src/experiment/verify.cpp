#include "experiment/verify.hpp"

#include <algorithm>

#include "experiment/fix_checks.hpp"

namespace flaky::experiment {
namespace {

using Obstacle = FixCheck::Obstacle;

/// Whether the test fails on that commit. Nothing if it cannot be run there.
std::optional<bool> fails_on(CheckoutLab& checkout, const std::string& commit,
                             const FixCheck& check) {
  Lab& lab = checkout.lab;
  const TestResult& test = *lab.find(check.test);
  lab.move_to(checkout.revision(commit));
  std::optional<bool> has_failed;
  try {
    for (std::uint32_t runs = 0; runs < check.runs_needed && has_failed != true; ++runs) {
      const auto result = lab.observe(lab.run(check.condition, &test), test).result;
      if (result == Observation::Result::absent) break;
      has_failed = result == Observation::Result::failed;
    }
  } catch (const OutOfTime&) {
    has_failed.reset();
  }
  lab.move_to(std::nullopt);
  return has_failed;
}

bool has_flaked_in_this_job(const Findings& findings, const VerifyRequest& request) {
  return request.in_ci &&
         std::ranges::any_of(findings.judgement.verdicts, [&](const Verdict& verdict) {
           return findings.history.tests[verdict.test].id == request.test &&
                  std::ranges::any_of(verdict.flaked_in, [&](RunIndex run) {
                    const RunInfo& info = findings.history.runs[run].info;
                    return info.variant == request.run.variant && !info.is_provoked() &&
                           info.commit != request.run.commit;
                  });
         });
}

}  // namespace

FixCheck verify(CheckoutLab& checkout, const Findings& findings, const judge::Records& records,
                const VerifyRequest& request) {
  Lab& lab = checkout.lab;
  const TestResult* test = lab.find(request.test);
  const auto known = findings.experiments.reproductions.find(request.test);
  const Reproduction* reproduction =
      known != findings.experiments.reproductions.end() && known->second.confirmed ? &known->second
                                                                                   : nullptr;
  FixCheck check = plan_fix_check(request.test, findings, request.entry, request.run);
  bool has_failed_before = has_flaked_in_this_job(findings, request);
  if (reproduction == nullptr && !has_failed_before && test != nullptr &&
      !request.commit_before.empty() &&
      lab.observe(lab.first(), *test).result == Observation::Result::passed) {
    lab.harness().say("No reproduction of this test is known. Looking for one on " +
                      request.commit_before.substr(0, 7) + ".");
    lab.move_to(checkout.revision(request.commit_before));
    lab.allow(
        std::min(lab.left() / 2, std::max(Seconds{90}, kSearchRounds * lab.first().end.took)));
    const Reproduction found =
        checkout.reproduce(*test, findings, records, {.names_state = false}).best;
    lab.allow();
    lab.move_to(std::nullopt);
    has_failed_before = found.confirmed;
    if (found.confirmed) check = plan_fix_check(request.test, &found, {});
  }
  run_fix_checks(lab, {&check, 1});
  if (!check.is_proved() || has_failed_before) return check;

  if (reproduction != nullptr) {
    // Check that the old commit still fails. The passes may come from something that a run left in
    // the checkout, which the old commit's checkout gets too.
    const bool is_a_commit =
        !reproduction->commit.empty() && reproduction->commit.find('+') == std::string::npos;
    const std::string control = is_a_commit            ? reproduction->commit
                                : reproduction->is_own ? ""
                                                       : request.commit_before;
    has_failed_before = (control.empty() ? std::nullopt : fails_on(checkout, control, check))
                            .value_or(reproduction->is_own);
  }
  if (!has_failed_before) check.obstacle = Obstacle::never_failed;
  return check;
}

}  // namespace flaky::experiment
