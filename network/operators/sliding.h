#pragma once

#include "network/onnx/writer.h"
#include "network/operators/operator.h"

/// What convolutions and pools share: a node's kernel slides over its input.
namespace consilium::network::op {

/// The kernel's, then `others`.
Fields kernel_fields(Node& node, const Fields& others = {});

Shape slid_shape(const Node& node, Shape from, int channels);

/// The kernel's, then `others`.
std::vector<onnx::Attribute> kernel_attributes(const Kernel& kernel,
                                               const std::vector<onnx::Attribute>& others);

Shape pooled_shape(const Node& node, const Shapes& in);
double pool_flops(const Node& node, const Shapes& in);
std::string write_pool(onnx::Writer& writer, const std::string& type, const Node& node, std::string x,
                       const std::vector<onnx::Attribute>& attributes = {});

}  // namespace consilium::network::op
