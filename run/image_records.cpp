#include "run/image_records.h"

#include <algorithm>

#include "data/text/spelling.h"

namespace consilium::run {

ImageRecords::ImageRecords(const data::Index& index) : columns_(index.columns) {
  for (const auto& [name, field] :
       {std::pair{"source", &data::Sample::source}, {"view", &data::Sample::view}}) {
    const bool varies =
        std::ranges::adjacent_find(index.samples, std::not_equal_to(), field) != index.samples.end();
    if (!varies || data::find_spelling(columns_, name)) continue;
    columns_.emplace_back(name);
    added_.push_back(field);
  }
}

statistics::ImageRecord ImageRecords::of(const data::Sample& sample) const {
  statistics::ImageRecord record{sample.id, sample.group, sample.columns};
  for (const auto field : added_) record.values.push_back(sample.*field);
  return record;
}

}  // namespace consilium::run
