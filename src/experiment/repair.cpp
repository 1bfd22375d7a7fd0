#include "experiment/repair.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "diagnose/code/codebase.hpp"
#include "diagnose/code/context.hpp"
#include "diagnose/questions/questions.hpp"
#include "experiment/fix_checks.hpp"
#include "experiment/left_state.hpp"
#include "experiment/patches/patches.hpp"
#include "experiment/polluters.hpp"
#include "render/experiments.hpp"
#include "support/diff.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {
namespace repairing {

using Result = Observation::Result;
using source::OverlayTree;

/// A test may have several polluters, each of which needs a patch.
constexpr int kMostSteps = 6;

/// The user's files with some edits, and the state that those edits should restore.
struct Draft {
  OverlayTree tree;
  std::vector<LeftState> state;
};

/// Finds tests in a draft. The arguments must outlive it.
class Sources {
 public:
  Sources(CheckoutLab& checkout, OverlayTree& tree)
      : checkout_{checkout}, places_{&tree, checkout.tests_root()} {}

  std::optional<TestSource> of(const std::string& id) {
    auto definition = places_.locator()->find(checkout_.test_of(id)).definition;
    const source::SyntaxTree* file =
        definition ? places_.locator()->syntax(definition->path) : nullptr;
    if (file == nullptr) return std::nullopt;
    return TestSource{definitions_.emplace_back(std::move(*definition)), *file};
  }
  source::Locator& locator() { return *places_.locator(); }

 private:
  CheckoutLab& checkout_;
  source::TestPlaces places_;
  std::deque<source::Definition> definitions_;
};

class Repairer {
 public:
  Repairer(CheckoutLab& checkout, Reproduction reproduction, llm::Session* model)
      : checkout_{checkout}, reproduction_{std::move(reproduction)}, model_{model} {}

  Repaired run() && {
    const std::uint32_t rounds_before = lab_.rounds();
    try {
      if (fails_unpatched()) {
        for (int step = 0; step < kMostSteps && !try_patches() && follow_other_polluter(); ++step)
          continue;
      }
    } catch (const OutOfTime&) {
      repair_.problem = "The budget ended first.";
    }
    lab_.move_to(std::nullopt);
    repair_.runs = lab_.rounds() - rounds_before;
    repair_.reproduction = reproduction_;
    if (repair_.state.empty()) repair_.state = reproduction_.state;
    if (!repair_.is_proved()) return {std::move(repair_)};
    repair_.problem.clear();
    std::vector<source::FileEdit> edits = done_.tree.edits();
    for (const source::FileEdit& edit : edits)
      repair_.patch += unified_diff(edit.path, edit.before, *edit.after);
    return {std::move(repair_), std::move(edits)};
  }

 private:
  void move_to(const Draft& draft) { lab_.move_to(checkout_.working_tree(draft.tree.edits())); }

  /// The control: checks that the test fails without a patch, in the same kind of checkout.
  bool fails_unpatched() {
    move_to(done_);
    for (std::uint32_t runs = 0; runs < 7 / reproduction_.count.rate(); ++runs) {
      const Round round = lab_.run(reproduction_.condition, &test_);
      failure_ = lab_.observe(round, test_);
      if (failure_.result == Result::failed) return !points_at_the_product(round);
      if (failure_.result == Result::absent) break;
    }
    repair_.problem =
        "It does not fail in a fresh copy of your files. If the tests must be built first, give a "
        "`--setup` command.";
    return false;
  }

  /// Whether the failure is a race, a crash or an error under load in the code under test. The test
  /// should then not be patched.
  bool points_at_the_product(const Round& round) {
    static const RE2 place{R"(([\w./-]+\.\w+)(?:", line |:)(\d+))"};
    const auto own = std::ranges::find(round.results, test_.name, &TestResult::name);
    const bool is_defect = own == round.results.end() || own->is_defect;
    if (!polluters_of(reproduction_).empty() ||
        (!is_defect && !reproduction_.condition.is_stress()))
      return false;
    Sources sources{checkout_, done_.tree};
    const std::vector<std::string> tests = sources.locator().test_files();
    std::vector<std::pair<std::string, std::string>> frames;
    re2::StringPiece rest{failure_.raw_failure};
    for (std::string file, line; RE2::FindAndConsume(&rest, place, &file, &line);) {
      const auto path = std::ranges::find_if(done_.tree.paths(), [&](const std::string& one) {
        return ("/" + file).ends_with("/" + one) || one.ends_with("/" + file);
      });
      if (path != done_.tree.paths().end()) frames.emplace_back(*path, line);
    }
    if (frames.empty()) return false;
    const auto& [path, line] =
        frames.front().first.ends_with(".py") ? frames.back() : frames.front();
    if (std::ranges::count(tests, path) > 0) return false;
    repair_.problem = fmt::format(
        "The evidence points at the product's code, at {}:{}, so the test is left as it is.", path,
        line);
    return true;
  }

