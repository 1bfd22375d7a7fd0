#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "app/collect/haul.hpp"

namespace flaky::app::collect {

using ProgressReport = std::function<void(std::size_t done, std::size_t total)>;

/// Adds runs' own results to a history, reading no report whose results it holds already.
class Folder {
 public:
  /// `listed` is every parcel that is known, whether wanted or not.
  Folder(Source& source, Haul& haul, Budget& budget, const std::vector<Parcel>& listed,
         ProgressReport progress);

  /// Reads as many as the budget allows, from the front and several at once. Returns the rest.
  std::vector<Parcel> fold(std::vector<Parcel> wanted);

 private:
  std::vector<Parcel> drop_covered(std::vector<Parcel> wanted);
  std::vector<Parcel> affordable(const std::vector<Parcel>& wanted);
  std::vector<Parcel> read_all(std::vector<Parcel> wanted);

  Source& source_;
  Haul& haul_;
  Budget& budget_;
  std::multimap<std::int64_t, const Parcel*> reports_by_run_;
  ProgressReport progress_;
};

}  // namespace flaky::app::collect
