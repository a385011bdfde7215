#pragma once

#include <filesystem>

#include "report/extras.h"
#include "report/results.h"

namespace consilium::report {

/// Writes report.html, with its figures as figures/*.svg and its tables as tables/*.csv and tables/*.tex.
void write_report(const std::filesystem::path& folder, const Results& results, const Extras& extras,
                  const std::vector<std::string>& notes);

/// The files that write_report() may write.
std::vector<std::filesystem::path> report_files(const std::filesystem::path& folder);
/// Removes those, and no others.
void remove_report(const std::filesystem::path& folder);

}  // namespace consilium::report
