#pragma once

#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "base/files.h"
#include "study/document.h"

namespace consilium::study {

/// What a key accepts beyond its type. For a list, this holds for each item.
struct Accepts {
  double least = 0, most = std::numeric_limits<float>::max();
  std::vector<std::string> choices;  ///< Empty: any text.
  bool path = false;                 ///< Text other than `choices` is a file, relative to the study file.
  size_t least_items = 0, most_items = std::numeric_limits<size_t>::max();
  bool (*is_path)(std::string_view) = nullptr;  ///< For a key that takes both names and files.
};

/// A key of the study file, bound to the field that it sets. A list field also takes a single item.
struct StudyKey {
  std::string name;
  std::variant<bool*, int*, uint64_t*, float*, double*, std::string*, std::vector<int>*,
               std::vector<uint64_t>*, std::vector<float>*, std::vector<std::string>*, std::vector<Table>*>
      field;
  Accepts accepts;
};
using Keys = std::vector<StudyKey>;

/// Whether `name` is a key or a table of keys, such as "augment".
bool is_known(const Keys& keys, const std::string& name);

/// The fields' present values.
Table values_of(const Keys& keys);

/// Whether the entry holds a list of values for its key, and not one value.
bool is_sweep(const Keys& keys, const Setting& entry);

/// Checks the entry's key, and spells it out as entries of single keys: a table is flattened, an empty table
/// or `false` stands for all its keys' present values, and paths become absolute.
Table spell_out(const Keys& keys, const Setting& entry, const fs::path& folder = {});

/// Stores every entry in its field. An unknown key or a value that it does not accept is an InputError.
void read_table(const Keys& keys, const Table& table);

}  // namespace consilium::study
