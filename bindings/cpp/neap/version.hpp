// The library's version.

#ifndef NEAP_VERSION_HPP
#define NEAP_VERSION_HPP

#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "error.hpp"

namespace neap {

// The version of the library that is running. NEAP_VERSION is that of these headers.
[[nodiscard]] inline std::string_view version() noexcept {
  return neap_version();
}

namespace detail {

inline std::pair<unsigned long, unsigned long> major_and_minor(const char *text) noexcept {
  char *rest = nullptr;
  const unsigned long first = std::strtoul(text, &rest, 10);
  return {first, *rest == '.' ? std::strtoul(rest + 1, nullptr, 10) : 0};
}

// Within a major version the ABI only grows.
inline void check_version() {
  const auto needed = major_and_minor(NEAP_VERSION);
  const auto running = major_and_minor(neap_version());
  if (running.first != needed.first || running.second < needed.second)
    throw Unsupported(
        std::string("this program was built for Neap " NEAP_VERSION ", and cannot use libneap ") +
        neap_version());
}

} // namespace detail
} // namespace neap

#endif
