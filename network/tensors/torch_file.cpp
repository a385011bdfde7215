#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "network/tensors/pickle.h"
#include "network/tensors/stored_zip.h"

namespace consilium::network {
namespace {

using Kind = PickleValue::Kind;
using Storages = std::map<std::string_view, std::string_view>;

constexpr std::string_view zip_start = "PK\3\4";
/// How the number that opens a file of PyTorch before 1.6 is pickled.
constexpr std::string_view legacy_magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr size_t longest_name = 512, most_dimensions = 16;

struct StorageType {
  std::string_view name;
  size_t size;
  std::optional<Element> element;
};
constexpr std::array<StorageType, 12> storage_types{{
    {"FloatStorage", 4, Element::Float32},
    {"HalfStorage", 2, Element::Float16},
    {"BFloat16Storage", 2, Element::BFloat16},
    {"DoubleStorage", 8, Element::Float64},
    {"LongStorage", 8, Element::Int64},
    {"IntStorage", 4, Element::Int32},
    {"ByteStorage", 1, Element::UInt8},
    {"ShortStorage", 2},
    {"CharStorage", 1},
    {"BoolStorage", 1},
    {"ComplexFloatStorage", 8},
    {"ComplexDoubleStorage", 16},
}};

void require(bool sound) {
  if (!sound) throw Unreadable("the record of a tensor is damaged");
}

const PickleValue& item(const PickleValue& value, size_t index, Kind kind) {
  require(index < value.items.size() && value.items[index]->kind == kind);
  return *value.items[index];
}

uint64_t count_at(const PickleValue& value, size_t index) {
  const int64_t count = item(value, index, Kind::Integer).integer;
  require(count >= 0 && count < int64_t{1} << 48);
  return count;
}

std::vector<int64_t> counts(const PickleValue& sequence) {
  require(sequence.items.size() <= most_dimensions);
  std::vector<int64_t> result(sequence.items.size());
  for (size_t i = 0; i < result.size(); ++i) result[i] = count_at(sequence, i);
  return result;
}

// A storage is ("storage", type, key, device, elements), and in old files a view of it may follow.
const StorageType& type_of(const PickleValue& storage) {
  const auto* type = std::ranges::find(storage_types, item(storage, 1, Kind::Name).text, &StorageType::name);
  if (type == storage_types.end()) throw Unreadable("it holds a kind of tensor that is not supported");
  return *type;
}

std::string_view key_of(const PickleValue& storage) { return item(storage, 2, Kind::Text).text; }

uint64_t view_offset(const PickleValue& storage) {
  const bool is_view = storage.items.size() > 5 && storage.items[5]->kind == Kind::Sequence;
  return is_view ? count_at(*storage.items[5], 1) : 0;
}

bool is_contiguous(const std::vector<int64_t>& shape, const std::vector<int64_t>& strides) {
  uint64_t expected = 1;
  for (size_t i = shape.size(); i-- > 0; expected *= shape[i])
    if (shape[i] != 1 && strides[i] != static_cast<int64_t>(expected)) return false;
  return true;
}

std::string gather(std::string_view data, const Array& array, const std::vector<int64_t>& strides) {
  const size_t size = element_size(array.element);
  std::string bytes(element_count(array.shape) * size, '\0');
  std::vector<int64_t> index(strides.size());
  uint64_t position = 0;
  for (size_t at = 0; at < bytes.size(); at += size) {
    Cursor(data).skip(position * size).take(size).copy(&bytes[at], size);
    for (size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
      position += strides[axis];
      if (++index[axis] < array.shape[axis]) break;
      position -= strides[axis] * array.shape[axis];
    }
  }
  return bytes;
}

/// Finds the tensors under nested dictionaries.
class Collector {
 public:
  // Tensors may share a storage, but a small file must not grow without bound.
  Collector(Storages storages, size_t file_size) : storages_(std::move(storages)), room_(8 * file_size) {}

  Arrays collect(const PickleValue& root) {
    visit(root, "");
    if (arrays_.tensors.empty())
      throw Unreadable("it holds no state dict; save one with torch.save(model.state_dict(), FILE)");
    return std::move(arrays_);
  }

