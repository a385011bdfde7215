#pragma once

#include <cstdint>

namespace consilium::study {

/// Whether this machine's processor multiplies bfloat16 natively.
bool processor_has_bf16();
/// Whether it does so in vectors, which multiply int8 twice as fast. AMX's tiles are faster than either.
bool processor_gains_from_int8();

/// The machine's memory, or the least limit of the control groups that hold this process.
int64_t machine_memory();

/// What each of a machine's CPU workers may plan on.
inline int64_t worker_memory(int64_t machine_bytes, int workers) { return machine_bytes / 10 * 8 / workers; }

}  // namespace consilium::study
