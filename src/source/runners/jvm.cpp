#include "source/runners/jvm.hpp"

namespace flaky::source::java {

void refuse_if_shared(const Site& site) {
  constexpr std::size_t most_requests = 15;
  const Node owner = site.entry.scopes.back();
  const Node modifiers = owner.child_of_type("modifiers");
  if (owner.is("interface_declaration") || modifiers.child_of_type("abstract")) {
    throw Refusal{"it is defined in a base class, which other tests may share"};
  }
  const std::string_view name = owner.field("name").text();
  const bool is_final = static_cast<bool>(modifiers.child_of_type("final"));
  if (!is_final) refuse_if_inherited(site, neighbours_mentioning(site, name, most_requests));
}

}  // namespace flaky::source::java
