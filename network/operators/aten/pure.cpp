#include "network/operators/aten/pure.h"

#include <array>

namespace consilium::network {
namespace {

struct Row {
  Reach reach;
  std::string_view names;
};

constexpr auto table = std::to_array<Row>({
    {Reach::Elements,
     "abs acos add addcdiv addcmul asin atan atan2 bitwise_and bitwise_not bitwise_or bitwise_xor ceil celu "
     "clamp clamp_max clamp_min cos cosh detach div elu eq erf erfc exp exp2 expm1 floor floor_divide fmod "
     "ge gelu gt hardshrink hardsigmoid hardswish hardtanh isinf isnan le leaky_relu lerp log log10 log1p "
     "log2 log_sigmoid logical_and logical_not logical_or logical_xor logit lt masked_fill maximum minimum "
     "mish mul nan_to_num ne neg ones_like pow reciprocal relu relu6 remainder round rsqrt rsub selu sigmoid "
     "sign silu sin sinh softplus softshrink sqrt square sub tan tanh threshold to trunc where"},
    {Reach::Along,
     "argsort cat cumprod cumsum flip gather glu index_select log_softmax repeat_interleave roll scatter "
     "slice slice_scatter softmax sort split_with_sizes topk unfold"},
    {Reach::Reduces,
     "all amax amin any argmax argmin linalg_vector_norm logsumexp max mean min prod select std std_mean sum "
     "unbind var var_mean"},
    {Reach::Last1,
     "adaptive_avg_pool1d adaptive_max_pool1d avg_pool1d linear max_pool1d upsample_linear1d "
     "upsample_nearest1d"},
    {Reach::Last2,
     "_upsample_bicubic2d_aa _upsample_bilinear2d_aa _upsample_nearest_exact2d adaptive_avg_pool2d "
     "adaptive_max_pool2d avg_pool2d max_pool2d tril triu upsample_bicubic2d upsample_bilinear2d "
     "upsample_nearest2d"},
    {Reach::Last3, "adaptive_avg_pool3d avg_pool3d max_pool3d pixel_shuffle pixel_unshuffle"},
    {Reach::Listed, "layer_norm pad rms_norm"},
    {Reach::Samples,
     "batch_norm channel_shuffle col2im conv1d conv2d convolution group_norm im2col instance_norm prelu"},
    {Reach::Product, "matmul"},
    {Reach::Attention, "scaled_dot_product_attention"},
    {Reach::Equation, "einsum"},
    {Reach::Indexed, "index"},
    {Reach::Repeats, "expand repeat"},
    {Reach::Reshapes, "reshape"},
    {Reach::Permutes, "permute"},
    {Reach::All, "arange diag diagonal embedding eye full kron linspace outer"},
});

/// Others write into an argument, or give a result whose size depends on values.
constexpr std::string_view overloads =
    "Scalar ScalarOther ScalarSelf Scalar_mode Tensor Tensor_Scalar Tensor_Tensor Tensor_mode correction dim "
    "dim_IntList dim_int dims dtype int m padding self self_int src stable start start_step value vec";

}  // namespace

bool is_among(std::string_view word, std::string_view list) {
  for (size_t at = 0; !word.empty() && (at = list.find(word, at)) != std::string_view::npos; ++at) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' '))
      return word.find(' ') == std::string_view::npos;
  }
  return false;
}

std::optional<Reach> reach_of(const AtenCall& call) {
  const size_t dot = call.name.find('.');
  const bool plain =
      dot == std::string::npos ? call.name != "aten::where" : is_among(call.name.substr(dot + 1), overloads);
  // With running statistics, these two would write into them.
  const bool updates =
      call.has("running_mean") && (call.whole("training", 0) || call.whole("use_input_stats", 0));
  if (!call.name.starts_with("aten::") || !plain || updates || call.number("dropout_p", 0) != 0) return {};
  for (const Row& row : table)
    if (is_among(call.base(), row.names)) return row.reach;
  return {};
}

}  // namespace consilium::network
