#include "trainer/serve/serve.h"

#include <ATen/ops/from_blob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/parallel.h"
#include "trainer/serve/answers.h"

namespace consilium::trainer {
namespace {

Reply reply_to(const Request& request, Device& device) {
  try {
    if (request.ask == Ask::predict) return {.bytes = answer_predict(request, device)};
    if (request.ask == Ask::explain) return {.bytes = answer_explain(request, device)};
    device = open_device(request.device, request.precision, available_cores());
    return {.bytes = device.name() + " in " + device.precision()};
  } catch (const InputError& error) {
    return {2, error.what()};
  } catch (const std::exception& error) {
    return {1, error.what()};
  }
}

}  // namespace

at::Tensor grey_images(const Request& request, int64_t first, int64_t count, const Device& device) {
  const at::Tensor all =
      at::from_blob(const_cast<char*>(request.pixels.data()),
                    {std::ssize(request.image_keys), request.height, request.width, 1}, at::kByte);
  return all.slice(0, first, first + count).to(device.place).to(at::kFloat).div_(255);
}

std::string bytes_of_tensor(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.cpu().contiguous();
  return {static_cast<const char*>(plain.const_data_ptr()), plain.nbytes()};
}

int serve(const std::vector<std::string>& words) {
  struct stat input{};
  if (words != std::vector<std::string>{"serve"} || fstat(STDIN_FILENO, &input) != 0 ||
      !S_ISSOCK(input.st_mode))
    throw InputError("this program does the work of 'consilium', which starts it; see 'consilium --help'");
  Device device;
  while (const std::optional<Request> request = receive_request(STDIN_FILENO))
    send(STDIN_FILENO, reply_to(*request, device));
  return 0;
}

}  // namespace consilium::trainer
