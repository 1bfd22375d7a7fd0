#pragma once

#include <string>
#include <string_view>

#include "model/findings.hpp"

namespace flaky::render {

/// What stands in the page's script and style elements.
std::string page_script();
std::string_view page_style();

/// The SHA-256 of each of those, in base64, by which the page's security policy allows them.
struct PageDigests {
  std::string script;
  std::string style;
};

/// The report as one page that loads nothing and may run no script but its own.
std::string html(Repositories repositories, const PageDigests& digests);

}  // namespace flaky::render
