// Damaged input must give a result or an InputError. CONSILIUM_FUZZ_ROUNDS lengthens the run, and
// CONSILIUM_FUZZ_IMAGES names a folder of further files to damage.

#include <gtest/gtest.h>
#include <libdeflate.h>

#include <cstdlib>
#include <opencv2/imgcodecs.hpp>

#include "base/error.h"
#include "base/temporary_folder.h"
#include "data/files/listing.h"
#include "data/images/decode.h"
#include "data/images/header.h"
#include "data/images/phantom.h"
#include "data/ingest/sources.h"
#include "data/splits/splits.h"
#include "tests/data/noise.h"

namespace consilium::data {
namespace {

using namespace std::literals;

std::string mutated(std::string bytes, Key key) {
  constexpr auto telling = "\0\1\x7F\x80\xFF,;\t\"\r\n|&=<!:/\\.-"sv;
  for (uint64_t left = 1 + key.below(4); left > 0 && !bytes.empty(); --left) {
    const Key draw = key.with(left);
    const size_t at = draw.with(1).below(left % 2 == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 1500));
    const uint64_t way = draw.below(10);
    if (way < 4)
      bytes[at] = static_cast<char>(draw.with(2).bits());
    else if (way < 8)
      bytes[at] = telling[draw.with(2).below(telling.size())];
    else if (way < 9)
      bytes.erase(at, draw.with(2).below(40));
    else
      bytes.insert(at, bytes.substr(draw.with(2).below(bytes.size()), 12));
  }
  return bytes;
}

// Otherwise damage to a PNG file would never get past its checksums.
std::string with_checksums(std::string png) {
  for (size_t at = 8; at + 12 <= png.size();) {
    const size_t end = at + 8 + number_at(png, at, 4);
    if (end + 4 > png.size()) break;
    const uint32_t sum = libdeflate_crc32(0, &png[at + 4], end - at - 4);
    for (int i = 0; i < 4; ++i) png[end + i] = static_cast<char>(sum >> (24 - 8 * i));
    at = end + 4;
  }
  return png;
}

// Expects that some rounds are accepted and some refused, or the damage would test nothing.
void fuzz(const std::function<void(Key)>& round) {
  const char* setting = std::getenv("CONSILIUM_FUZZ_ROUNDS");
  const int rounds = setting == nullptr ? 400 : std::stoi(setting);
  int refused = 0;
  for (int seed = 0; seed < rounds; ++seed) {
    try {
      round(Key(seed));
    } catch (const InputError&) {
      ++refused;
    } catch (const std::exception& error) {
      FAIL() << "seed " << seed << ": " << error.what();
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, rounds);
}

std::string small_dicom() {
  const auto element = [](std::string_view tag, std::string_view value) {
    return std::string(tag) + static_cast<char>(value.size()) + "\0\0\0"s + std::string(value);
  };
  return element("\10\0\x60\0"sv, "CR") + element("\x28\0\4\0"sv, "MONOCHROME1 ") +
         element("\x28\0\x10\0"sv, "\7\0"sv) + element("\x28\0\x11\0"sv, "\7\0"sv) +
         element("\x28\0\0\1"sv, "\x10\0"sv) + element("\x28\0\1\1"sv, "\x0C\0"sv) +
         element("\x28\0\x50\x10"sv, "2000") + element("\x28\0\x51\x10"sv, "3000") +
         element("\xE0\x7F\x10\0"sv, std::string(98, 'x'));
}

std::string encoded(const char* extension, const Image& rgb) {
  std::vector<uint8_t> bytes;
  EXPECT_TRUE(cv::imencode(extension, cv::Mat(rgb.pixels).reshape(3, rgb.height), bytes));
  return {bytes.begin(), bytes.end()};
}

TEST(Fuzz, Images) {
  std::vector<std::string> files = {
      encode_png(phantom(1, 0, 0, 70)), encode_png(noise(Key(1), 9, 27).pixels, 9, 9), small_dicom(),
      encoded(".webp", noise(Key(2), 9, 27)), encoded(".gif", noise(Key(3), 9, 27))};
  if (const char* folder = std::getenv("CONSILIUM_FUZZ_IMAGES"))
    for (const ImageFile& file : list_images({folder}).images) files.push_back(read_file(file.path));
  fuzz([&](Key key) {
    const std::string bytes = mutated(files[key.with("file").below(files.size())], key);
    const Image image = decode(format_of(bytes) == Format::png ? with_checksums(bytes) : bytes, 64).image;
    EXPECT_EQ(image.pixels.size(), image.height * image.width);
  });
}

TEST(Fuzz, LabelTablesAndOptions) {
  const TemporaryFolder scratch;
  write_phantoms(scratch / "set", 1, 16);
  const std::vector<Source> sources = open_sources({scratch / "set"});
  const fs::path table = scratch / "labels.csv";
  fuzz([&](Key key) {
    const auto maybe = [&](const std::string& text) {
      return key.with(text).below(3) == 0 ? mutated(text, key) : text;
    };
    NewFile file(table);
    file.append(
        maybe("Title\npath,finding,patient,split,age\nset/COVID/COVID-0000.png,a|b,007,train,61\n"
              "\"Normal-0000\",b,8.0,test,1,\nPneumonia-0000.jpg,\"c\",NA,val,\n"));
    file.commit_unsynced();
    const LabelOptions options{.files = {table},
                               .where = {maybe("age>=1&split!=val")},
                               .rules = {maybe("x:finding=a|b")},
                               .map = {maybe("x=y")},
                               .keep = {maybe("age,patient")}};
    for (const Entry& entry : gather(sources, options).entries) EXPECT_FALSE(entry.label.empty());
  });
}

TEST(Fuzz, SplitFiles) {
  const TemporaryFolder scratch;
  const std::vector<Sample> samples = {{"a", 0, "a"}, {"b", 1, "b"}, {"c", 0, "c"}, {"d", 1, "d"}};
  const std::vector<std::string> classes = {"x", "y"};
  fuzz([&](Key key) {
    NewFile file(scratch / "splits.csv");
    file.append(mutated(
        "fold,id,group,label,split\n0,a,a,x,train\n0,b,b,y,train\n0,c,c,x,validation\n0,d,d,y,test\n", key));
    file.commit_unsynced();
    EXPECT_FALSE(make_splits(samples, classes, {.from = scratch / "splits.csv"}).folds.empty());
  });
}

}  // namespace
}  // namespace consilium::data
