#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "study/fits/job.h"

// What the launcher and `consilium-worker serve` say to each other, over a socket that is the worker's
// standard input. Each request gets one reply, and depends on no earlier one but `open`.
namespace consilium::trainer {

inline constexpr int heat_side = 128;

enum class Ask {
  open,     ///< Chooses the device. The answer is its name and precision, as text.
  predict,  ///< The answer is float32 [models, images, classes]: probabilities.
  explain,  ///< The answer is float32 [images, heat_side, heat_side]: Grad-CAM by one model, not scaled.
};

/// Test-time augmentation, as a model's saved predictions had it.
struct TestAugment {
  int count = 0;  ///< Beside the plain image.
  study::Augment augment;
  uint64_t seed = 0;
  bool operator==(const TestAugment&) const = default;
};

struct Request {
  Ask ask = Ask::open;
  std::string device, precision;    ///< For open.
  std::vector<std::string> models;  ///< Files of models that take images of this size.
  int images = 0, height = 0, width = 0;
  TestAugment test_augment;  ///< For predict.
  std::vector<int> classes;  ///< For explain: one for each image.
  std::string layer;         ///< For explain. Empty: the last feature maps.
  study::Columns columns;    ///< The images' clinical inputs.
  std::string pixels;        ///< height x width bytes for each image.
};

struct Reply {
  int status = 0;     ///< As a program's exit status.
  std::string bytes;  ///< The answer, or the error's message.
};

/// Sending does nothing, and receiving gives nothing, once the other end has closed.
void send(int socket, const Request& request);
void send(int socket, const Reply& reply);
std::optional<Request> receive_request(int socket);
std::optional<Reply> receive_reply(int socket);

}  // namespace consilium::trainer
