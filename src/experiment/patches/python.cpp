#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "experiment/patches/patches.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {
namespace python_patching {

using source::Node;
using source::Splice;
using Kind = LeftState::Kind;

bool has_word(std::string_view text, std::string_view word) {
  return RE2::PartialMatch(text, R"(\b)" + RE2::QuoteMeta(word) + R"(\b)");
}

bool is_import(Node node) { return contains(node.type(), "import"); }

/// The start of the class or function that holds the test, above its comments.
std::size_t top_of(const TestSource& test) {
  std::size_t top = test.definition.span.begin;
  for (const Node node : test.file.root().children()) {
    if (node.span().holds(test.definition.node)) top = node.span().begin;
  }
  while (top > 0 && test.text()[source::line_start(test.text(), top - 1)] == '#')
    top = source::line_start(test.text(), top - 1);
  return top;
}

/// `statements` are whole lines. They go before the imports of their kind, or else after all.
Splice add_imports(const TestSource& test, const std::set<std::string>& statements) {
  std::string lines;
  for (const std::string& statement : statements) {
    if (!RE2::PartialMatch(test.text(), "(?m)^" + RE2::QuoteMeta(statement) + R"(\s*$)"))
      lines += statement + "\n";
  }
  std::size_t at = 0;
  for (const Node node : test.file.root().children()) {
    if (is_import(node) && node.span().end <= top_of(test))
      at = source::next_line(test.text(), node.span().end - 1);
  }
  if (at > 0 || lines.empty()) return source::insert_lines(test.text(), at, lines);
  const std::vector<Node> top = test.file.root().children();
  const Node first = top.at(top.front().first_child().is("string") && top.size() > 1 ? 1 : 0);
  return source::insert_lines(test.text(), std::min(first.span().begin, top_of(test)),
                              lines + (first.is("expression_statement") ? "\n" : "\n\n"));
}

Splice add_parameters(const TestSource& test, const std::vector<std::string>& names) {
  const Node list = test.function().field("parameters");
  const std::vector<Node> present = list.children();
  std::string added;
  for (const std::string& name : names) {
    if (!has_word(list.text(), name))
      added += (added.empty() && present.empty() ? "" : ", ") + name;
  }
  return source::insertion(present.empty() ? list.span().begin + 1 : present.back().span().end,
                           added);
}

/// If the test itself changes the folder or sets the variable, use `monkeypatch`, which undoes
/// that.
std::optional<std::string> with_monkeypatch(const TestSource& test, const LeftState& state) {
  static const RE2 change_of_folder{R"(\bos\.chdir\()"};
  const RE2 setting{
      fmt::format(R"((?m)^(\s*)os\.environ\[(['"]{}['"])\] = ([^#\r\n]*[^#\s,({{\[\\])(\r?)$)",
                  RE2::QuoteMeta(state.name))};
  std::string body{test.body().text()};
  const int replaced = state.kind == Kind::working_folder
                           ? RE2::GlobalReplace(&body, change_of_folder, "monkeypatch.chdir(")
                       : state.kind == Kind::variable
                           ? RE2::GlobalReplace(&body, setting, R"(\1monkeypatch.setenv(\2, \3)\4)")
                           : 0;
  // unittest's methods take no fixtures.
  if (replaced == 0 || contains(test.text(), "TestCase")) return std::nullopt;
  return source::spliced(test.text(),
                         {add_parameters(test, {"monkeypatch"}), {test.body().span(), body}});
}

void add_code_for_file(LeftState& file) {
  const std::string path =
      fmt::format("pathlib.Path({})", json::serialize(json::string{file.name}));
  file.save = "§ = " + path + ".resolve()";
  file.imports = {"pathlib"};
  if (!file.is_new) {
    file.save += "\n§_content = §.read_bytes()";
    file.restore = "§.write_bytes(§_content)";
    return;
  }
  if (file.is_folder) file.imports.emplace_back("shutil");
  file.restore =
      file.is_folder ? "shutil.rmtree(§, ignore_errors=True)" : "§.unlink(missing_ok=True)";
  file.reset = replace_all(file.restore, "§", path);
}

/// With no `options`, only the test uses the fixture.
std::string with_fixture(const TestSource& test, const std::vector<LeftState>& state,
                         std::string_view options) {
  std::set<std::string> imports{"import pytest"};
  std::set<std::string> fixtures;
  for (const LeftState& one : state) {
    for (const std::string& module : one.imports) imports.insert("import " + module);
    fixtures.insert(one.fixtures.begin(), one.fixtures.end());
  }
  const SavingCode code{state, ""};
  std::string name = "restore_" + word_for(state.front());
  const auto definition = [&] {
    return test.insert(top_of(test),
                       fmt::format("@pytest.fixture{}\ndef {}({}):\n{}\n\n", options, name,
                                   join({fixtures.begin(), fixtures.end()}, ", "),
                                   indented(code.save + "yield\n" + code.restore)));
  };
  // Polluters in one file share the fixture that the first of them got.
  while (has_word(test.text(), name) && !contains(test.text(), definition().text)) name += "_too";
  std::vector<Splice> splices{add_imports(test, imports)};
  if (!has_word(test.text(), name)) splices.push_back(definition());
  if (options.empty())
    splices.push_back(test.insert(test.definition.span.begin,
                                  fmt::format("@pytest.mark.usefixtures(\"{}\")\n", name)));
  return source::spliced(test.text(), std::move(splices));
}

}  // namespace python_patching
}  // namespace