  /// Returns whether a patch was proved.
  bool try_patches() {
    partial_.reset();
    repair_.problem = "No rule's patch made it pass.";
    if (!reproduction_.needs.empty() ? try_borrowing() : try_restoring() || try_unsharing())
      return true;
    if (partial_) return false;
    if (model_ == nullptr) repair_.problem += " With --llm-model, a model is asked for one.";
    return model_ != nullptr && ask_the_model();
  }

  bool try_restoring() {
    const Ids polluters = polluters_of(reproduction_);
    if (polluters.empty())
      repair_.problem = "The rules fix only what one test leaves to another, or needs from it.";
    if (polluters.empty()) return false;
    move_to(done_);
    if (reproduction_.state.empty()) checkout_.name_the_state(reproduction_);
    std::vector<std::vector<LeftState>> guesses;
    if (!reproduction_.state.empty()) guesses.push_back(reproduction_.state);
    Sources sources{checkout_, done_.tree};
    if (const auto polluter = sources.of(polluters.front())) {
      const std::vector<LeftState> changed = state_changed_by(*polluter, done_.tree);
      for (const LeftState& state : changed) guesses.push_back({state});
      if (changed.size() > 1) guesses.push_back(changed);
    }
    for (const std::vector<LeftState>& state : guesses) {
      for (std::size_t kind = 0; auto draft = restoring(polluters, state, kind); ++kind) {
        if (is_proved(std::move(*draft))) return true;
      }
      if (partial_) break;
    }
    // Where later tests need what a test leaves, one that pollutes itself must clear it first
    // instead.
    return !partial_ && reproduction_.condition.factor == Factor::twice &&
           is_proved_with_reset(done_, reproduction_.state);
  }

  /// This needs no knowledge of the state, which may be in a temporary folder or a database.
  bool try_unsharing() {
    if (partial_ || polluters_of(reproduction_).empty()) return false;
    Sources sources{checkout_, done_.tree};
    const auto test = sources.of(test_.id);
    for (std::string& patched : test ? unsharing_patches(*test) : std::vector<std::string>{}) {
      Draft draft = done_;
      draft.tree.write(test->definition.path, std::move(patched));
      if (is_proved(std::move(draft))) return true;
    }
    return false;
  }

  bool is_proved_with_reset(Draft draft, std::vector<LeftState> state) {
    draft.state = std::move(state);
    Sources sources{checkout_, draft.tree};
    const auto test = sources.of(test_.id);
    auto patched = test ? with_reset(*test, draft.state) : std::nullopt;
    if (!patched) return false;
    draft.tree.write(test->definition.path, std::move(*patched));
    return is_proved(std::move(draft));
  }

  /// Gives each polluter its patch number `kind`. Returns nothing if one has no such patch.
  std::optional<Draft> restoring(const Ids& polluters, const std::vector<LeftState>& state,
                                 std::size_t kind) {
    Draft draft = done_;
    draft.state.insert(draft.state.end(), state.begin(), state.end());
    for (const std::string& id : polluters) {
      Sources sources{checkout_, draft.tree};
      const auto test = sources.of(id);
      std::vector<std::string> patches =
          test ? restoring_patches(*test, state) : std::vector<std::string>{};
      if (kind >= patches.size()) return std::nullopt;
      draft.tree.write(test->definition.path, std::move(patches[kind]));
    }
    return draft;
  }

  /// Copies into the test the fewest statements from the other test that it needs.
  bool try_borrowing() {
    Sources sources{checkout_, done_.tree};
    const auto borrower = sources.of(test_.id);
    const auto lender = sources.of(reproduction_.needs.front().id);
    if (!borrower || !lender) return false;
    const std::vector<source::Node> statements = statements_to_borrow(*lender);
    const auto draft_with = [&](const Subset& chosen) {
      Draft draft = done_;
      draft.tree.write(borrower->definition.path,
                       with_borrowed(*borrower, *lender, transformed(chosen, [&](std::size_t at) {
                         return statements[at];
                       })));
      return draft;
    };
    const auto passes = [&](const Subset& chosen) {
      move_to(draft_with(chosen));
      return lab_.observe(lab_.run({}, &test_), test_).result == Result::passed;
    };
    // Take statements only until it passes, since a later one may undo what an earlier one set up.
    Subset all;
    while (all.size() < statements.size() && (all.empty() || !passes(all)))
      all.push_back(all.size());
    if (all.empty() || !passes(all)) return false;
    for (std::size_t at = all.size() - 1; at-- > 0;) {
      Subset fewer = all;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
      if (passes(fewer)) all = std::move(fewer);
    }
    if (is_proved(draft_with(all))) return true;
    if (!broke_another_ || !lab_.harness().traits.finds_state) return false;
    // In the suite the set-up now runs twice, so what the first has left must go first.
    move_to(done_);
    const Condition after_lender{Company::chosen, {reproduction_.needs.front().id}};
    std::vector<LeftState> left =
        lab_.run(after_lender, &test_, {.restored_state = Ids{}}).left_state;
    std::erase_if(left, [&](const LeftState& one) {
      return !contains(lender->own_text(), one.name.substr(0, one.name.find_first_of(".[")));
    });
    return is_proved_with_reset(draft_with(all), std::move(left));
  }

