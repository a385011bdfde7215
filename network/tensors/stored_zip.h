#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace consilium::network {

/// The members of a zip archive that compresses nothing, as torch.save writes it, by name. They point into
/// `archive`, which zip libraries cannot do, so a tensor that nobody uses is never read. Throws Unreadable.
/// `checksums` gets the CRC-32 that the archive states for each.
std::map<std::string_view, std::string_view> stored_zip_members(
    std::string_view archive, std::map<std::string_view, uint32_t>* checksums = nullptr);

}  // namespace consilium::network
