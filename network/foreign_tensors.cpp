#include "network/foreign_tensors.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/digest.h"

namespace consilium::network {
namespace {

using Tensors = std::map<std::string, Array>;
using Renaming = std::pair<std::string_view, std::string_view>;

constexpr auto old_densenet = std::to_array<Renaming>(
    {{"norm.1.", "norm1."}, {"norm.2.", "norm2."}, {"conv.1.", "conv1."}, {"conv.2.", "conv2."}});
constexpr auto hugging_face_dinov2 =
    std::to_array<Renaming>({{"embeddings.cls_token", "cls_token"},
                             {"embeddings.register_tokens", "reg_token"},
                             {"embeddings.position_embeddings", "pos_embed"},
                             {"embeddings.patch_embeddings.projection.", "patch_embed.proj."},
                             {"encoder.layer.", "blocks."},
                             {"attention.attention.", "attn."},
                             {"attention.output.dense.", "attn.proj."},
                             {"layer_scale1.lambda1", "ls1.gamma"},
                             {"layer_scale2.lambda1", "ls2.gamma"},
                             {"layernorm.", "norm."}});

std::string renamed(std::string name, std::span<const Renaming> renamings) {
  for (const auto& [old, modern] : renamings)
    if (const size_t at = name.find(old); at != std::string::npos) name.replace(at, old.size(), modern);
  return name;
}

/// Parts that are missing or unlike each other are left, and the packed tensor is then found lacking.
void pack_attention(Tensors& tensors) {
  Tensors packed;
  for (const auto& [name, query] : tensors) {
    const auto named = [&](std::string_view part) {
      return renamed(name, std::array{Renaming{"attn.query.", part}});
    };
    const auto key = tensors.find(named("attn.key.")), value = tensors.find(named("attn.value."));
    const auto is_alike = [&](Tensors::iterator part) {
      return part != tensors.end() && part->second.shape == query.shape &&
             part->second.element == query.element;
    };
    if (key == value || query.shape.empty() || !is_alike(key) || !is_alike(value)) continue;
    std::vector<int64_t> shape = query.shape;
    shape[0] *= 3;
    packed[named("attn.qkv.")] =
        own_array(query.element, std::move(shape),
                  std::string(query.bytes).append(key->second.bytes).append(value->second.bytes));
  }
  tensors.merge(packed);
}

template <class Stored>
std::vector<float> widened(const Array& array, float (*widen)(Stored)) {
  std::vector<Stored> stored(array.bytes.size() / sizeof(Stored));
  // A file need not align its tensors.
  std::ranges::copy(array.bytes, reinterpret_cast<char*>(stored.data()));
  std::vector<float> values(stored.size());
  std::ranges::transform(stored, values.begin(), widen);
  return values;
}

float from_half(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16, rest = (bits & 0x7FFFU) << 13;
  const bool finite = (bits & 0x7C00U) != 0x7C00U;
  return std::bit_cast<float>(sign | rest | (finite ? 0 : 0x7F800000U)) * 0x1p112F;
}

std::vector<float> floats_of(const Array& array) {
  if (array.element == Element::Float16) return widened(array, from_half);
  if (array.element == Element::BFloat16)
    return widened<uint16_t>(array, [](uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); });
  if (array.element == Element::Float64)
    return widened<double>(array, [](double value) { return static_cast<float>(value); });
  return widened<float>(array, [](float value) { return value; });
}

/// Keys' kernel with a = -0.5.
double cubic(double distance) {
  const double x = std::abs(distance);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/// Along the middle axis of [any, from, inner].
std::vector<float> resampled(std::span<const float> values, size_t from, size_t to, size_t inner) {
  const size_t outer = values.size() / (from * inner);
  const double scale = static_cast<double>(from) / to;
  std::vector<float> result(outer * to * inner);
  std::vector<double> weights(from);
  for (size_t target = 0; target < to; ++target) {
    double total = 0;
    for (size_t source = 0; source < from; ++source)
      total += weights[source] = cubic((source + 0.5 - (target + 0.5) * scale) / std::max(scale, 1.0));
    for (size_t source = 0; source < from; ++source) {
      const auto weight = static_cast<float>(weights[source] / total);
      for (size_t o = 0; o < outer && weight != 0; ++o)
        for (size_t i = 0; i < inner; ++i)
          result[(o * to + target) * inner + i] += weight * values[(o * from + source) * inner + i];
    }
  }
  return result;
}

Array array_of(const std::vector<float>& values, std::vector<int64_t> shape) {
  return own_array(Element::Float32, std::move(shape), std::string(bytes_of(values)));
}

}  // namespace

Tensors with_timm_names(Tensors tensors) {
  const bool is_dinov2 = std::ranges::any_of(
      tensors, [](const auto& tensor) { return tensor.first.ends_with("layer_scale1.lambda1"); });
  Tensors result;
  for (auto& [name, array] : tensors) {
    const bool is_dense = name.find("denselayer") != std::string::npos;
    result[is_dense    ? renamed(name, old_densenet)
           : is_dinov2 ? renamed(name, hugging_face_dinov2)
                       : name] = std::move(array);
  }
  if (is_dinov2) pack_attention(result);
  return result;
}

Array resized_positions(const Array& positions, Kernel from, Kernel to) {
  const int64_t channels = positions.shape.back();
  std::vector<float> values = floats_of(positions);
  const std::vector<float> grid =
      resampled(resampled(std::span(values).subspan(channels), from.width, to.width, channels), from.height,
                to.height, to.width * channels);
  values.resize(channels);
  values.insert(values.end(), grid.begin(), grid.end());
  return array_of(values, {1, 1 + int64_t{to.height} * to.width, channels});
}

Array spread_over_colours(const Array& weight) {
  const std::vector<float> grey = floats_of(weight);
  const size_t taps = weight.shape[2] * weight.shape[3];
  std::vector<float> values(3 * grey.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = grey[i / (3 * taps) * taps + i % taps] / 3;
  return array_of(values, {weight.shape[0], 3, weight.shape[2], weight.shape[3]});
}

}  // namespace consilium::network
