#include "evaluation/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/causes.hpp"
#include "diagnose/code/context.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"

namespace flaky::evaluation {
namespace {

using Records = std::vector<json::value>;

bool has_text(const json::value& record, std::string_view key) {
  return !trim(json_text(record, key)).empty();
}

std::optional<source::Language> language_in(const json::value& record) {
  const std::string name = lowercase(json_text(record, "language"));
  if (name.empty()) return source::language_of(json_text(record, "file"));
  using enum source::Language;
  for (const source::Language language :
       {python, javascript, typescript, tsx, java, go, ruby, rust}) {
    if (source::name_of(language) == name) return language;
  }
  if (const auto by_extension = source::language_of("test." + name)) return by_extension;
  throw Error{fmt::format("\"{}\" is not one of python, javascript, typescript, java, go and ruby.",
                          flaky::truncate(name, 40))};
}

/// Only the syntax tree is used from here on, so layout and comments cannot leak a label.
std::unique_ptr<diagnose::Snippet> snippet_in(const json::value& record, bool with_context) {
  if (!has_text(record, "code")) return nullptr;
  std::string code = json_text(record, "code");
  if (with_context) code += "\n\n" + json_text(record, "context");
  return diagnose::Snippet::parse(std::move(code), language_in(record));
}

template <class Answer>
std::vector<std::string> answer_each(const Records& records, const Answer& answer) {
  std::vector<std::string> answers;
  Progress progress{"Answering"};
  for (const json::value& record : records) {
    progress.show(answers.size(), records.size());
    answers.emplace_back(answer(record));
  }
  return answers;
}

// A model is scored on its own: where it has no majority, the rules do not step in.

std::vector<std::string> answer_flakiness(const Records& records, const TaskSettings& settings,
                                          llm::Session* model) {
  return answer_each(records, [&](const json::value& record) {
    const auto snippet = snippet_in(record, settings.rating.with_context);
    if (!snippet) return kUnknownCause;
    const auto rating = diagnose::rate(snippet->context(), settings.rating, settings.rules,
                                       model != nullptr ? &model->chat() : nullptr);
    if (model != nullptr && !(rating.opinion && rating.opinion->has_majority())) {
      return kUnknownCause;
    }
    return rating.risky ? kFlakyLabel : kNotFlakyLabel;
  });
}

std::vector<std::string> answer_cause(const Records& records, const TaskSettings& settings,
                                      llm::Session* model) {
  const bool with_context = settings.rating.with_context;
  return answer_each(records, [&](const json::value& record) {
    diagnose::Case known;
    const auto snippet = snippet_in(record, with_context);
    if (snippet) {
      known.code = snippet->context();
      known.language = diagnose::rule_language(snippet->language());
      if (!with_context) known.code.resize(1);
    }
    if (has_text(record, "message") || has_text(record, "trace")) {
      known.failures.push_back({json_text(record, "message"), json_text(record, "trace")});
    }
    if (model == nullptr) return weigh(known, settings.rules).conclusion().cause;
    const auto opinion = ask_for_cause(model->chat(), known, model->context_bytes());
    return opinion && opinion->has_majority() ? opinion->answer : std::string{kUnknownCause};
  });
}

std::optional<std::string> flakiness_of(const json::value& record) {
  language_in(record);
  return has_text(record, "code") ? flaky_label(record) : std::nullopt;
}

std::optional<std::string> cause_of(const json::value& record) {
  language_in(record);
  const bool described =
      has_text(record, "code") || has_text(record, "message") || has_text(record, "trace");
  return described ? cause_label(record) : std::nullopt;
}

bool names_a_cause(const json::value& record) {
  return has_text(record, "cause") || has_text(record, "category") ||
         diagnose::cause_named(json_text(record, "label"));
}

}  // namespace

Task flakiness_task() {
  const auto only_says_whether = [](const json::value& record) {
    return has_text(record, "code") && !names_a_cause(record) &&
           !(json_at(record, "flaky").is_null() && json_at(record, "label").is_null());
  };
  return {.name = "flaky",
          .suits = [=](const Records& all) { return std::ranges::any_of(all, only_says_whether); },
          .label = flakiness_of,
          .answer = answer_flakiness};
}

Task cause_task() {
  return {.name = "cause",
          .suits = [](const Records& all) { return std::ranges::any_of(all, names_a_cause); },
          .label = cause_of,
          .answer = answer_cause};
}

}  // namespace flaky::evaluation
