#pragma once

namespace consilium::trainer {

/// Makes CPU tensors reuse the process's memory, on huge pages. A step frees and asks again for the same
/// large blocks, and would otherwise pay a page fault for every 4 KiB of every activation.
void reuse_host_memory();

}  // namespace consilium::trainer
