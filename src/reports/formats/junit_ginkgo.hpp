#pragma once

#include "reports/formats/xml.hpp"
#include "reports/report.hpp"

namespace flaky::reports {

/// Ginkgo tells of a spec's earlier attempts only in its log.
void read_ginkgo_attempts(xml::Node node, Case& test, Report& report);

}  // namespace flaky::reports
