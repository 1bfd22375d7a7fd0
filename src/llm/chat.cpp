#include "llm/chat.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "crypto/crypto.hpp"
#include "support/files.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"
#include "support/ranges.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::llm {
namespace {

constexpr std::size_t kMostAnswersKept = 20'000;

constexpr std::size_t kMostProblemsKept = 5;

json::object answer_schema(const json::object& properties) {
  return {{"type", "object"},
          {"properties", properties},
          {"required", json_list(properties, &json::key_value_pair::key)},
          {"additionalProperties", false}};
}

bool fits_schema(const json::value& value, const json::value& schema) {
  const json::array& allowed = json_array(schema, "enum");
  if (!allowed.empty()) return is_among(value, allowed);
  const std::string type = json_text(schema, "type");
  if (type == "string") return value.is_string();
  if (type == "boolean") return value.is_bool();
  if (type == "array") return value.is_array();
  if (type == "object") return value.is_object();
  return value.is_number();
}

std::string fault_of_answer(const json::value& answer, const json::object& properties) {
  if (!answer.is_object()) return "the answer was not a JSON object";
  for (const auto& property : properties) {
    if (!fits_schema(json_at(answer, property.key()), property.value())) {
      return fmt::format("the answer had no valid \"{}\"", std::string_view{property.key()});
    }
  }
  return {};
}

/// Extracts the JSON object. Without a response format, models add reasoning or a code fence.
json::value object_within(std::string_view content) {
  if (const auto thought = content.find("</think>");
      thought != std::string_view::npos && trim(content).starts_with("<think>")) {
    content.remove_prefix(thought);
  }
  const auto first = content.find('{');
  const auto last = content.rfind('}');
  if (last == std::string_view::npos || first > last) return nullptr;
  return json_or_null(content.substr(first, last - first + 1));
}

std::optional<Vote> count_votes(const json::array& answers, const std::string& ballot) {
  std::optional<Vote> best;
  for (const json::value& answer : answers) {
    if (!answer.is_object()) continue;
    const auto agreeing = std::ranges::count_if(answers, [&](const json::value& other) {
      return json_at(other, ballot) == json_at(answer, ballot);
    });
    if (!best || agreeing > best->agreeing) {
      best = Vote{answer, static_cast<int>(agreeing), static_cast<int>(answers.size())};
    }
  }
  return best;
}

/// Code takes more tokens than prose, so this errs on the safe side for both.
constexpr std::size_t kBytesPerToken = 3;

}  // namespace

AnswerMemory::AnswerMemory(std::string_view text, std::string_view source) {
  const json::value stored = parse_json(text, source);
  const auto* answers = json_at(stored, "answers").if_object();
  if (json_integer(stored, "schema") != 1 || answers == nullptr) {
    throw Error{fmt::format("{}: not a file of remembered answers.", source)};
  }
  for (const auto& entry : *answers) {
    if (entry.value().is_object()) answers_[entry.key()] = entry.value();
  }
  session_ = json_integer(stored, "session").value_or(0) % 1'000'000'000 + 1;
}

const json::value* AnswerMemory::recall(std::string_view question) {
  json::value* entry = answers_.if_contains(sha256(question));
  if (entry == nullptr) return nullptr;
  entry->as_object()["used"] = session_;
  return &json_at(*entry, "answer");
}

void AnswerMemory::remember(std::string_view question, json::value answer) {
  answers_[sha256(question)] = {{"answer", std::move(answer)}, {"used", session_}};
  changed_ = true;
}

std::string AnswerMemory::stored() const {
  auto entries = transformed(answers_, [](const auto& entry) { return &entry; });
  std::ranges::stable_sort(entries, std::greater{},
                           [](const auto* entry) { return json_integer(entry->value(), "used"); });
  entries.resize(std::min(entries.size(), kMostAnswersKept));
  json::object kept;
  for (const auto* entry : entries) kept.insert(*entry);
  return pretty_json({{"schema", 1}, {"session", session_}, {"answers", std::move(kept)}});
}

