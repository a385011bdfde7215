#include "trainer/serve/serve.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/parallel.h"
#include "trainer/engine/plain_errors.h"
#include "trainer/serve/answers.h"

namespace consilium::trainer {
namespace {

Reply reply_to(const Request& request, Device& device) {
  try {
    if (request.ask == Ask::predict)
      return {.bytes = with_plain_errors([&] { return answer_predict(request, device); })};
    if (request.ask == Ask::explain)
      return {.bytes = with_plain_errors([&] { return answer_explain(request, device); })};
    device = open_device(request.device, request.precision, available_cores());
    return {.bytes = device.name() + " in " + device.precision()};
  } catch (const InputError& error) {
    return {2, error.what()};
  } catch (const std::exception& error) {
    return {1, error.what()};
  }
}

}  // namespace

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
