#include "render/ink.hpp"

#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::render {

std::string Ink::plain(std::string_view text) { return log::inert(clean_line(text)); }

}  // namespace flaky::render
