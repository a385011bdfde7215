#pragma once

#include "report/results.h"

/// The parts of sentences.h that only findings have.
namespace consilium::report {

/// "macro AU-ROC ... and macro AU-PR ... over 13 of 14 findings".
std::string areas_phrase(const Results& results);
/// What guessing scores.
std::string finding_guess_sentence(const Results& results);
/// For which findings the headline does clearly better than a baseline.
std::string findings_against(const Results& results, const ensemble::Comparison& baseline);
/// The findings that are left out, or whose figures rest on little.
std::vector<std::string> finding_notes(const Results& results);
/// For a paper: how findings were fitted and scored.
std::vector<std::string> finding_methods(const Results& results);

}  // namespace consilium::report
