#pragma once

#include "base/files.h"

/// Files in a folder that other hosts write to as well.
namespace consilium {

/// Whether the file or folder is there. Use it for whatever another host may have written: NFS goes on
/// answering "no such file" for up to a minute, and fs::exists believes it. After true, the path can be
/// opened. read_file and MappedFile ask this themselves.
bool exists_now(const fs::path& path);

/// Hands what was written to the file server, where other hosts can read it. Does not wait for a disk.
void flush(const File& file);

/// Whether a file in this folder stays readable to those who have it open when another host removes it.
bool keeps_removed_files(const fs::path& folder);

}  // namespace consilium
