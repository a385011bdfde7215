#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/csv.h"
#include "targets/targets.h"

namespace consilium::ensemble {

/// Reads the labels of a table of predictions, before it is known whether they are classes or findings.
class LabelCells {
 public:
  struct Label {
    std::vector<int> present, unknown;  ///< Rising positions among the names.

    bool operator==(const Label&) const = default;
  };

  LabelCells(std::vector<std::string> names, size_t label_column, std::optional<size_t> unknown_column);

  /// The current row's label, which lasts as long as this object. A name without a column is an InputError.
  const Label& read(const CsvReader& csv);

  /// Whether a label read so far has several findings, or an unknown one.
  bool needs_findings() const { return needs_findings_; }
  /// Why the labels are no classes, if they are not.
  const std::optional<InputError>& objection() const { return objection_; }
  targets::Targets targets(std::span<const Label* const> labels, targets::Link link) const;

 private:
  std::vector<int> listed_in(const CsvReader& csv, size_t column) const;

  std::vector<std::string> names_;
  size_t label_column_;
  std::optional<size_t> unknown_column_;
  std::unordered_map<std::string, Label> labels_;  ///< By the text of their cells.
  std::string key_;
  bool needs_findings_ = false;
  std::optional<InputError> objection_;
};

}  // namespace consilium::ensemble
