#pragma once

#include "reports/formats/xml.hpp"
#include "reports/report.hpp"

namespace flaky::reports {

/// Tells which runner wrote a `<testsuite>`, and so what its repeated names mean. `root` is the
/// outermost element around it.
Suite junit_dialect(xml::Node root, xml::Node suite);

/// Whether the text ends like the name of a JavaScript or TypeScript file.
bool is_script_file(std::string_view path);

}  // namespace flaky::reports
