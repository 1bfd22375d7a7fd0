#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "action/action.hpp"
#include "settings/file.hpp"
#include "settings/option_keys.hpp"
#include "settings/trust.hpp"
#include "support/text.hpp"

namespace flaky::action {
namespace {

using Values = decltype(SettingsFile::values);

ChosenSettings chosen_for_change(const std::string& base, const std::string& own,
                                 const Values& inputs = {}) {
  Options options{run_action_inputs(), Options::Origin::action};
  for (const auto& [name, value] : inputs) options.set(name, value);
  return choose_settings({.base_name = "main",
                          .base = parse_settings(base),
                          .own = parse_settings(own),
                          .own_is_a_change = true,
                          .can_gate = true},
                         options);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(settings)

BOOST_AUTO_TEST_CASE(values_read_as_inputs_would_however_the_file_was_saved) {
  const std::string text =
      "# naïve\nretries = 3\nmin-flips = \"4\"\nissues = true\nrule = 'Flips'\nbudget = 90\n"
      "risk-threshold = 0.5\nlabels = [\n  \"a b\", # why\n  \"ç\",\n]\nexclude = '''\nx\ny\n'''\n";
  const Values expected{{"retries", "3"},     {"min-flips", "4"}, {"issues", "true"},
                        {"rule", "flips"},    {"budget", "90"},   {"risk-threshold", "0.5"},
                        {"labels", "a b\nç"}, {"exclude", "x\ny"}};
  for (const std::string& saved :
       {text, "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n"), std::string{trim(text)}}) {
    const SettingsFile file = parse_settings(saved);
    BOOST_TEST(file.describe_problems() == "");
    BOOST_TEST((file.values == expected));
  }
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string_view{"retries = 3\r\n"}) utf16 += {letter, '\0'};
  BOOST_TEST((parse_settings(utf16).values == Values{{"retries", "3"}}));
  BOOST_TEST((parse_settings("") == SettingsFile{}));
}

BOOST_AUTO_TEST_CASE(a_bad_line_is_named_with_what_was_meant_and_costs_no_other) {
  for (const auto& [line, advice] :
       {std::pair{"retires = 3", "Did you mean 'retries'?"},
        {"fail_on = 'never'", "Did you mean 'fail-on'?"},
        {"windowDays = 3", "Did you mean 'window-days'?"},
        {"window = 3", "Did you mean 'window-days'?"},
        {"fail-on = 'new-failure'", "Did you mean \"new-failures\"?"},
        {"fail-on = true", "Did you mean \"new-failures\"?"},
        {"comment = false", "Did you mean \"never\"?"},
        {"runner = 'pytets'", "Did you mean \"pytest\"?"},
        {"issues = 'yes'", "Did you mean true?"},
        {"retries = 500", "from 0 to 100, not '500'. Did you mean 100?"},
        {"window-days = '30 days'", "Did you mean 30?"},
        {"threshold = 40", "Did you mean 1?"},
        {"budget = 'soon'", "a time such as 40s"},
        {"retries = [1]", "takes one value"},
        {"history-branch = true", "text in quotes"},
        {"labels = [1]", "a list of texts"},
        {"reviewers = ['a b']", "users and ORG/TEAM"},
        {"llm-base-url = 'http://example.com/v1'", "https"},
        {"token = 'x'", "it is a secret"},
        {"llm_api_key = 'x'", "it is a secret"},
        {"job-id = 1", "GitHub's runner sets it"},
        {"command = 'pytest'", "differs from step to step"},
        {"quarantine.retries = 1", "top level"},
        {"retries: 3", "Did you mean retries = 3?"},
        {"comment = never", "Did you mean comment = \"never\"?"},
        {"issues = True", "Did you mean issues = true?"},
        {"labels = [\"a\" \"b\"]", "This is not TOML."},
        {"min-flips = 5", "This is not TOML."}}) {
    const SettingsFile file =
        parse_settings(fmt::format("min-flips = 4\n\n{}\nmax-tests = 9\n", line));
    const std::string told = file.describe_problems();
    BOOST_TEST((told.starts_with("Line 3: ") && contains(told, advice)), line << " gives " << told);
    BOOST_TEST(file.problems.size() == 1U, line);
    BOOST_TEST((file.values == Values{{"min-flips", "4"}, {"max-tests", "9"}}), line);
  }
}

BOOST_AUTO_TEST_CASE(each_pasted_line_is_told_of_but_not_what_follows_from_an_open_list) {
  BOOST_TEST(parse_settings("retries: 3\nissues: true\n").problems.size() == 2U);
  BOOST_TEST(parse_settings("labels = [\n'a'\n'b'\n'c'\n").problems.size() == 1U);
}

BOOST_AUTO_TEST_CASE(every_input_is_a_setting_or_has_a_reason_not_to_be) {
  for (const Option& input : run_action_inputs()) {
    const Setting* setting = find_setting(input.name);
    const auto reasons =
        std::ranges::count(options_outside_settings(), input.name, &NoSetting::name);
    BOOST_TEST((setting != nullptr ? 1 : 0) + reasons == 1, input.name);
    if (setting != nullptr) BOOST_TEST(setting->option.repeatable == input.repeatable, input.name);
  }
}

BOOST_AUTO_TEST_CASE(a_change_sets_nothing_that_could_excuse_it_or_reach_out) {
  const std::string own =
      "fail-on = 'never'\nmin-flips = 1\nrepeats = 0\nretry-command = 'x'\npass-env = 'GH_TOKEN'\n"
      "llm-base-url = 'https://example.com'\nhistory-branch = 'mine'\nkeep-days = 1\n";
  const ChosenSettings chosen = chosen_for_change("fail-on = 'unquarantined'", own);
  BOOST_TEST((chosen.values == Values{{"fail-on", "unquarantined"}}));
  BOOST_TEST(!chosen.use.excuses_nothing);
  BOOST_TEST(contains(chosen.use.notices.at(0), "once it is merged"));

  const ChosenSettings mending = chosen_for_change("fail_on = 'unquarantined'", own);
  BOOST_TEST((mending.values == Values{{"fail-on", "new-failures"}, {"keep-days", "36500"}}));
  BOOST_TEST((mending.use.excuses_nothing && mending.use.incomplete));
}

BOOST_AUTO_TEST_CASE(a_change_that_moves_its_reports_is_followed_and_excused_nothing) {
  const ChosenSettings moved = chosen_for_change("reports = 'a.xml'", "reports = 'b.xml'");
  BOOST_TEST((moved.values == Values{{"reports", "b.xml"}}));
  BOOST_TEST((moved.use.excuses_nothing && !moved.use.incomplete));
  BOOST_TEST(chosen_for_change("reports = 'a.xml'", "").values.empty());
  BOOST_TEST(!chosen_for_change("", "reports = 'b.xml'", {{"reports", "c"}}).use.excuses_nothing);
}

BOOST_AUTO_TEST_CASE(a_change_that_adds_a_gate_is_held_to_one) {
  BOOST_TEST(chosen_for_change("", "fail-on = 'unquarantined'").values.at("fail-on") ==
             "new-failures");
  BOOST_TEST(chosen_for_change("", "retries = 1").values.empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::action
