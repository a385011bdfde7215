#include "data/store/index.h"

#include "base/digest.h"
#include "data/store/hdf5_file.h"
#include "data/store/index_checksum.h"

namespace consilium::data {
namespace {

// The one description of index.h5, which both directions follow.
template <class AnyIndex, class Visitor>
void visit_layout(AnyIndex& index, Visitor visitor) {
  visitor.attribute("max_side", index.max_side);
  visitor.attribute("stamp", index.stamp);
  visitor.attribute("name", index.name);
  visitor.attribute("origin", index.origin);
  visitor.attribute("pixels_digest", index.pixels_digest);
  visitor.attribute("digest", index.digest);
  visitor.list("classes", index.classes);
  visitor.list("columns", index.columns);
  const auto table = [&](const std::string& group, auto& rows, auto... fields) {
    (visitor.column(group + "/" + fields.first, rows, fields.second), ...);
  };
  using std::pair;
  table("samples", index.samples, pair("id", &Sample::id), pair("label", &Sample::label),
        pair("group", &Sample::group), pair("patient", &Sample::patient), pair("source", &Sample::source),
        pair("view", &Sample::view), pair("split", &Sample::split), pair("digest", &Sample::digest),
        pair("height", &Sample::height), pair("width", &Sample::width));
  if (!index.columns.empty()) table("samples", index.samples, pair("columns", &Sample::columns));
  table("samples", index.places, pair("shard", &Place::shard), pair("slot", &Place::slot),
        pair("offset", &Place::offset));
  table("duplicates", index.duplicates, pair("first", &Duplicate::first), pair("second", &Duplicate::second),
        pair("identical", &Duplicate::identical), pair("first_label", &Duplicate::first_label),
        pair("second_label", &Duplicate::second_label), pair("first_split", &Duplicate::first_split),
        pair("second_split", &Duplicate::second_split));
  table("left_out", index.left_out, pair("item", &LeftOut::item), pair("reason", &LeftOut::reason),
        pair("detail", &LeftOut::detail));
  if (index.version < 2) return;
  table("masks", index.masks, pair("id", &Mask::id), pair("row", &Mask::row), pair("digest", &Mask::digest),
        pair("shard", &Mask::shard), pair("offset", &Mask::offset));
  visitor.list("notes", index.notes);
  visitor.attribute("patient_hint", index.patient_hint);
  visitor.findings("samples/findings", index);
}

template <class Field>
using Stored = std::conditional_t<std::is_same_v<Field, bool>, int, Field>;

struct Writer {
  HighFive::File& file;

  void attribute(const std::string& name, const auto& value) const { file.createAttribute(name, value); }
  void list(const std::string& name, const auto& values) const { file.createDataSet(name, values); }
  template <class Row, class Field>
  void column(const std::string& name, const std::vector<Row>& rows, Field Row::* field) const {
    std::vector<Stored<Field>> values;
    values.reserve(rows.size());
    for (const Row& row : rows) values.push_back(row.*field);
    list(name, values);
  }
  void findings(const std::string& name, const Index& index) const {
    if (!index.has_findings()) return;
    std::string bytes;
    for (const Sample& sample : index.samples) bytes += bytes_of(sample.findings);
    file.createDataSet<int8_t>(name, HighFive::DataSpace(index.samples.size(), index.classes.size()))
        .write_raw(reinterpret_cast<const int8_t*>(bytes.data()));
  }
};

struct Reader {
  const HighFive::File& file;

  void attribute(const std::string& name, auto& value) const { file.getAttribute(name).read(value); }
  void list(const std::string& name, auto& values) const {
    // HighFive fails on an empty list of strings.
    if (const HighFive::DataSet dataset = file.getDataSet(name); dataset.getElementCount() > 0)
      dataset.read(values);
  }
  template <class Row, class Field>
  void column(const std::string& name, std::vector<Row>& rows, Field Row::* field) const {
    std::vector<Stored<Field>> values;
    list(name, values);
    if (rows.empty()) rows.resize(values.size());
    if (rows.size() != values.size()) throw HighFive::DataSetException(name + " has the wrong length");
    for (size_t i = 0; i < rows.size(); ++i) rows[i].*field = std::move(values[i]);
  }
  void findings(const std::string& name, Index& index) const {
    if (!file.exist(name)) return;
    const HighFive::DataSet dataset = file.getDataSet(name);
    const size_t width = index.classes.size();
    if (dataset.getDimensions() != std::vector{index.samples.size(), width})
      throw HighFive::DataSetException(name + " has the wrong shape");
    std::vector<Reading> readings(dataset.getElementCount());
    dataset.read_raw(reinterpret_cast<int8_t*>(readings.data()));
    for (size_t row = 0; row < index.samples.size(); ++row)
      index.samples[row].findings.assign(readings.data() + row * width, readings.data() + (row + 1) * width);
  }
};

void check_consistent(const Index& index) {
  const auto is_sound = [&](const Sample& sample) {
    const bool has_label = index.has_findings() || (sample.label >= 0 && sample.label < index.classes.size());
    return has_label && sample.height > 0 && sample.width > 0 &&
           std::max(sample.height, sample.width) <= index.max_side &&
           sample.columns.size() == index.columns.size();
  };
  if (index.places.size() != index.samples.size() || !std::ranges::all_of(index.samples, is_sound))
    throw HighFive::DataSetException("Its samples do not fit its classes or sizes.");
  const auto has_sample = [&](const Mask& mask) { return mask.row >= 0 && mask.row < index.samples.size(); };
  if (!std::ranges::all_of(index.masks, has_sample) || !std::ranges::is_sorted(index.masks, {}, &Mask::row))
    throw HighFive::DataSetException("Its masks do not fit its samples.");
}

}  // namespace

void set_digests(Index& index) {
  std::string pixels, rest;
  for (const auto& names : {index.classes, index.columns})
    for (const std::string& name : names) rest += name + '\0';
  for (const Sample& sample : index.samples) {
    pixels += sample.id + '\0' + sample.digest;
    for (const auto& field :
         {std::to_string(sample.label), sample.group, sample.source, sample.view, sample.split})
      rest += field + '\0';
    for (const std::string& cell : sample.columns) rest += cell + '\0';
    rest += bytes_of(sample.findings);
  }
  for (const Mask& mask : index.masks) rest += std::to_string(mask.row) + '\0' + mask.digest;
  index.pixels_digest = digest(pixels);
  index.digest = digest(index.pixels_digest + rest);
}

fs::path index_path(const fs::path& store) { return store / "index.h5"; }

void write_index(const fs::path& store, const Index& index) {
  const NewFile draft(index_path(store));
  with_hdf5(draft.file().path(), true, [&](HighFive::File& file) {
    file.createAttribute("format_version", index.version);
    visit_layout(index, Writer{file});
  });
  write_with_checksum(draft.file().path(), index_path(store));
}

Index read_index(const fs::path& store) {
  Index index;
  with_hdf5(index_path(store), false, [&](HighFive::File& file) {
    const int version = file.getAttribute("format_version").read<int>();
    if (version > store_version)
      throw InputError(store.string() + " has store format " + std::to_string(version) +
                       ", which needs a newer Consilium");
    index.version = version;
    if (!matches_checksum(index_path(store)))
      throw HighFive::FileException("It does not match its checksum.");
    visit_layout(index, Reader{file});
    check_consistent(index);
    const std::string recorded = index.digest;
    set_digests(index);
    if (index.digest != recorded) throw HighFive::DataSetException("Its samples do not match its digest.");
  });
  return index;
}

}  // namespace consilium::data
