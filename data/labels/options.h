#pragma once

#include <string>
#include <vector>

namespace consilium::data {

/// The most images in a store, and the most rows in a label file.
inline constexpr size_t max_rows = 2'000'000;

/// How images get their class or findings, patient, source, view and split. docs/data.md explains each
/// option.
struct LabelOptions {
  std::vector<std::string> files;  ///< Label tables. Without any, the folders name the classes.
  std::string header;              ///< Column names, joined by commas, for a file that has none.
  /// Empty: a column with a usual name, if there is one.
  std::string image_column, label_column, patient_column, source_column, view_column, split_column;
  std::vector<std::string> where;              ///< Conditions that a row must meet, such as "view=PA".
  std::vector<std::string> rules;              ///< "CLASS:CONDITION".
  std::vector<std::string> map;                ///< "FROM=TO"; an empty TO leaves the class out.
  std::string label;                           ///< One class for every image.
  std::string label_pattern, patient_pattern;  ///< Regular expressions on the image's path.
  std::vector<std::string> keep;               ///< Further columns to store.
  /// Lists of names, or "all". With any, an image has findings in place of a class.
  std::vector<std::string> findings;
  std::string uncertain;  ///< What an uncertain finding becomes: "ignore" or empty, "positive" or "negative".
  bool operator==(const LabelOptions&) const = default;
};

}  // namespace consilium::data
