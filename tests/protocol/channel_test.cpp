#include "trainer/protocol/channel.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

namespace consilium::trainer {
namespace {

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  return ends;
}

TEST(Channel, CarriesARequestLargerThanItsBuffer) {
  const auto [near, far] = socket_pair();
  Request sent{.ask = Ask::predict, .models = {"caf\xe9.safetensors"}, .images = 9};
  sent.test_augment = {.count = 2, .augment = {.rotate = 0.1F, .hflip = true}, .seed = 7};
  sent.pixels = std::string(3'000'000, '\0') + "end";
  const std::jthread sender([&, socket = near] {
    send(socket, sent);
    close(socket);
  });
  const std::optional<Request> got = receive_request(far);
  ASSERT_TRUE(got);
  EXPECT_EQ(got->ask, sent.ask);
  EXPECT_EQ(got->models, sent.models);
  EXPECT_EQ(got->images, sent.images);
  EXPECT_TRUE(got->test_augment == sent.test_augment);
  EXPECT_TRUE(got->pixels == sent.pixels);
  EXPECT_FALSE(receive_request(far));
  close(far);
}

TEST(Channel, SurvivesAWorkerThatIsGone) {
  const auto [near, far] = socket_pair();
  close(far);
  send(near, Request{.pixels = std::string(1'000'000, 'x')});
  EXPECT_FALSE(receive_reply(near));
  close(near);
}

}  // namespace
}  // namespace consilium::trainer
