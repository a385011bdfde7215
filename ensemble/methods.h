#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "ensemble/combiner.h"

namespace consilium::ensemble {

/// All that a method may see: one fold's validation rows.
struct Validation {
  MemberRows members;
  targets::Targets truth;
  Key key;

  statistics::Probabilities combined(const Combiner& combiner) const {
    return combine(combiner, members, truth.link(), truth.width());
  }
};

struct Method {
  struct Form {
    Combiner (*fit)(const Validation&);
    std::string summary;  ///< Completes "The ensemble is ...".
  };

  std::string name;
  bool needs_validation;
  Form for_classes, for_findings;

  const Form& form(targets::Link link) const {
    return link == targets::Link::softmax ? for_classes : for_findings;
  }
};

/// average, vote, best, random-search, greedy, stack and search.
const std::vector<Method>& methods();
/// An unknown name is an InputError that suggests the nearest.
const Method& method_named(std::string_view name);

/// The member with the highest accuracy; of equal ones, that with the lowest log loss. With findings, that
/// with the highest macro AU-ROC.
size_t best_member(const Validation& validation);

Combiner fit_average(const Validation& validation);
Combiner fit_random_search(const Validation& validation);
Combiner fit_greedy(const Validation& validation);
Combiner fit_stack(const Validation& validation);
Combiner fit_search(const Validation& validation);

Combiner fit_findings_random_search(const Validation& validation);
Combiner fit_findings_greedy(const Validation& validation);
Combiner fit_findings_stack(const Validation& validation);
Combiner fit_findings_search(const Validation& validation);

}  // namespace consilium::ensemble
