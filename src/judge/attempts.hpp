#pragma once

#include <cstdint>
#include <initializer_list>

#include "model/blame.hpp"

/// What a test's attempts prove. Each function expects a failure as the history blamed it, with the
/// attempts so far.
namespace flaky::judge {

/// A result that chance would give less often than this is taken not to be chance.
inline constexpr double kTooRare = 0.001;

inline constexpr std::uint32_t kFewestTries = 5;

bool has_passed_in(const BlamedFailure& failure, AttemptScope scope);

/// The attempts in these scopes.
FailureRate tally(const BlamedFailure& failure, std::initializer_list<AttemptScope> scopes);

/// The history shows the test flaking with this error, in this variant.
bool is_known_flake(const BlamedFailure& failure);

/// It has passed where a polluter would have failed it.
bool has_proof(const BlamedFailure& failure);

/// The chance that the test, as its history knows it, would fail this often.
double chance_by_history(const BlamedFailure& failure);

/// Whether it has failed too often in `scope` to hope for a pass there.
bool is_hopeless(const BlamedFailure& failure, AttemptScope scope);

/// Replaces the history's blame by what the attempts show. `cut_off` says that the budget ended
/// while more attempts were wanted.
void blame_by_attempts(BlamedFailure& failure, bool cut_off);

}  // namespace flaky::judge
