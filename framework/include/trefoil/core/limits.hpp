// The largest inputs that are accepted. docs/limits.md lists them.
#pragma once

#include <cstddef>

namespace trefoil::limits {

inline constexpr std::size_t job_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t job_values = 100'000;
inline constexpr std::size_t job_nesting = 100;
inline constexpr std::size_t job_keys = 1000;  ///< Of one object, and so the named nodes.
inline constexpr std::size_t nodes = 10'000;   ///< Named nodes, inline nodes and tasks.
inline constexpr std::size_t node_chain = 200;
inline constexpr std::size_t listed_faults = 100;

inline constexpr int extent = 1 << 14;
/// Kernels hold a site's local position in 32 bits, borders included.
inline constexpr double local_sites = 0x1p30;
/// Of a file, so that sizes computed from its extents cannot overflow.
inline constexpr double file_sites = 0x1p48;

inline constexpr std::size_t lime_records = 250'000;
inline constexpr std::size_t text_record_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t archive_index_bytes = std::size_t{16} << 20U;
inline constexpr std::size_t nersc_header_bytes = std::size_t{64} << 10U;
inline constexpr std::size_t file_components = 4096;

}  // namespace trefoil::limits
