// What can be chosen for a key space.

#ifndef NEAP_SPACE_OPTIONS_HPP
#define NEAP_SPACE_OPTIONS_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "expiry.hpp"

namespace neap {

enum class Compression {
  none,
  lz4, // For values over 128 bytes that shrink.
};

// Of the keys that share their first `prefix_bytes`, all but the `count` greatest are dropped.
struct KeepNewest {
  std::size_t count;
  std::size_t prefix_bytes;
};

inline constexpr KeepNewest keep_all{SIZE_MAX, 0};
inline constexpr std::chrono::milliseconds no_ttl = std::chrono::milliseconds::max();

// The last three are stored with the space. Each one that is given replaces the stored one.
struct SpaceOptions {
  bool create = true;                             // If false, a missing space throws NotFound.
  std::optional<std::chrono::milliseconds> ttl{}; // At first, no_ttl.
  std::optional<Compression> compression{};       // At first, Compression::none.
  std::optional<KeepNewest> keep_newest{};        // At first, keep_all.
};

namespace detail {

inline std::string to_text(const SpaceOptions &options) {
  using std::to_string;
  std::string text = options.create ? "create=true" : "create=false";
  if (const auto &ttl = options.ttl)
    text += ",ttl=" + (*ttl == no_ttl ? "none" : to_string(ttl->count()) + "ms");
  if (const auto &method = options.compression)
    text += *method == Compression::lz4 ? ",compression=lz4" : ",compression=none";
  if (const auto &rule = options.keep_newest)
    text += ",keep_newest=" + (rule->count == keep_all.count
                                   ? "all"
                                   : to_string(rule->count) + ':' + to_string(rule->prefix_bytes));
  return text;
}

// For what the library writes: every stored option, with the ttl in milliseconds.
inline SpaceOptions parse_stored_options(const std::string &text) {
  const auto value = [&](const std::string &name) {
    const std::size_t start = text.find(name + '=') + name.size() + 1;
    return text.substr(start, text.find(',', start) - start);
  };
  const std::string ttl = value("ttl");
  const std::string rule = value("keep_newest");
  SpaceOptions options;
  options.ttl = ttl == "none" ? no_ttl : from_ms(std::stoull(ttl));
  options.compression = value("compression") == "lz4" ? Compression::lz4 : Compression::none;
  options.keep_newest =
      rule == "all" ? keep_all
                    : KeepNewest{std::stoul(rule), std::stoul(rule.substr(rule.find(':') + 1))};
  return options;
}

} // namespace detail
} // namespace neap

#endif
