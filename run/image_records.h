#pragma once

#include <string>
#include <vector>

#include "data/store/index.h"
#include "statistics/predictions.h"

namespace consilium::run {

/// What results can be broken down by: a store's kept columns, then its sources and views if it has several.
class ImageRecords {
 public:
  explicit ImageRecords(const data::Index& index);

  const std::vector<std::string>& columns() const { return columns_; }
  statistics::ImageRecord of(const data::Sample& sample) const;

 private:
  std::vector<std::string> columns_;
  std::vector<std::string data::Sample::*> added_;
};

}  // namespace consilium::run
