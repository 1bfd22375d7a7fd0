#pragma once

#include "reports/formats/xml.hpp"
#include "reports/report.hpp"

/// Each takes the whole document, since reports that were joined with `cat` have several roots.
namespace flaky::reports {

void read_junit(xml::Node document, Report& report);
void read_trx(xml::Node document, Report& report);
void read_nunit(xml::Node document, Report& report);
void read_xunit(xml::Node document, Report& report);
void read_testng(xml::Node document, Report& report);

}  // namespace flaky::reports
