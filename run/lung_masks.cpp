#include "run/lung_masks.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/digest.h"
#include "data/images/prepare.h"

namespace consilium::run {

std::string lung_masks_digest(const study::Study& study, const data::Store& store,
                              std::span<const data::Fold> folds) {
  const auto member =
      std::ranges::find_if(study.members, [](const study::Member& each) { return each.preprocess.lungs; });
  if (member == study.members.end()) return "";
  std::set<int> rows;
  for (const data::Fold& fold : folds)
    for (const auto* part : {&fold.train, &fold.validation, &fold.test})
      rows.insert(part->begin(), part->end());
  // Sorted by content, so that no key depends on what files are called.
  std::set<std::string> pairs;
  std::vector<std::string> lacking;
  for (const int row : rows) {
    const data::Sample& sample = store.samples()[row];
    bool found = false;
    for (const data::Mask& mask : store.masks(row)) {
      if (!data::marks_lungs(mask.id, sample.id)) continue;
      pairs.insert(sample.digest + mask.digest);
      found = true;
    }
    if (!found) lacking.push_back(sample.id);
  }
  if (!lacking.empty())
    throw InputError(
        std::format("member {} has preprocess.lungs, and {} of {} images have no lung mask, such as {}; "
                    "ingest a folder that holds their masks too, "
                    "or leave them out with data.exclude",
                    member->name, lacking.size(), rows.size(), lacking.front()));
  std::string all;
  for (const std::string& pair : pairs) all += pair;
  return digest(all);
}

}  // namespace consilium::run