 private:
  void visit(const PickleValue& value, const std::string& name) {
    if (value.kind == Kind::Dictionary && seen_.insert(&value).second) {
      for (size_t i = 0; i + 1 < value.items.size(); i += 2) {
        const std::string_view key = value.items[i]->text;
        if (!key.empty() && name.size() + key.size() < longest_name)
          visit(*value.items[i + 1], name + (name.empty() ? "" : ".") + std::string(key));
      }
    }
    if (value.kind != Kind::Call || name.empty()) return;
    const bool is_parameter = value.text == "Parameter" || value.text.starts_with("_rebuild_parameter");
    const PickleValue& call = is_parameter && !value.items.empty() ? *value.items[0] : value;
    if (call.text == "_rebuild_tensor" || call.text == "_rebuild_tensor_v2") add_tensor(call, name);
  }

  // The arguments are (storage, offset, shape, strides, ...).
  void add_tensor(const PickleValue& call, const std::string& name) {
    const PickleValue& storage = item(call, 0, Kind::Persistent);
    const StorageType& type = type_of(storage);
    if (!type.element) return;
    const Array array{*type.element, counts(item(call, 2, Kind::Sequence))};
    const std::vector<int64_t> strides = counts(item(call, 3, Kind::Sequence));
    const uint64_t size = element_count(array.shape) * type.size;
    require(strides.size() == array.shape.size() && storages_.contains(key_of(storage)) && size <= room_);
    room_ -= size;
    Cursor data(storages_[key_of(storage)]);
    data.skip((view_offset(storage) + count_at(call, 1)) * type.size);
    arrays_.tensors[name] = strided_array(array.element, array.shape, strides, data.rest());
  }

  Storages storages_;
  uint64_t room_;
  std::set<const PickleValue*> seen_;
  Arrays arrays_;
};

/// A folder with data.pkl and data/<key>.
Arrays parse_archive(std::string_view file) {
  Storages storages;
  Cursor pickle("");
  for (const auto& [path, bytes] : stored_zip_members(file)) {
    const std::string_view name = path.substr(path.find('/') + 1);
    if (name == "data.pkl") pickle = Cursor(bytes);
    if (name.starts_with("data/")) storages[name.substr(5)] = bytes;
    if (name == "byteorder" && bytes != "little") throw Unreadable("it was saved on a big-endian machine");
  }
  if (pickle.rest().empty()) throw Unreadable("it is an archive, but not one that torch.save wrote");
  std::deque<PickleValue> values;
  return Collector(std::move(storages), file.size()).collect(unpickle(pickle, values));
}

/// Three pickles of preamble, the object, the storages' keys, then each storage after its element count.
Arrays parse_legacy(std::string_view file) {
  Cursor cursor(file);
  std::deque<PickleValue> values;
  for (int i = 0; i < 3; ++i) unpickle(cursor, values);
  const PickleValue& root = unpickle(cursor, values);
  std::map<std::string_view, size_t> sizes;
  for (const PickleValue& value : values)
    if (value.kind == Kind::Persistent && item(value, 0, Kind::Text).text == "storage")
      sizes[key_of(value)] = type_of(value).size;
  Storages storages;
  for (const PickleValue* key : unpickle(cursor, values).items)
    storages[key->text] = cursor.take(element_count({cursor.read<int64_t>()}) * sizes[key->text]);
  return Collector(std::move(storages), file.size()).collect(root);
}

}  // namespace

Array strided_array(Element element, const std::vector<int64_t>& shape, const std::vector<int64_t>& strides,
                    std::string_view data) {
  if (!is_contiguous(shape, strides))
    return own_array(element, shape, gather(data, {element, shape}, strides));
  return {element, shape, Cursor(data).take(element_count(shape) * element_size(element))};
}

bool is_torch_file(std::string_view file) {
  return file.starts_with(zip_start) || file.substr(0, 32).find(legacy_magic) != std::string_view::npos;
}

Arrays parse_torch(std::string_view file) {
  return file.starts_with(zip_start) ? parse_archive(file) : parse_legacy(file);
}

}  // namespace consilium::network
