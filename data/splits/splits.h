#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/store/sample.h"

namespace consilium::data {

/// A study's [split] table.
struct SplitOptions {
  uint64_t seed = 1;
  /// "folds": stratified, by the three numbers below. "given": one fold, as the data came. "source": each
  /// source is the test set once. "auto": "given" if nine in ten samples came with a split, else "folds".
  std::string by = "auto";
  int folds = 5;             ///< 1: a single split, whose test share is 0.2 unless `test` sets it.
  double test = 0;           ///< Share held out before the folds.
  double validation = 0.1;   ///< Share of a fold's training part, where no other rows are validation.
  fs::path from;             ///< An earlier splits.csv, used in place of all the above.
  std::vector<int> exclude;  ///< RowList that join no fold.
};

/// RowList, ascending. None of the three is empty, and no group is in two of them.
struct Fold {
  std::vector<int> train, validation, test;
  bool operator==(const Fold&) const = default;
};

struct Splits {
  std::vector<Fold> folds;
  /// Sentences for the user and the report: a given split was used, leaking images were dropped, and so on.
  std::vector<std::string> notes;
};

/// Depends on nothing but its arguments and the file `options.from`, whose groups and labels it ignores. A
/// given or reused split that leaks loses rows on its training side. Bad options, and a class too small for
/// the folds, are InputErrors. A finding that is too rare gets a note.
Splits make_splits(std::span<const Sample> samples, std::span<const std::string> classes,
                   const SplitOptions& options);

/// Writes fold,id,group,label,split.
void write_splits(const fs::path& path, std::span<const Fold> folds, std::span<const Sample> samples,
                  std::span<const std::string> classes);
/// The folds as the file has them. An id that is not among `samples` is an InputError.
std::vector<Fold> read_splits(const fs::path& path, std::span<const Sample> samples);

}  // namespace consilium::data
