#include "study/study.h"

#include <algorithm>
#include <set>

#include "study/backbone_defaults.h"
#include "study/exported_members.h"
#include "study/keys.h"
#include "study/layout.h"
#include "study/members.h"
#include "study/networks.h"
#include "study/references.h"
#include "study/study_file.h"

namespace consilium::study {
namespace {

void read_settings(Study& study, const Table& document) {
  read_table(study_keys(study), study_table(document));
  study.split.seed = study.statistics.seed = study.seed;
  study.split.from = study.split_from;
  study.resources.cache_bytes = static_cast<int64_t>(study.cache_gb * (1 << 30));
}

/// A mistake in [train] counts even where no member inherits the key.
void check_train(const Table& train) {
  Member unused;
  const Keys keys = member_keys(unused);
  for (const Setting& entry : train) {
    if (!is_sweep(keys, entry)) read_table(keys, {entry});
  }
}

void read_members(Study& study, const Table& document) {
  const Table train = under(document, "train");
  check_train(train);
  for (const std::string& name : names_under(document, "member")) {
    const Table table = member_table(name, train, under(document, "member." + name));
    std::ranges::move(expand_member(name, table, study.seed, study.notes), std::back_inserter(study.members));
  }
}

void read_ensembles(Study& study, const Table& document) {
  for (const std::string& name : names_under(document, "ensemble")) {
    study.ensembles.push_back({.name = name});
    read_table(ensemble_keys(study.ensembles.back()), under(document, "ensemble." + name));
  }
}

}  // namespace

Study load_study(const std::string& file_or_name, const std::vector<std::string>& overrides) {
  Study study{.name = fs::path(file_or_name).stem()};
  Table document = read_document(file_or_name, overrides, study.notes);
  settle_exported_members(document);
  read_settings(study, document);
  read_members(study, document);
  read_ensembles(study, document);
  resolve_references(study);
  // Finds unknown backbones and layers, and sizes that are too small, before any image is read.
  networks_of(study.members, 2);
  study.text = filled_in(document, keys_with_backbone_defaults(study.members));

  std::set<std::string> said;
  std::erase_if(study.notes, [&](const std::string& note) { return !said.insert(note).second; });
  return study;
}

}  // namespace consilium::study
