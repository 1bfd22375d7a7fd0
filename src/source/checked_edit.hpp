#pragma once

#include <string>
#include <vector>

#include "source/marker.hpp"
#include "source/project.hpp"
#include "source/splice.hpp"

// The only two ways in which a file is changed. Each edits one file, parses it again, and leaves
// it as it was unless it has no new syntax error and the same tests.
namespace flaky::source {

struct Marking {
  Marker marker;
  std::vector<Splice> splices;
  bool adds_support = false;
};

/// Also requires that taking the markers off gives back the same bytes. Gives what went wrong, as
/// a phrase, or nothing.
std::string write_markers(Project& project, std::vector<Marking> markings);
/// Takes off those that are present, and then any support that has lost its last user.
bool erase_markers(Project& project, const std::vector<Marker>& markers);

}  // namespace flaky::source
