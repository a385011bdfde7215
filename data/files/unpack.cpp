#include "data/files/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "data/files/workbook.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

void require(bool good, archive* reader) {
  if (good) return;
  const char* cause = archive_error_string(reader);
  throw InputError(std::string("it is damaged or encrypted: ") +
                   (cause == nullptr ? "it ends early" : cause));
}

bool is_table_or_sheet(const fs::path& name) {
  const std::string extension = ascii_key(name.extension().string());
  if (extension == ".xml" || name.string().ends_with(".rels")) return true;
  return !name.filename().string().starts_with('.') &&
         (extension == ".csv" || extension == ".tsv" || extension == ".txt");
}

// By name. Empty for bytes that are neither compressed nor an archive.
Parts unpack(std::string_view bytes) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(), archive_read_free);
  archive* reader = owner.get();
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
        archive_read_support_filter_zstd, archive_read_support_format_zip, archive_read_support_format_tar,
        archive_read_support_format_7zip, archive_read_support_format_raw})
    require(support(reader) >= ARCHIVE_WARN, reader);
  require(archive_read_open_memory(reader, bytes.data(), bytes.size()) == ARCHIVE_OK, reader);
  Parts parts;
  size_t total = 0;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    require(status >= ARCHIVE_WARN, reader);
    const bool is_raw = archive_format(reader) == ARCHIVE_FORMAT_RAW;
    if (is_raw && archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE) return {};
    // libarchive gives no name that the C locale cannot spell.
    const char* spelt = archive_entry_pathname(entry);
    const std::string name = is_raw             ? ""
                             : spelt != nullptr ? spelt
                                                : std::to_string(parts.size() + 1) + ".csv";
    if (!is_raw && !is_table_or_sheet(name)) continue;
    std::string& part = parts[name];
    std::array<char, 1 << 16> block;
    while (const auto size = archive_read_data(reader, block.data(), block.size())) {
      require(size > 0, reader);
      total += size;
      if (total > max_table_bytes) throw InputError("it unpacks to more than the limit of 1 GiB");
      part.append(block.data(), size);
    }
  }
  if (parts.empty()) throw InputError("it holds no .csv, .tsv or .txt file");
  return parts;
}

}  // namespace

std::vector<TableText> unpack_tables(const fs::path& path) {
  const MappedFile file(path);
  if (file.bytes().empty()) return {};
  try {
    if (file.bytes().starts_with("\xD0\xCF\x11\xE0"))
      throw InputError("it is an .xls workbook, or an encrypted one; save it as .xlsx or as 'CSV UTF-8'");
    if (file.bytes().starts_with("PAR1")) throw InputError("it is a Parquet file; save it as CSV");
    Parts parts = unpack(file.bytes());
    if (is_workbook(parts)) return sheets_of(parts);
    std::vector<TableText> tables;
    for (auto& [name, text] : parts) tables.push_back({name, std::move(text)});
    return tables;
  } catch (const InputError& error) {
    throw InputError("cannot read " + path.string() + ": " + error.what());
  }
}

}  // namespace consilium::data
