#include "diagnose/code/snippet.hpp"

#include <algorithm>

namespace flaky::diagnose {

std::unique_ptr<Snippet> Snippet::parse(std::string code,
                                        std::optional<source::Language> language) {
  using source::Language;
  const auto candidates = language ? std::vector{*language}
                                   : std::vector{Language::java, Language::python, Language::go,
                                                 Language::tsx, Language::ruby};
  // Go and Python need the last line to end.
  code += '\n';
  std::optional<source::SyntaxTree> best;
  for (const Language candidate : candidates) {
    auto tree = source::SyntaxTree::parse(candidate, code);
    if (tree && (!best || tree->error_count() < best->error_count())) best = std::move(tree);
    if (best && (language || best->error_count() == 0)) break;
  }
  return best ? std::make_unique<Snippet>(std::move(*best)) : nullptr;
}

Snippet::Snippet(source::SyntaxTree syntax)
    : syntax_{std::move(syntax)},
      file_{"", syntax_},
      whole_{.kind = UnitKind::test, .node = syntax_.root(), .scope = syntax_.root().span()} {}

CodeContext Snippet::context() const {
  for (const UnitKind kind : {UnitKind::test, UnitKind::function}) {
    const auto test = std::ranges::find(file_.units, kind, &CodeUnit::kind);
    if (test != file_.units.end()) return context_of(file_, *test, {}, nullptr);
  }
  return {{&file_, &whole_, std::vector(whole_.statements().size(), 1.0)}};
}

}  // namespace flaky::diagnose
