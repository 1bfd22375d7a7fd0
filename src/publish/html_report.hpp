#pragma once

#include <string>

#include "model/findings.hpp"

namespace flaky::publish {

/// `render::html`, with the digests that let its own script and style work.
std::string html_report(Repositories repositories);

}  // namespace flaky::publish
