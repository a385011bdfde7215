#include "data/images/dicom.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcdict.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcistrmb.h>
#include <dcmtk/dcmdata/dcmetinf.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmdata/dcuid.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "data/images/dicom_tags.h"
#include "data/images/header.h"
#include "data/images/jpeg2000.h"
#include "data/images/rendering.h"

namespace consilium::data {
namespace {

bool configure_dcmtk() {
  OFLog::configure(OFLogger::OFF_LOG_LEVEL);
  if (!dcmDataDict.isDictionaryLoaded())
    throw std::runtime_error("DCMTK cannot find its dictionary; set DCMDICTPATH to its file dicom.dic");
  DJDecoderRegistration::registerCodecs();
  DJLSDecoderRegistration::registerCodecs();
  DcmRLEDecoderRegistration::registerCodecs();
  return true;
}

void require(const OFCondition& status, const std::string& cause) {
  if (status.bad()) throw InputError(cause + " (" + status.text() + ")");
}

std::string text_of(DcmItem& item, const DcmTagKey& tag) {
  OFString value;
  return item.findAndGetOFString(tag, value).good() ? value.c_str() : "";
}

int integer_of(DcmItem& item, const DcmTagKey& tag, int otherwise = 0, int position = 0) {
  long value = 0;
  return item.findAndGetLongInt(tag, value, position).good() ? static_cast<int>(value) : otherwise;
}

std::optional<double> decimal_of(DcmItem& item, const DcmTagKey& tag) {
  double value = 0;
  if (item.findAndGetFloat64(tag, value).bad() || !(std::abs(value) < 1e30)) return {};
  return value;
}

Lut lut_of(DcmItem& item, const DcmTagKey& descriptor, const DcmTagKey& data, bool signed_input) {
  const auto size = static_cast<uint16_t>(integer_of(item, descriptor));
  const size_t wanted = size == 0 ? 65536 : size;
  const int first = integer_of(item, descriptor, 0, 1);
  Lut lut{signed_input ? static_cast<int16_t>(first) : first,
          std::clamp(integer_of(item, descriptor, 16, 2), 8, 16)};
  const Uint16* words = nullptr;
  unsigned long count = 0;
  require(item.findAndGetUint16Array(data, words, &count), "has a look-up table without data");
  const bool packed = lut.bits == 8 && count < wanted;
  if (words == nullptr || count * (packed ? 2 : 1) < wanted)
    throw InputError("has a look-up table that is cut short");
  for (size_t i = 0; i < wanted; ++i)
    lut.entries.push_back(packed ? words[i / 2] >> i % 2 * 8 & 255 : words[i]);
  return lut;
}

Rendering rendering_of(DcmDataset& set) {
  const auto table = [&](const DcmTagKey& sequence, bool signed_input) -> std::optional<Lut> {
    DcmItem* item = nullptr;
    if (set.findAndGetSequenceItem(sequence, item).bad() || !item->tagExistsWithValue(DCM_LUTData)) return {};
    return lut_of(*item, DCM_LUTDescriptor, DCM_LUTData, signed_input);
  };
  const bool is_signed = integer_of(set, DCM_PixelRepresentation) == 1;
  Rendering rendering{table(DCM_ModalityLUTSequence, is_signed),
                      decimal_of(set, DCM_RescaleSlope).value_or(1),
                      decimal_of(set, DCM_RescaleIntercept).value_or(0)};
  rendering.voi = table(DCM_VOILUTSequence, !rendering.modality && (is_signed || rendering.intercept < 0));
  const auto centre = decimal_of(set, DCM_WindowCenter), width = decimal_of(set, DCM_WindowWidth);
  if (centre && width > 0) rendering.window = Window{*centre, *width, text_of(set, DCM_VOILUTFunction)};
  // The two attributes say the same thing, so together they invert once.
  rendering.invert = text_of(set, DCM_PhotometricInterpretation) == "MONOCHROME1" ||
                     text_of(set, DCM_PresentationLUTShape) == "INVERSE";
  if (set.tagExistsWithValue(DCM_PixelPaddingValue)) {
    // Writers mix up the signed and the unsigned form of these.
    const auto stored = [&](int word) -> int {
      return is_signed ? static_cast<int16_t>(word) : static_cast<uint16_t>(word);
    };
    const int padding = integer_of(set, DCM_PixelPaddingValue);
    rendering.padding =
        std::minmax({stored(padding), stored(integer_of(set, DCM_PixelPaddingRangeLimit, padding))});
  }
  return rendering;
}

// The stored words, before their unused bits are dealt with.
struct Samples {
  std::vector<uint16_t> words;
  int components = 1;
  bool planar = false;
  std::string colours;  // The photometric interpretation after decompression.
};

std::string joined_fragments(DcmDataset& set) {
  DcmElement* element = nullptr;
  require(set.findAndGetElement(DCM_PixelData, element), "has no pixels");
  auto* pixels = dynamic_cast<DcmPixelData*>(element);
  DcmPixelSequence* sequence = nullptr;
  if (pixels == nullptr ||
      pixels->getEncapsulatedRepresentation(set.getOriginalXfer(), nullptr, sequence).bad())
    throw InputError("has pixels that do not fit its transfer syntax");
  std::string joined;
  // The first item is the table of offsets.
  for (unsigned long i = 1; i < sequence->card(); ++i) {
    DcmPixelItem* fragment = nullptr;
    Uint8* bytes = nullptr;
    require(sequence->getItem(fragment, i), "is damaged");
    require(fragment->getUint8Array(bytes), "is damaged");
    if (bytes != nullptr) joined.append(reinterpret_cast<const char*>(bytes), fragment->getLength());
  }
  return joined;
}

Samples samples_of(DcmDataset& set, int height, int width) {
  const int components = integer_of(set, DCM_SamplesPerPixel, 1), bits = integer_of(set, DCM_BitsAllocated);
  if ((components != 1 && components != 3) || (bits != 8 && bits != 16))
    throw InputError("has " + std::to_string(components) + " samples of " + std::to_string(bits) +
                     " bits a pixel; 1 or 3 of 8 or 16 can be read");
  const DcmXfer syntax(set.getOriginalXfer());
  if (std::string_view(syntax.getXferName()).find("JPEG 2000") != std::string_view::npos) {
    const std::string colours = text_of(set, DCM_PhotometricInterpretation);
    return {decode_jpeg2000(joined_fragments(set), height, width, components), components, true,
            colours.ends_with("CT") ? "RGB" : colours};
  }
  require(set.chooseRepresentation(EXS_LittleEndianExplicit, nullptr),
          std::string("has pixels in '") + syntax.getXferName() + "' that cannot be decoded");
  Samples samples{{},
                  components,
                  integer_of(set, DCM_PlanarConfiguration) == 1,
                  text_of(set, DCM_PhotometricInterpretation)};
  const size_t count =
      static_cast<size_t>(height) * width * (samples.colours == "YBR_FULL_422" ? 2 : components);
  const size_t word_size = integer_of(set, DCM_BitsAllocated) > 8 ? 2 : 1;
  const Uint8* bytes = nullptr;
  unsigned long size = 0;
  require(set.findAndGetUint8Array(DCM_PixelData, bytes, &size), "has no pixels");
  if (bytes == nullptr || size < count * word_size) throw InputError("has fewer pixels than its header says");
  if (word_size == 1)
    samples.words.assign(bytes, bytes + count);
  else
    samples.words.assign(reinterpret_cast<const uint16_t*>(bytes),
                         reinterpret_cast<const uint16_t*>(bytes) + count);
  return samples;
}

// A JPEG 2000 or JPEG-LS stream has a depth of its own, which goes before a header that says less.
int bits_used(DcmDataset& set, const Samples& samples) {
  const int stated = std::clamp(integer_of(set, DCM_BitsStored, 16), 1, 16);
  const DcmXfer syntax(set.getOriginalXfer());
  const std::string_view name = syntax.getXferName();
  if (name.find("JPEG 2000") == std::string_view::npos && name.find("JPEG-LS") == std::string_view::npos)
    return stated;
  // Lossy coding overshoots a little.
  const int limit = (1 << stated) + (syntax.isPixelDataLossyCompressed() ? (1 << stated) / 8 : 0);
  const bool is_signed = integer_of(set, DCM_PixelRepresentation) == 1;
  int greatest = 0;
  for (const int word : samples.words)
    greatest = std::max(greatest, is_signed && word > 0x7FFF ? 2 * (0xFFFF - word) : word);
  return greatest < limit ? stated : 16;
}

std::vector<int32_t> grey_values(DcmDataset& set, const Samples& samples) {
  const int bits = bits_used(set, samples), mask = (1 << bits) - 1;
  const int sign = integer_of(set, DCM_PixelRepresentation) == 1 ? 1 << (bits - 1) : 0;
  const DcmXfer syntax(set.getOriginalXfer());
  const int shift =
      syntax.isPixelDataCompressed() ? 0 : std::clamp(integer_of(set, DCM_HighBit) + 1 - bits, 0, 15);
  // Spare bits may hold an overlay, but after lossy coding they hold an overshoot.
  const int ceiling = syntax.isPixelDataLossyCompressed() && sign == 0 ? mask : 0xFFFF;
  std::vector<int32_t> values(samples.words.size());
  std::ranges::transform(samples.words, values.begin(),
                         [=](int word) { return ((std::min(word, ceiling) >> shift & mask) ^ sign) - sign; });
  return values;
}

int32_t luma(double red, double green, double blue) {
  return std::lround(0.299 * red + 0.587 * green + 0.114 * blue);
}

std::vector<int32_t> colour_values(const Samples& samples, size_t pixels) {
  const auto at = [&](size_t pixel, size_t component) {
    return samples.words[samples.planar ? component * pixels + pixel : pixel * 3 + component];
  };
  const bool paired = samples.words.size() < 3 * pixels, rgb = samples.colours == "RGB";
  std::vector<int32_t> values(pixels);
  for (size_t i = 0; i < pixels; ++i)
    values[i] = paired ? samples.words[i / 2 * 4 + i % 2]
                : rgb  ? luma(at(i, 0), at(i, 1), at(i, 2))
                       : at(i, 0);
  return values;
}

Lut palette_of(DcmDataset& set) {
  Lut red = lut_of(set, DCM_RedPaletteColorLookupTableDescriptor, DCM_RedPaletteColorLookupTableData, false);
  const Lut green =
      lut_of(set, DCM_GreenPaletteColorLookupTableDescriptor, DCM_GreenPaletteColorLookupTableData, false);
  const Lut blue =
      lut_of(set, DCM_BluePaletteColorLookupTableDescriptor, DCM_BluePaletteColorLookupTableData, false);
  for (int i = 0; i < red.entries.size(); ++i)
    red.entries[i] = luma(red.entries[i], green(red.first + i), blue(red.first + i));
  return red;
}

Rendered pixels_of(DcmDataset& set, int height, int width) {
  const Samples samples = samples_of(set, height, width);
  if (samples.components == 3) return render(colour_values(samples, static_cast<size_t>(height) * width), {});
  if (samples.colours == "PALETTE COLOR") return render(grey_values(set, samples), {palette_of(set)});
  if (samples.colours.starts_with("YBR")) throw InputError("has one sample a pixel, but is in colour");
  return render(grey_values(set, samples), rendering_of(set));
}

}  // namespace

Decoded decode_dicom(std::string_view bytes) {
  [[maybe_unused]] static const bool configured = configure_dcmtk();
  DcmInputBufferStream stream;
  stream.setBuffer(bytes.data(), bytes.size());
  stream.setEos();
  DcmFileFormat file;
  file.transferInit();
  require(file.read(stream), "is truncated or damaged");
  file.transferEnd();
  DcmDataset& set = *file.getDataset();
  if (!set.tagExists(DCM_PixelData)) throw InputError("is a DICOM file without pixels, or is truncated");
  if (const int frames = integer_of(set, DCM_NumberOfFrames); frames > 1)
    throw InputError("has " + std::to_string(frames) + " frames, and a radiograph has one");
  const int height = integer_of(set, DCM_Rows), width = integer_of(set, DCM_Columns);
  check_size(height, width);
  Rendered rendered = pixels_of(set, height, width);
  return {{height, width, std::move(rendered.pixels)}, rendered.window_missed};
}

DicomTags read_dicom_tags(const fs::path& path) {
  [[maybe_unused]] static const bool configured = configure_dcmtk();
  DcmFileFormat file;
  file.loadFileUntilTag(path.c_str(), EXS_Unknown, EGL_noChange, DCM_MaxReadLength, ERM_autoDetect,
                        DCM_PixelData);
  DcmDataset& set = *file.getDataset();
  std::string kind = text_of(set, DCM_SOPClassUID);
  if (kind.empty()) kind = text_of(*file.getMetaInfo(), DCM_MediaStorageSOPClassUID);
  const bool is_image = kind.empty() || dcmIsImageStorageSOPClassUID(kind.c_str()) || set.tagExists(DCM_Rows);
  const std::string modality = text_of(set, DCM_Modality);
  return {.is_image = is_image,
          .modality = modality.empty() ? dcmSOPClassUIDToModality(kind.c_str(), "") : modality,
          .patient = text_of(set, DCM_PatientID),
          .view = text_of(set, DCM_ViewPosition),
          .sex = text_of(set, DCM_PatientSex),
          .age = text_of(set, DCM_PatientAge),
          .birth_date = text_of(set, DCM_PatientBirthDate),
          .study_date = text_of(set, DCM_StudyDate),
          .instance = text_of(set, DCM_SOPInstanceUID),
          .series = text_of(set, DCM_SeriesInstanceUID),
          .study = text_of(set, DCM_StudyInstanceUID),
          .accession = text_of(set, DCM_AccessionNumber)};
}

}  // namespace consilium::data
