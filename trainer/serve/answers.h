#pragma once

#include <string>

#include "network/model_file.h"
#include "trainer/engine/device.h"
#include "trainer/protocol/channel.h"

namespace consilium::trainer {

/// What the graph takes of the request's images from `first`, at most `count`. `augmentation` is as in an
/// Example.
std::vector<at::Tensor> inputs_for(const network::Graph& graph, const Request& request, int first, int count,
                                   const Device& device, uint64_t augmentation = 0);

/// A network that takes images of another size than the request's is an InputError.
network::ModelFile read_network(const fs::path& file, const Request& request);

std::string bytes_of_tensor(const at::Tensor& tensor);

/// The bytes that Ask describes.
std::string answer_predict(const Request& request, const Device& device);
std::string answer_explain(const Request& request, const Device& device);

}  // namespace consilium::trainer
