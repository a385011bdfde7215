#include "trainer/serve/serve.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/parallel.h"
#include "trainer/engine/augment.h"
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

at::Tensor grey_images(const Request& request, int first, int count, const Device& device, uint64_t change) {
  const at::Tensor all = at::from_blob(const_cast<char*>(request.pixels.data()),
                                       {request.images, request.height, request.width}, at::kByte);
  const at::Tensor pixels = all.slice(0, first, first + count).to(device.place);
  std::vector<View> views(pixels.size(0));
  for (int i = 0; i < pixels.size(0); ++i) views[i] = {i, change};
  at::Tensor grey = at::empty({pixels.size(0), request.height, request.width, 1}, device.floats());
  render(pixels, views, request.views.augment, grey);
  return grey;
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
