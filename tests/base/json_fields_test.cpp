#include "base/json_fields.h"

#include <gtest/gtest.h>

namespace consilium {
namespace {

struct Settings {
  int epochs = 1;
  float warmup = 0.1F;
  std::string name = "a";
  std::optional<int> clip;
};
CONSILIUM_JSON_EXTENDED(Settings, (epochs, name), (warmup, clip))

TEST(JsonFields, AnAddedFieldAtItsDefaultLeavesTheTextAsItWas) {
  EXPECT_EQ(nlohmann::json(Settings{}).dump(), R"({"epochs":1,"name":"a"})");
  EXPECT_EQ(nlohmann::json(Settings{.warmup = 0, .clip = 0}).dump(),
            R"({"clip":0,"epochs":1,"name":"a","warmup":0.0})");
}

TEST(JsonFields, OnlyAnAddedFieldMayBeAbsent) {
  Settings settings{.warmup = 3};
  nlohmann::json::parse(R"({"epochs":2,"name":"b","clip":5})").get_to(settings);
  EXPECT_EQ(settings.epochs, 2);
  EXPECT_EQ(settings.warmup, 0.1F);
  EXPECT_EQ(settings.clip, 5);
  EXPECT_THROW(nlohmann::json::parse(R"({"epochs":2})").get_to(settings), nlohmann::json::exception);
}

}  // namespace
}  // namespace consilium
