#include "trainer/engine/products.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "study/plan/processor.h"
#include "trainer/engine/launch.h"

namespace consilium::trainer {
namespace {

namespace products = kernels::products;
using kernels::BFloat16;
using kernels::Matrix;

int ceiling(int64_t a, int64_t b) { return static_cast<int>((a + b - 1) / b); }

Matrix rows_from(const at::Tensor& matrix, int row, int column = 0) {
  return {static_cast<BFloat16*>(matrix.data_ptr()) + row * matrix.size(-1) + column, matrix.size(-1)};
}

/// Up to `rows` rows as bytes.
class Quantised {
 public:
  Quantised(int64_t rows, int columns)
      : columns_(columns),
        words_(products::quantised_words(columns)),
        bytes_(at::empty({rows, words_}, at::kInt)),
        scratch_(at::empty({4 * words_}, at::kFloat)),
        scales_(at::empty({rows}, at::kFloat)) {}

  /// Returns them as words.
  Matrix fill(const Matrix& from, int rows) const {
    products::quantise(from, rows, columns_, static_cast<uint32_t*>(bytes_.data_ptr()), floats_of(scales_),
                       floats_of(scratch_));
    return {bytes_.data_ptr(), words_};
  }
  const at::Tensor& scales() const { return scales_; }

 private:
  int columns_, words_;
  at::Tensor bytes_, scratch_, scales_;
};

/// Rows that stay in the second cache while all panels pass them, in blocks of equal size.
int block_rows(int rows, int words) {
  const int most = std::clamp((80 << 10) / words, 48, 264);
  const int blocks = ceiling(ceiling(rows, most), at::get_num_threads()) * at::get_num_threads();
  return ceiling(ceiling(rows, blocks), products::tile_rows) * products::tile_rows;
}

}  // namespace

bool has_own_products(const Device& device) {
  return device.place.is_cpu() && device.type == at::kBFloat16 && study::processor_gains_from_int8();
}

PanelBuffer::PanelBuffer(int64_t words, int64_t columns)
    : memory_(at::empty({words, products::padded(columns)}, at::kInt)),
      panels_{static_cast<uint32_t*>(memory_.data_ptr()), static_cast<int>(words),
              static_cast<int>(columns)} {}

products::Panels PanelBuffer::pack(const Matrix& from, int rows) const {
  products::Panels panels = panels_;
  panels.words = ceiling(rows, 2);
  products::pack(from, rows, panels);
  return panels;
}

products::Panels PanelBuffer::pack_transposed(const Matrix& from) const {
  products::pack_transposed(from, panels_);
  return panels_;
}

PackedMatrix PackedMatrix::transposed(const at::Tensor& weight, bool int8) {
  const int rows = weight.size(0), columns = weight.size(1);
  PackedMatrix packed(int8 ? products::quantised_words(columns) : columns / 2, rows);
  if (!int8) {
    packed.panels_ = packed.buffer_.pack_transposed({weight.data_ptr(), columns / 2});
    return packed;
  }
  const Quantised bytes(rows, columns);
  packed.panels_ = packed.buffer_.pack_transposed(bytes.fill(rows_from(weight, 0), rows));
  packed.scales_ = bytes.scales();
  packed.offsets_ = at::empty({products::padded(rows)}, at::kInt);
  products::make_signed(packed.panels_, packed.offsets_.data_ptr<int32_t>());
  packed.panels_.offsets = packed.offsets_.data_ptr<int32_t>();
  return packed;
}

PackedMatrix PackedMatrix::plain(const at::Tensor& weight) {
  PackedMatrix packed(weight.size(0) / 2, weight.size(1));
  packed.panels_ = packed.buffer_.pack(rows_from(weight, 0), weight.size(0));
  return packed;
}

void PackedMatrix::multiply(const at::Tensor& x, const products::Finish& finish) const {
  const int columns = x.size(-1), rows = x.numel() / columns, block = block_rows(rows, panels_.words);
  at::parallel_for(0, ceiling(rows, block), 1, [&](int64_t begin, int64_t end) {
    const auto bytes = scales_.defined() ? std::make_optional<Quantised>(block, columns) : std::nullopt;
    for (int row = begin * block; row < std::min<int>(end * block, rows); row += block) {
      const int count = std::min(block, rows - row);
      products::Finish rest = finish.from_row(row);
      if (bytes) rest.row_scale = floats_of(bytes->scales()), rest.column_scale = floats_of(scales_);
      const Matrix left = rows_from(x, row);
      products::multiply(bytes ? bytes->fill(left, count) : Matrix{left.data, columns / 2}, count, panels_,
                         rest);
    }
  });
}

at::Tensor PackedMatrix::multiply(const at::Tensor& x) const {
  at::Tensor y = at::empty({x.numel() / x.size(-1), panels_.columns}, x.options());
  multiply(x, {.y = rows_from(y, 0)});
  return y;
}

void multiply_transposed(const at::Tensor& left, const at::Tensor& right, const at::Tensor& result) {
  // Threads take rows of the result, so its sums are the same for any number of them.
  constexpr int most_rows = 528, share = 48;
  const int rows = left.size(0), width = right.size(1),
            chunk = 2 * ceiling(ceiling(rows, ceiling(rows, most_rows)), 2);
  at::parallel_for(0, ceiling(left.size(1), share), 1, [&](int64_t begin, int64_t end) {
    const int first = begin * share, count = std::min(end * share, left.size(1)) - first;
    const PanelBuffer lefts(chunk / 2, count), rights(chunk / 2, width);
    const at::Tensor memory = at::empty({rows > chunk ? count : 0, width}, at::kFloat);
    const Matrix sums{memory.data_ptr(), width};
    for (int row = 0; row < rows; row += chunk) {
      const int length = std::min(chunk, rows - row);
      const bool goes_on = row + chunk < rows;
      products::multiply_transposed(lefts.pack(rows_from(left, row, first), length),
                                    rights.pack(rows_from(right, row), length),
                                    {.y = goes_on ? sums : rows_from(result, first),
                                     .earlier = row > 0 ? sums : Matrix{},
                                     .float_result = goes_on});
    }
  });
}

}  // namespace consilium::trainer