  bool ask_the_model() {
    Sources sources{checkout_, done_.tree};
    diagnose::Codebase codebase{done_.tree, sources.locator()};
    diagnose::Case known{.test = test_.id};
    Ids shown = polluters_of(reproduction_);
    shown.insert(shown.begin(), test_.id);
    for (const PlacedTest& needed : reproduction_.needs) shown.push_back(needed.id);
    for (const std::string& id : shown) {
      for (diagnose::ContextPart& part :
           diagnose::context_of(checkout_.test_of(id), {}, codebase)) {
        if (std::ranges::count(known.code, part.unit, &diagnose::ContextPart::unit) == 0)
          known.code.push_back(std::move(part));
      }
    }
    const std::string cause{cause_shown_by(reproduction_)};
    const Diagnosis diagnosis{.cause = cause.empty() ? "unknown" : cause,
                              .advice = checkout_.advice_for(reproduction_)};
    const std::string experiment =
        render::console_reproduction(reproduction_, {}) + failure_.raw_failure;
    Draft draft = done_;
    draft.state = reproduction_.state;
    for (source::FileEdit& edit : diagnose::ask_for_fix(
             model_->chat(), {known, diagnosis, "", model_->context_bytes(), experiment}))
      draft.tree.write(edit.path, std::move(edit.after));
    repair_.problem = "Neither a rule's patch nor the model's made it pass.";
    repair_.by_model = !draft.tree.edits().empty() && is_proved(std::move(draft));
    return repair_.by_model;
  }

  static bool is_honest(const source::FileEdit& edit) {
    const auto language = source::language_of(edit.path);
    const auto before =
        language && edit.before ? source::SyntaxTree::parse(*language, *edit.before) : std::nullopt;
    return before && diagnose::objection_to_fix({edit.path, *before}, *edit.after, true).empty();
  }

  bool is_proved(Draft draft) {
    if (!std::ranges::all_of(draft.tree.edits(), is_honest)) return false;
    move_to(draft);
    if (lab_.observe(lab_.run(reproduction_.condition, &test_), test_).result != Result::passed ||
        !suite_is_no_worse(draft))
      return false;
    lab_.harness().say("A patch makes it pass. Proving that.");
    FixCheck check = plan_fix_check(test_.id, &reproduction_, {});
    run_fix_checks(lab_, {&check, 1});
    if (lab_.left() <= Seconds{}) throw OutOfTime{};
    if (check.count.failures > 0 && check.condition != reproduction_.condition && !partial_)
      partial_ = {draft, check.condition};
    if (!check.is_proved()) return false;
    repair_.check = std::move(check);
    repair_.state = draft.state;
    done_ = std::move(draft);
    return true;
  }

  std::set<execute::TestName> passing_in_the_suite() {
    std::set<execute::TestName> names;
    for (const TestResult& test : lab_.run(whole_suite(), nullptr).results) {
      if (test.outcome == Outcome::passed) names.insert(test.name);
    }
    return names;
  }

  /// The patch broke a test if that passed at first, fails twice with the patch, and passes again
  /// without.
  bool suite_is_no_worse(const Draft& draft) {
    std::set<execute::TestName> lost;
    for (const TestResult& test : lab_.first().results) {
      if (test.outcome == Outcome::passed) lost.insert(test.name);
    }
    for (const bool patched : {true, true, false}) {
      if (!patched) move_to({OverlayTree{checkout_.tree()}});
      const std::set<execute::TestName> passing = passing_in_the_suite();
      std::erase_if(
          lost, [&](const execute::TestName& name) { return passing.contains(name) == patched; });
      if (!patched) move_to(draft);
      if (lost.empty()) return true;
    }
    broke_another_ = true;
    repair_.problem =
        fmt::format("A patch made it pass, but broke {}.", lab_.find(*lost.begin())->id);
    return false;
  }

  /// If the test now fails only in another order, keeps the patch and finds that order's polluter.
  bool follow_other_polluter() {
    if (!partial_) return false;
    done_ = partial_->first;
    move_to(done_);
    Inquiry inquiry{lab_, test_, {}};
    const Lead lead{partial_->second, inquiry.attempt(partial_->second)};
    repair_.problem = "A patch fixed one polluter, but the test still fails in other orders.";
    if (lead.seen.result != Result::failed || !inquiry.follow(lead)) return false;
    reproduction_ = inquiry.conclude().best;
    checkout_.place(reproduction_);
    return !polluters_of(reproduction_).empty();
  }

  CheckoutLab& checkout_;
  Lab& lab_ = checkout_.lab;
  Reproduction reproduction_;
  llm::Session* model_;
  const TestResult& test_ = *lab_.find(reproduction_.test);
  Observation failure_;
  Draft done_{OverlayTree{checkout_.tree()}};
  /// The first patch that fixed the condition but not every order, with an order that still fails.
  std::optional<std::pair<Draft, Condition>> partial_;
  bool broke_another_ = false;

  Repair repair_;
};

}  // namespace repairing
}  // namespace

Repaired repair(CheckoutLab& checkout, const Reproduction& reproduction, llm::Session* model) {
  return repairing::Repairer{checkout, reproduction, model}.run();
}

}  // namespace flaky::experiment
