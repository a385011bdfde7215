#include "inference/inputs.h"

#include <algorithm>
#include <format>
#include <numeric>

#include "data/labels/file_cells.h"
#include "data/labels/layout.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::inference {
namespace {

study::Column encoded(const run::InputColumn& column, const run::Cells& cells, const Log& log) {
  if (const auto missing = std::ranges::count_if(cells, data::is_missing); missing > 0) {
    log(std::format("{} of {} images have no {}, and get the mean of the training images.\n", missing,
                    cells.size(), column.name));
  }
  return {column.width(), run::encode(column, cells)};
}

}  // namespace

std::vector<run::InputColumn> inputs_of(const Trained& trained) {
  std::vector<run::InputColumn> inputs;
  for (const Part& part : trained.parts)
    for (const run::InputColumn& column : part.saved.inputs)
      if (std::ranges::count(inputs, column) == 0) inputs.push_back(column);
  return inputs;
}

study::Columns input_values(const Trained& trained, const ImageFiles& images, data::LabelOptions tables) {
  const std::vector<run::InputColumn> inputs = inputs_of(trained);
  if (inputs.empty() && tables.files.empty()) return {};
  if (inputs.empty()) {
    throw InputError(
        "'" + trained.choice.model +
        "' takes no clinical inputs, so it has no use for --labels; 'consilium evaluate' scores a "
        "model against labels");
  }
  for (const run::InputColumn& column : inputs) tables.keep.push_back(run::usual_name(column.name));
  const std::vector<run::Cells> cells = data::cells_of_files(images.files(), std::move(tables));
  study::Columns values;
  for (size_t i = 0; i < inputs.size(); ++i)
    values[inputs[i].name] = encoded(inputs[i], cells[i], trained.log);
  return values;
}

study::Columns input_values(const Trained& trained, const data::Store& store) {
  std::vector<int> rows(store.samples().size());
  std::iota(rows.begin(), rows.end(), 0);
  study::Columns values;
  for (const run::InputColumn& column : inputs_of(trained)) {
    values[column.name] =
        encoded(column, run::input_cells(column.name, store.samples(), rows, store.columns()), trained.log);
  }
  return values;
}

void keep_inputs(const Trained& trained, data::LabelOptions& options) {
  for (const run::InputColumn& column : inputs_of(trained)) {
    const std::string name = run::usual_name(column.name);
    if (name != "view" && !data::find_column(data::kept_names(options), name)) options.keep.push_back(name);
  }
}

}  // namespace consilium::inference
