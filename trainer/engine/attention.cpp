#include "trainer/engine/attention.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

#include "trainer/engine/launch.h"
#include "trainer/engine/products.h"

namespace consilium::trainer::attention {
namespace {

namespace products = kernels::products;
using kernels::BFloat16;
using kernels::Matrix;

/// Queries whose scores stay in the first cache.
constexpr int block = 4 * products::tile_rows;

enum Part { queries, keys, values };

/// The heads of all images are numbered in one run.
struct Heads {
  Heads(const at::Tensor& x, int heads)
      : each(heads),
        count(x.size(0) * heads),
        tokens(x.size(1) * x.size(2)),
        width(x.size(3) / 3 / heads),
        padded(products::padded(tokens)) {}

  /// One head's columns of a map, from a token on.
  Matrix of(const at::Tensor& map, int head, Part part = queries, int token = 0) const {
    const Matrix all{map.data_ptr(), map.size(3)};
    return {all.at<BFloat16>(head / each * tokens + token, (part * each + head % each) * width), all.stride};
  }

  /// The products of `rows` rows with a head's keys or values.
  products::Scores scores(const Matrix& left, int rows, const products::Panels& right,
                          const at::Tensor& to) const {
    products::multiply(in_words(left), rows, right, {.y = {to.data_ptr(), padded}, .float_result = true});
    return {floats_of(to), rows, tokens, 1 / std::sqrt(static_cast<float>(width))};
  }

  static Matrix in_words(const Matrix& halves) { return {halves.data, halves.stride / 2}; }
  PanelBuffer for_transposed() const { return {width / 2, tokens}; }
  PanelBuffer for_rows(int columns) const { return {(tokens + 1) / 2, columns}; }

  int each, count, tokens, width, padded;
};

}  // namespace

at::Tensor forward(const at::Tensor& x, int heads) {
  const Heads all(x, heads);
  at::Tensor y = at::empty({x.size(0), x.size(1), x.size(2), x.size(3) / 3}, x.options());
  at::parallel_for(0, all.count, 1, [&](int64_t begin, int64_t end) {
    const PanelBuffer key_buffer = all.for_transposed(), value_buffer = all.for_rows(all.width);
    const at::Tensor scores = at::empty({block, all.padded}, at::kFloat),
                     memory = at::empty(scores.sizes(), x.options());
    const Matrix weights{memory.data_ptr(), all.padded};
    float factors[block];
    for (int head = begin; head < end; ++head) {
      const products::Panels key = key_buffer.pack_transposed(Heads::in_words(all.of(x, head, keys))),
                             value = value_buffer.pack(all.of(x, head, values), all.tokens);
      for (int token = 0; token < all.tokens; token += block) {
        const int rows = std::min(block, all.tokens - token);
        products::softmax(all.scores(all.of(x, head, queries, token), rows, key, scores),
                          weights.at<BFloat16>(0, 0), factors);
        products::multiply(Heads::in_words(weights), rows, value,
                           {.y = all.of(y, head, queries, token), .row_scale = factors});
      }
    }
  });
  return y;
}

at::Tensor input_gradient(const at::Tensor& x, int heads, const at::Tensor& gradient) {
  const Heads all(x, heads);
  at::Tensor result = at::empty(x.sizes(), x.options());
  at::parallel_for(0, all.count, 1, [&](int64_t begin, int64_t end) {
    const PanelBuffer key_buffer = all.for_transposed(), value_buffer = all.for_transposed(),
                      narrow = all.for_rows(all.width), square = all.for_rows(all.tokens);
    const at::Tensor scores = at::empty({block, all.padded}, at::kFloat),
                     incoming = at::empty(scores.sizes(), at::kFloat),
                     memory = at::empty({2, all.tokens, all.padded}, x.options());
    const Matrix weights{memory[0].data_ptr(), all.padded}, of_scores{memory[1].data_ptr(), all.padded};
    for (int head = begin; head < end; ++head) {
      const products::Panels key = key_buffer.pack_transposed(Heads::in_words(all.of(x, head, keys))),
                             value = value_buffer.pack_transposed(Heads::in_words(all.of(x, head, values)));
      for (int token = 0; token < all.tokens; token += block) {
        const int rows = std::min(block, all.tokens - token);
        products::softmax_gradient(
            all.scores(all.of(x, head, queries, token), rows, key, scores),
            all.scores(all.of(gradient, head, queries, token), rows, value, incoming).values,
            weights.at<BFloat16>(token, 0), of_scores.at<BFloat16>(token, 0));
      }
      products::multiply(Heads::in_words(of_scores), all.tokens,
                         narrow.pack(all.of(x, head, keys), all.tokens),
                         {.y = all.of(result, head, queries)});
      products::multiply_transposed(square.pack(of_scores, all.tokens),
                                    narrow.pack(all.of(x, head, queries), all.tokens),
                                    {.y = all.of(result, head, keys)});
      products::multiply_transposed(square.pack(weights, all.tokens),
                                    narrow.pack(all.of(gradient, head), all.tokens),
                                    {.y = all.of(result, head, values)});
    }
  });
  return result;
}

}  // namespace consilium::trainer::attention
