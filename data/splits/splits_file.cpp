#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/csv.h"
#include "data/splits/splits.h"
#include "data/store/labels.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

const std::map<std::string, std::vector<int> Fold::*> parts = {
    {"train", &Fold::train}, {"validation", &Fold::validation}, {"test", &Fold::test}};

// The rows of a fold with the name of their part, ascending.
std::vector<std::pair<int, std::string_view>> members(const Fold& fold) {
  std::vector<std::pair<int, std::string_view>> rows;
  for (const auto& [name, part] : parts)
    for (const int row : fold.*part) rows.emplace_back(row, name);
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

void write_splits(const fs::path& path, std::span<const Fold> folds, std::span<const Sample> samples,
                  std::span<const std::string> classes) {
  std::string text = "fold,id,group,label,split\n";
  for (size_t number = 0; number < folds.size(); ++number)
    for (const auto& [row, part] : members(folds[number]))
      text += csv_row({std::to_string(number), samples[row].id, samples[row].group,
                       label_text(samples[row], classes, ""), std::string(part)});
  write_file(path, text);
}

std::vector<Fold> read_splits(const fs::path& path, std::span<const Sample> samples) {
  // A set that was copied through macOS has its accents encoded anew.
  std::unordered_map<std::string, int> row_of;
  for (size_t row = 0; row < samples.size(); ++row) row_of[samples[row].id] = row;
  for (size_t row = 0; row < samples.size(); ++row) row_of.try_emplace(composed(samples[row].id), row);
  CsvReader table(path);
  const size_t id = table.column("id"), split = table.column("split");
  const auto fold_column = table.find("fold");
  std::map<double, Fold> by_number;
  while (table.next()) {
    auto row = row_of.find(std::string(table[id]));
    if (row == row_of.end()) row = row_of.find(composed(table[id]));
    if (row == row_of.end()) throw table.error("the data have no image '" + std::string(table[id]) + "'");
    const auto part = parts.find(split_named(table[split]));
    if (part == parts.end())
      throw table.error("'" + std::string(table[split]) + "' is not train, validation or test");
    (by_number[fold_column ? table.number(*fold_column) : 0].*part->second).push_back(row->second);
  }
  if (by_number.empty()) throw InputError(path.string() + " has no rows");
  std::vector<Fold> folds;
  for (auto& [number, fold] : by_number) {
    for (const auto& [name, part] : parts) {
      std::ranges::sort(fold.*part);
      const auto repeats = std::ranges::unique(fold.*part);
      (fold.*part).erase(repeats.begin(), repeats.end());
    }
    folds.push_back(std::move(fold));
  }
  return folds;
}

}  // namespace consilium::data
