#pragma once

#include <string>
#include <vector>

#include "report/results.h"
#include "report/table.h"

/// Parts of sentences.
namespace consilium::report {

/// "1 patient" or "2 patients".
std::string counted(size_t count, std::string_view noun);
/// "a, b and c". Past `most` items, the rest are counted.
std::string listed(std::vector<std::string> items, size_t most = -1);
/// "0.812 (95% interval 0.790 to 0.831)".
std::string with_interval(const statistics::Estimate& estimate, size_t metric, Style style);
/// "+0.012 (95% interval ...), which could be chance (adjusted p = 0.210)".
std::string difference_phrase(const statistics::Difference& difference, Style style);
/// "600 test images in 200 patient groups".
std::string test_set_phrase(const Results& results);

}  // namespace consilium::report
