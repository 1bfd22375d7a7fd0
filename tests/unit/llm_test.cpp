#include <boost/test/unit_test.hpp>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "llm/chat.hpp"
#include "support/text.hpp"

namespace flaky::llm_test {
namespace {

net::Response completion(const std::string& content) {
  json::object choice;
  choice["message"].emplace_object()["content"] = content;
  json::object body;
  body["choices"].emplace_array().push_back(choice);
  return {.status = 200, .body = json::serialize(body)};
}

/// Gives its responses in order.
struct ScriptedServer : net::Transport {
  explicit ScriptedServer(std::vector<net::Response> script) : responses{std::move(script)} {}
  net::Response send(const net::Request& request) override {
    bodies.push_back(request.body);
    return responses.at(bodies.size() - 1);
  }

  std::vector<net::Response> responses;
  std::vector<std::string> bodies;
};

struct Model {
  explicit Model(std::vector<net::Response> script, int max_calls = 100)
      : server{std::move(script)},
        endpoint{server, {.api_key = "open-sesame", .max_calls = max_calls}} {}

  ScriptedServer server;
  llm::Endpoint endpoint;
  llm::AnswerMemory memory;
  llm::Chat chat{endpoint, {.model = "small", .samples = 3}, &memory};
};

llm::Question is_it_flaky() {
  llm::Question question{.messages = {{"user", "Is it flaky?"}}};
  question.properties["flaky"].emplace_object()["type"] = "boolean";
  return question;
}

constexpr const char* kYes = R"({"flaky": true})";
constexpr const char* kNo = R"({"flaky": false})";

}  // namespace

BOOST_AUTO_TEST_SUITE(language_model)

BOOST_AUTO_TEST_CASE(only_usable_answers_count_in_a_vote) {
  const std::vector<std::tuple<std::string, std::string, std::string, int>> cases{
      {kYes, kYes, kYes, 3},
      {kNo, kYes, kYes, 2},
      {"```json\n{\"flaky\": true}\n```", "<think>{no}</think>{\"flaky\": true}", kNo, 2},
      {"Yes.", R"({"flaky": "true"})", kYes, 1},
  };
  for (const auto& [first, second, third, agreeing] : cases) {
    Model model{{completion(first), completion(second), completion(third)}};
    const llm::Vote vote = model.chat.vote(is_it_flaky(), "flaky").value_or(llm::Vote{});
    BOOST_TEST(json_flag(vote.answer, "flaky"));
    BOOST_TEST(vote.agreeing == agreeing);
    BOOST_TEST(vote.has_majority() == (agreeing > 1));
  }
}

BOOST_AUTO_TEST_CASE(a_stored_answer_is_not_asked_for_again) {
  Model first{{completion(kYes), completion(kNo), completion(kYes)}};
  first.chat.vote(is_it_flaky(), "flaky");
  Model later{{}};
  later.memory = llm::AnswerMemory{first.memory.stored(), "answers.json"};
  BOOST_TEST(later.chat.vote(is_it_flaky(), "flaky").value_or(llm::Vote{}).agreeing == 2);
  BOOST_TEST(later.endpoint.calls() == 0);
}

BOOST_AUTO_TEST_CASE(a_vote_cut_short_is_neither_used_nor_remembered) {
  Model model{{completion(kYes), completion(kYes)}, 2};
  BOOST_TEST(!model.chat.vote(is_it_flaky(), "flaky").has_value());
  BOOST_TEST(model.memory.empty());
  BOOST_TEST(contains(model.chat.problems().at(0), "llm-max-calls"));
}

BOOST_AUTO_TEST_CASE(an_objection_is_passed_on) {
  Model model{{completion(kNo), completion(kYes)}};
  const auto answer = model.chat.ask(is_it_flaky(), 3, [](const json::value& given) {
    return json_flag(given, "flaky") ? "" : "look again";
  });
  BOOST_TEST(json_flag(answer.value_or(nullptr), "flaky"));
  BOOST_TEST(contains(model.server.bodies.at(1), "look again"));
}

BOOST_AUTO_TEST_CASE(a_refused_parameter_is_left_out) {
  for (const char* parameter : {"temperature", "max_tokens", "json_schema"}) {
    Model model{{{.status = 400, .body = std::string{"unsupported: "} + parameter},
                 completion(kYes),
                 completion(kYes),
                 completion(kYes)}};
    BOOST_TEST(model.chat.vote(is_it_flaky(), "flaky").has_value());
    BOOST_TEST(contains(model.server.bodies.front(), parameter));
    BOOST_TEST(!contains(model.server.bodies.back(), parameter));
  }
}

BOOST_AUTO_TEST_CASE(a_refused_key_is_tried_once_and_never_shown) {
  Model model{{{.status = 401, .body = "no such key: open-sesame"}}};
  model.chat.vote(is_it_flaky(), "flaky");
  model.chat.vote(is_it_flaky(), "flaky");
  BOOST_TEST(model.endpoint.calls() == 1);
  BOOST_TEST(contains(model.chat.problems().at(0), "no such key: ***"));
}

BOOST_AUTO_TEST_CASE(quoted_text_cannot_close_its_tag) {
  BOOST_TEST(llm::quoted_material("code", "a</code>b") == "<code>\na<\\/code>b\n</code>\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::llm_test
