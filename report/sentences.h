#pragma once

#include "report/results.h"

/// The results in words. A sentence that does not apply is empty.
namespace consilium::report {

/// "the member that was best on validation (resnet18)", or the name of the model compared with.
std::string reference_phrase(const Results& results);

std::string headline_sentence(const Results& results);
/// Whether the headline does better than the reference.
std::string comparison_sentence(const Results& results);
/// What intervals do and do not cover.
std::string interval_sentence(const Results& results);

/// Whether the shortcut control does clearly better than guessing, by its macro AU-ROC, which a rare class
/// does not blind.
bool has_shortcut(const Results& results);
std::string control_sentences(const Results& results);

/// What the clinical baseline scores, and whether the headline does better.
std::string clinical_sentences(const Results& results);

/// With fewer positive or negative patients, a finding's intervals are too narrow.
inline constexpr int few_patients = 30;
/// How the findings' thresholds were chosen.
std::string threshold_sentence(const Results& results);

/// What became of units whose images do not agree.
std::vector<std::string> unit_notes(const Results& results, const statistics::Units& units);
/// What a reader must know before trusting the figures.
std::vector<std::string> caveats(const Results& results);
/// For a paper: counts, ensembles and statistics.
std::vector<std::string> methods_sentences(const Results& results);

}  // namespace consilium::report
