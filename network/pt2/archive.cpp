#include "network/pt2/archive.h"

#include <libdeflate.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "network/tensors/array_formats.h"
#include "network/tensors/stored_zip.h"

namespace consilium::network::pt2 {
namespace {

constexpr int truth_type = 12;

Element element_of(int type) {
  static const std::map<int, Element> elements{
      {1, Element::UInt8},   {4, Element::Int32},   {5, Element::Int64},          {6, Element::Float16},
      {7, Element::Float32}, {8, Element::Float64}, {truth_type, Element::UInt8}, {13, Element::BFloat16}};
  const auto found = elements.find(type);
  if (found == elements.end())
    throw Unreadable("it has complex, quantised or other numbers that are not supported");
  return found->second;
}

int64_t count_in(const nlohmann::json& number) {
  const auto count = number.at("as_int").get<int64_t>();
  if (count < 0 || count > int64_t{1} << 32) throw Unreadable("a tensor has an impossible shape");
  return count;
}

Sizes counts_in(const nlohmann::json& list) {
  Sizes counts;
  for (const nlohmann::json& number : list) counts.push_back(count_in(number));
  return counts;
}

template <class Whole>
Array as_floats(const Array& array, const std::string& name) {
  std::vector<float> values;
  for (Cursor rest(array.bytes); !rest.rest().empty();) {
    const auto value = static_cast<double>(rest.read<Whole>());
    if (std::abs(value) > 1 << 24) throw Unreadable("its tensor '" + name + "' has whole numbers above 2^24");
    values.push_back(static_cast<float>(value));
  }
  return own_array(Element::Float32, array.shape, std::string(bytes_of(values)));
}

}  // namespace

Holds holds_of(int type) {
  if (type == truth_type) return Holds::Truth;
  const Element element = element_of(type);
  const bool whole = element == Element::UInt8 || element == Element::Int32 || element == Element::Int64;
  return whole ? Holds::Whole : Holds::Real;
}

Archive::Archive(std::string_view file) : file_(file) {
  if (file.starts_with("PK\3\4")) {
    for (const auto& [path, bytes] : stored_zip_members(file))
      members_[path.substr(path.find('/') + 1)] = bytes;
  }
  const std::string again = "; export it again with PyTorch 2.10 or later";
  if (members_.contains("serialized_exported_program.json"))
    throw Unreadable("its format is too old" + again);
  if (members_["archive_format"] != "pt2") throw Unreadable("it is not a file that torch.export.save wrote");
  if (members_["archive_version"] != "0") throw Unreadable("its format is newer than this program");
  if (members_["byteorder"] == "big") throw Unreadable("it was saved on a big-endian machine");
  program_ = members_["models/model.json"];
  if (program_.empty())
    throw Unreadable("it holds no graph, as with a package of compiled code; use torch.export.save");
  if (!members_.contains("data/weights/model_weights_config.json"))
    throw Unreadable("its weights are pickled" + again);
  list_tensors("data/weights/", "model_weights_config.json");
  list_tensors("data/constants/", "model_constants_config.json");
}

void Archive::list_tensors(const std::string& folder, const std::string& list) {
  const auto text = members_.find(folder + list);
  if (text == members_.end()) return;
  try {
    const nlohmann::json all = nlohmann::json::parse(text->second);
    for (const auto& [name, entry] : all.at("config").items()) {
      Stored& stored = tensors_[name];
      if (entry.at("use_pickle").get<bool>()) continue;
      const nlohmann::json& about = entry.at("tensor_meta");
      stored = {about.at("dtype"),
                counts_in(about.at("sizes")),
                counts_in(about.at("strides")),
                count_in(about.at("storage_offset")),
                about.at("requires_grad"),
                folder + entry.at("path_name").get<std::string>()};
    }
  } catch (const nlohmann::json::exception&) {
    throw Unreadable("its list of tensors is damaged");
  }
}

void Archive::verify() const {
  std::map<std::string_view, uint32_t> checksums;
  for (const auto& [path, bytes] : stored_zip_members(file_, &checksums)) {
    // PyTorch can be told to compute none, and then writes 0.
    if (checksums[path] != 0 && checksums[path] != libdeflate_crc32(0, bytes.data(), bytes.size()))
      throw Unreadable("it is damaged: a part does not match its checksum; copy or export it again");
  }
}

const Archive::Stored& Archive::stored(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) throw Unreadable("it lacks the tensor '" + name + "'");
  if (found->second.member.empty())
    throw Unreadable("its tensor '" + name + "' is a pickled object, and only plain tensors are read");
  return found->second;
}

Array Archive::tensor(const std::string& name) const {
  const Stored& about = stored(name);
  const Element element = element_of(about.type);
  const auto member = members_.find(about.member);
  if (member == members_.end() || member->second.empty())
    throw Unreadable("it has no values for '" + name + "', as after an export on the meta device");
  // A stride of 0 repeats values, but a small file must not grow without bound.
  if (about.strides.size() != about.sizes.size() || about.sizes.size() > 16 ||
      element_count(about.sizes) > 8 * file_.size())
    throw Unreadable("the record of its tensor '" + name + "' is damaged");
  const Array array = strided_array(element, about.sizes, about.strides,
                                    Cursor(member->second).skip(about.offset * element_size(element)).rest());
  if (element == Element::Int64) return as_floats<int64_t>(array, name);
  if (element == Element::Int32) return as_floats<int32_t>(array, name);
  return element == Element::UInt8 ? as_floats<uint8_t>(array, name) : array;
}

}  // namespace consilium::network::pt2
