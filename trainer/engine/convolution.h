#pragma once

#include <optional>

#include "trainer/engine/depthwise.h"
#include "trainer/engine/device.h"
#include "trainer/engine/stages.h"
#include "trainer/engine/stem.h"

namespace consilium::trainer {

/// Whether a stage's weight stays in float32: the stem's, which is transformed first, and the logits'.
bool keeps_float_weight(const network::Graph& graph, const Stage& stage);

/// A stage's Convolution or Linear without its bias, by the method that suits its shape.
/// Maps are [images, height, width, channels] and weights [out, height, width, in].
class Convolution {
 public:
  enum class Method { Library, Product, Winograd, Depthwise };
  /// A weight that will not change can be packed once, and may be in int8.
  enum class Weight { Changing, Fixed, Int8 };

  /// `images` is the usual batch.
  Convolution(const network::Graph& graph, const Stage& stage, const Device& device, int64_t images,
              Weight weight = Weight::Changing);

  /// The input and the weight in the form in which the other calls take them.
  at::Tensor operand(const at::Tensor& x) const;
  at::Tensor weight(const at::Tensor& stored) const;

  at::Tensor forward(const at::Tensor& operand, const at::Tensor& weight) const;

  struct Wanted {
    bool input = false;
    at::Tensor weight;  ///< Receives the stored weight's gradient, if defined.
  };
  /// Returns the input's gradient if wanted.
  at::Tensor backward(const at::Tensor& operand, const at::Tensor& weight, const at::Tensor& gradient,
                      const Wanted& wanted) const;

  Method method() const { return method_; }
  /// Whether its matrix products are those of products.h.
  bool has_own_products() const { return own_products_; }
  depthwise::Layer layer() const { return {in_, out_, kernel_}; }
  /// These describe the library's convolution.
  std::array<int64_t, 2> stride() const { return {kernel_.stride, kernel_.stride}; }
  std::array<int64_t, 2> padding() const;
  int64_t groups() const { return groups_; }
  network::Shape operand_shape() const;

 private:
  Method choose_method(int64_t images, bool gpu, Weight weight) const;
  bool unfolds() const { return method_ == Method::Product && kernel_ != network::Kernel{}; }
  bool pads() const {
    return method_ == Method::Library && (kernel_.top != kernel_.bottom || kernel_.left != kernel_.right);
  }
  at::Tensor product_backward(const at::Tensor& operand, const at::Tensor& weight, const at::Tensor& gradient,
                              const Wanted& wanted) const;
  at::Tensor library_backward(const at::Tensor& operand, const at::Tensor& weight, const at::Tensor& gradient,
                              const Wanted& wanted) const;

  std::optional<Stem> stem_;
  network::Shape in_, out_;
  network::Kernel kernel_;
  int groups_;
  at::ScalarType type_;
  bool own_products_;
  Method method_;
};

/// Views between our order of dimensions and LibTorch's, with the memory unchanged.
inline at::Tensor channels_first(const at::Tensor& map) { return map.permute({0, 3, 1, 2}); }
inline at::Tensor channels_last(const at::Tensor& map) { return map.permute({0, 2, 3, 1}).contiguous(); }

}  // namespace consilium::trainer