std::string quoted_material(std::string_view tag, std::string_view text) {
  const std::string closing = fmt::format("</{}", tag);
  const std::string safe =
      replace_all(redact(clean_text(text)), closing, fmt::format("<\\/{}", tag));
  return fmt::format("<{}>\n{}\n{}>\n", tag, safe, closing);
}

Chat::Chat(Endpoint& endpoint, ChatSettings settings, AnswerMemory* memory)
    : endpoint_{endpoint}, settings_{std::move(settings)}, memory_{memory} {}

std::optional<Vote> Chat::vote(const Question& question, const std::string& ballot) {
  const std::string key = memory_key(question, settings_.samples);
  if (const json::value* known = memory_ != nullptr && !show_ ? memory_->recall(key) : nullptr) {
    const json::array& answers = json_array(*known, "");
    const bool sound = std::ranges::all_of(answers, [&](const json::value& answer) {
      return answer.is_null() || fault_of_answer(answer, question.properties).empty();
    });
    if (sound) return count_votes(answers, ballot);
  }
  json::array answers;
  for (int taken = 0; taken < settings_.samples; ++taken) {
    auto next = sample(question);
    // Discard an incomplete vote, which could go the other way next time.
    if (!next) return std::nullopt;
    if (!next->fault.empty()) note(next->fault);
    answers.push_back(next->fault.empty() ? std::move(next->answer) : json::value{});
  }
  auto result = count_votes(answers, ballot);
  if (result && memory_ != nullptr) memory_->remember(key, std::move(answers));
  return result;
}

std::optional<json::value> Chat::ask(const Question& question, int attempts, const Review& review) {
  const std::string key = memory_key(question, 1);
  if (const json::value* known = memory_ != nullptr && !show_ ? memory_->recall(key) : nullptr) {
    if (known->is_null()) return std::nullopt;
    if (fault_of_answer(*known, question.properties).empty() && review(*known).empty()) {
      return *known;
    }
  }
  Question conversation = question;
  bool reviewed = false;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    auto next = sample(conversation);
    if (!next) return std::nullopt;
    if (!next->fault.empty()) note(next->fault);
    const std::string objection = next->fault.empty() ? review(next->answer) : next->fault;
    reviewed = reviewed || next->fault.empty();
    if (objection.empty()) {
      if (memory_ != nullptr) memory_->remember(key, next->answer);
      return std::move(next->answer);
    }
    conversation.messages = question.messages;
    if (!next->content.empty()) {
      conversation.messages.push_back({"assistant", flaky::truncate(next->content, 4000)});
      conversation.messages.push_back(
          {"user", fmt::format("That cannot be used: {}. Answer again.", objection)});
    }
  }
  // Cache the failure too, so that later runs spend their calls on other questions.
  if (memory_ != nullptr && reviewed) memory_->remember(key, nullptr);
  return std::nullopt;
}

std::vector<std::string> Chat::problems() const {
  return transformed(problems_, [](const std::string& problem) {
    return fmt::format("Some of the model's advice is missing: {}{}", problem,
                       problem.ends_with('.') ? "" : ".");
  });
}

json::value Chat::request_body(const Question& question) const {
  const json::object schema = answer_schema(question.properties);
  json::array messages;
  for (const auto& [role, content] : question.messages) {
    // Not every server shows the model its `response_format`, so the first message repeats it.
    const std::string suffix =
        messages.empty()
            ? "\n\nAnswer with one JSON object with these properties, and nothing else: " +
                  json::serialize(question.properties)
            : "";
    messages.push_back({{"role", role}, {"content", content + suffix}});
  }
  json::object body{{"model", settings_.model}, {"messages", std::move(messages)}};
  // Try the old name first: a server that needs the new one says so, but an older server would
  // silently ignore the new one.
  body[new_token_limit_ ? "max_completion_tokens" : "max_tokens"] = settings_.answer_tokens;
  if (send_temperature_) body["temperature"] = 0;
  if (format_ == Format::schema) {
    body["response_format"] = {
        {"type", "json_schema"},
        {"json_schema", {{"name", "answer"}, {"strict", true}, {"schema", schema}}}};
  } else if (format_ == Format::object) {
    body["response_format"] = json::object{{"type", "json_object"}};
  }
  return body;
}

