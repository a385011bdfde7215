#include "ensemble/label_cells.h"

#include <algorithm>
#include <set>

#include "data/text/spelling.h"
#include "statistics/labels.h"

namespace consilium::ensemble {

LabelCells::LabelCells(std::vector<std::string> names, size_t label_column,
                       std::optional<size_t> unknown_column)
    : names_(std::move(names)), label_column_(label_column), unknown_column_(unknown_column) {}

std::vector<int> LabelCells::listed_in(const CsvReader& csv, size_t column) const {
  const std::string_view cell = csv[column];
  // A class may have the separator in its name.
  if (const auto whole = std::ranges::find(names_, cell); whole != names_.end())
    return {static_cast<int>(whole - names_.begin())};
  std::set<int> listed;
  for (const std::string& name : data::split_at(cell, statistics::finding_separator)) {
    if (name.empty()) continue;
    if (const auto found = data::find_spelling(names_, name)) {
      listed.insert(*found);
    } else if (data::spelling_key(name) != data::spelling_key(statistics::no_finding)) {
      throw csv.error("the label '" + name + "' has no column p_" + name +
                      "; each class or finding needs its p_<class>, and labels are names such as '" +
                      names_.front() + "', joined by '|' if an image has several");
    }
  }
  return {listed.begin(), listed.end()};
}

const LabelCells::Label& LabelCells::read(const CsvReader& csv) {
  key_ = csv[label_column_];
  if (unknown_column_) key_.append(1, '\0').append(csv[*unknown_column_]);
  if (const auto known = labels_.find(key_); known != labels_.end()) return known->second;
  Label label{listed_in(csv, label_column_)};
  if (unknown_column_) label.unknown = listed_in(csv, *unknown_column_);
  if (const auto both = std::ranges::find_first_of(label.present, label.unknown); both != label.present.end())
    throw csv.error("'" + names_[*both] + "' is both in the label and among the unknown findings");
  needs_findings_ = needs_findings_ || label.present.size() > 1 || !label.unknown.empty();
  if (!objection_ && (label.present.size() != 1 || !label.unknown.empty()))
    objection_ = csv.error(csv[label_column_].empty()
                               ? "the cell in column '" + csv.header()[label_column_] + "' is empty"
                               : "the label '" + std::string(csv[label_column_]) +
                                     "' is not one class with a column p_<class>");
  return labels_[key_] = std::move(label);
}

targets::Targets LabelCells::targets(std::span<const Label* const> labels, targets::Link link) const {
  const size_t width = names_.size();
  if (link == targets::Link::softmax) {
    std::vector<int> classes(labels.size());
    std::ranges::transform(labels, classes.begin(),
                           [](const Label* label) { return label->present.front(); });
    return targets::Targets::of_classes(width, classes);
  }
  std::vector<float> values(labels.size() * width);
  std::vector<uint8_t> mask(values.size(), 1);
  for (size_t row = 0; row < labels.size(); ++row) {
    for (const int finding : labels[row]->present) values[row * width + finding] = 1;
    for (const int finding : labels[row]->unknown) mask[row * width + finding] = 0;
  }
  return targets::Targets::of_findings(width, std::move(values), mask);
}

}  // namespace consilium::ensemble