std::vector<std::string> python_patches(const TestSource& test, std::vector<LeftState> state) {
  using namespace python_patching;
  for (LeftState& one : state) {
    if (one.kind == Kind::file) add_code_for_file(one);
  }
  std::vector<std::string> patches;
  if (auto patch = state.size() == 1 ? with_monkeypatch(test, state.front()) : std::nullopt)
    patches.push_back(std::move(*patch));
  // Wider scopes also cover the file's other polluters, and state that a class sets up once.
  for (const char* options : {"", "(autouse=True)", "(autouse=True, scope=\"class\")",
                              "(autouse=True, scope=\"module\")"})
    patches.push_back(with_fixture(test, state, options));
  return patches;
}

std::optional<std::string> with_reset(const TestSource& test, std::vector<LeftState> state) {
  using namespace python_patching;
  std::set<std::string> imports;
  std::vector<std::string> fixtures;
  std::string code;
  for (LeftState& one : state) {
    if (one.kind == Kind::file) add_code_for_file(one);
    if (one.reset.empty()) return std::nullopt;
    code += one.reset + "\n";
    for (const std::string& module : one.imports) imports.insert("import " + module);
    fixtures.insert(fixtures.end(), one.fixtures.begin(), one.fixtures.end());
  }
  if (code.empty() || test.definition.language != source::Language::python) return std::nullopt;
  return source::spliced(test.text(), {add_imports(test, imports), add_parameters(test, fixtures),
                                       test.insert_first(code)});
}

std::vector<std::string> unsharing_patches(const TestSource& test) {
  static const RE2 scope{R"((?:,\s*)?scope\s*=\s*['"]\w+['"]\s*(\))|scope\s*=\s*['"]\w+['"],\s*)"};
  std::vector<std::string> patches;
  if (test.definition.language != source::Language::python) return patches;
  for (const source::Node node : test.file.root().children()) {
    std::string text{node.text()};
    const source::Node name =
        node.field("definition") ? node.field("definition").field("name") : source::Node{};
    if (node.span().holds(test.definition.node)) {
      for (const auto& [once, each] : {std::pair{"setup_class", "setup_method"},
                                       {"teardown_class", "teardown_method"},
                                       {"setUpClass", "setUp"},
                                       {"tearDownClass", "tearDown"}}) {
        if (!contains(text, fmt::format("def {}(", each)))
          text = replace_all(text, fmt::format("def {}(", once), fmt::format("def {}(", each));
      }
    } else if (name &&
               python_patching::has_word(test.function().field("parameters").text(), name.text())) {
      RE2::Replace(&text, scope, R"(\1)");
    }
    if (text != node.text()) patches.push_back(source::spliced(test.text(), {{node.span(), text}}));
  }
  return patches;
}

std::vector<source::Splice> python_needs(const TestSource& borrower, const TestSource& lender,
                                         std::string_view code) {
  using namespace python_patching;
  std::set<std::string> imports;
  for (const Node statement : lender.file.root().children()) {
    const std::vector<Node> parts = statement.children();
    const auto is_used = [&](Node part) {
      const std::string_view name = part.field("alias") ? part.field("alias").text() : part.text();
      return part != statement.field("module_name") && has_word(code, name) &&
             !has_word(borrower.text(), name);
    };
    if (is_import(statement) && std::ranges::any_of(parts, is_used))
      imports.emplace(statement.text());
  }
  std::vector<std::string> fixtures;
  for (const Node parameter : lender.function().field("parameters").children()) {
    const std::string_view name =
        parameter.is("identifier") ? parameter.text() : parameter.first_child().text();
    if (name != "self" && has_word(code, name)) fixtures.emplace_back(name);
  }
  return {add_imports(borrower, imports), add_parameters(borrower, fixtures)};
}

}  // namespace flaky::experiment