std::string Chat::memory_key(const Question& question, int samples) const {
  json::array key{settings_.model, samples, question.properties, question.identity};
  if (question.identity.empty()) {
    for (const ChatMessage& message : question.messages) key.emplace_back(message.content);
  }
  return json::serialize(key);
}

std::optional<Chat::Sample> Chat::sample(const Question& question) {
  if (show_) {
    show_(request_body(question));
    return std::nullopt;
  }
  json::value completion;
  for (bool answered = false; !answered;) {
    try {
      completion = endpoint_.post("/chat/completions", request_body(question));
      answered = true;
    } catch (const ModelError& error) {
      if (drop_rejected_parameter(error)) continue;
      note(error.what());
      return std::nullopt;
    }
  }
  const json::array& choices = json_array(completion, "choices");
  if (choices.empty()) {
    note("the server's reply held no completion");
    return std::nullopt;
  }
  Sample result{.content = json_text(choices[0], "message/content")};
  const std::string finish = json_text(choices[0], "finish_reason");
  if (!json_text(choices[0], "message/refusal").empty() || finish == "content_filter") {
    result.fault = "the model refused to answer";
  } else if (finish == "length") {
    result.fault = "the answer was cut off (llm-answer-tokens)";
  } else {
    result.answer = object_within(result.content);
    result.fault = fault_of_answer(result.answer, question.properties);
  }
  return result;
}

bool Chat::drop_rejected_parameter(const ModelError& error) {
  if (error.status() != 400 && error.status() != 422) return false;
  const std::string complaint = lowercase(error.what());
  if (send_temperature_ && contains(complaint, "temperature")) {
    send_temperature_ = false;
  } else if (!new_token_limit_ && contains(complaint, "max_tokens")) {
    new_token_limit_ = true;
  } else if (format_ != Format::prose &&
             (contains(complaint, "response_format") || contains(complaint, "json_schema") ||
              contains(complaint, "json_object"))) {
    format_ = format_ == Format::schema ? Format::object : Format::prose;
  } else {
    return false;
  }
  return true;
}

void Chat::note(std::string problem) {
  const bool final_word = problem == endpoint_.closed_because();
  if ((final_word || problems_.size() < kMostProblemsKept) && !is_among(problem, problems_)) {
    problems_.push_back(std::move(problem));
  }
}

Session::Session(std::unique_ptr<net::Transport> transport, const SessionSettings& settings)
    : transport_{std::move(transport)},
      endpoint_{*transport_, settings.endpoint},
      chat_{endpoint_, settings.chat, settings.remember ? &memory_ : nullptr},
      context_bytes_{kBytesPerToken * static_cast<std::size_t>(settings.context_tokens)},
      only_showing_{settings.show_requests != nullptr},
      memory_file_{settings.remember ? settings.memory_file : ""} {
  if (only_showing_) {
    chat_.only_show([out = settings.show_requests](const json::value& body) {
      *out << json::serialize(body) << '\n';
    });
  }
  if (!is_there(memory_file_)) return;
  try {
    memory_ = AnswerMemory{read_file(memory_file_), memory_file_};
  } catch (const Error& error) {
    log::warn(std::string{error.what()} + " It is left alone, and no answer is remembered.");
    memory_file_.clear();
  }
}

std::vector<std::string> Session::finish() {
  std::vector<std::string> problems = chat_.problems();
  if (memory_.changed() && !memory_file_.empty()) {
    try {
      std::error_code reported_by_the_write;
      fs::create_directories(fs::path{memory_file_}.parent_path(), reported_by_the_write);
      write_file(memory_file_, memory_.stored());
    } catch (const Error& error) {
      problems.push_back("The model's answers were not saved: " + std::string{error.what()});
    }
  }
  for (const auto& problem : problems) log::warn(problem);
  return problems;
}

}  // namespace flaky::llm
