// Moves bytes between C's buffers and C++'s strings.

#ifndef NEAP_DETAIL_BYTES_HPP
#define NEAP_DETAIL_BYTES_HPP

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <neap.h>

namespace neap::detail {

// The room that a first try gets. An answer that is longer costs a second call.
inline constexpr std::size_t first_try_bytes = 4096;

inline std::string_view view(const void *data, std::size_t len) noexcept {
  return {static_cast<const char *>(data), len};
}

inline std::optional<std::string_view> view_if_any(const void *data, std::size_t len) noexcept {
  return len == NEAP_ABSENT ? std::nullopt : std::optional(view(data, len));
}

inline neap_bytes bytes_if_any(std::optional<std::string_view> bytes) noexcept {
  return bytes ? neap_bytes{bytes->data(), bytes->size()} : neap_bytes{nullptr, NEAP_ABSENT};
}

inline bool lies_in(std::string_view part, const std::string &whole) noexcept {
  const std::less<> less;
  return !less(part.data(), whole.data()) && less(part.data(), whole.data() + whole.size());
}

// Takes the next `len` of some packed bytes.
inline std::string_view take(const char *&packed, std::size_t len) noexcept {
  packed += len;
  return {packed - len, len};
}

// In these, `read(buffer, capacity, &len)` makes a call that may find the buffer too small.

// Leaves `out` as it was if there is no answer.
template <class Read>
inline bool read_into(std::string &out, Read read) {
  const std::size_t old_size = out.size();
  // Resizing zeroes, so only so much of the spare capacity is worth offering.
  std::size_t len = std::max(old_size, std::min(out.capacity(), first_try_bytes));
  neap_status status = NEAP_BUFFER_TOO_SMALL;
  try {
    while (status == NEAP_BUFFER_TOO_SMALL) {
      if (len > out.size())
        out.resize(len);
      status = read(out.data(), out.size(), &len);
    }
  } catch (...) {
    out.erase(old_size);
    throw;
  }
  out.erase(status == NEAP_OK ? len : old_size);
  return status == NEAP_OK;
}

template <class Read>
inline std::optional<std::string> read_string(Read read) {
  std::array<char, first_try_bytes> buffer;
  std::size_t len = 0;
  const neap_status status = read(buffer.data(), buffer.size(), &len);
  if (status == NEAP_OK)
    return std::string(buffer.data(), len);
  if (status == NEAP_BUFFER_TOO_SMALL) {
    if (std::string large(len, '\0'); read_into(large, read))
      return large;
  }
  return std::nullopt;
}

// For an answer of names that each end in a NUL.
template <class Read>
std::vector<std::string> read_names(Read read) {
  const std::string packed = read_string(read).value();
  std::vector<std::string> names;
  for (std::size_t at = 0; at < packed.size(); at += names.back().size() + 1)
    names.emplace_back(&packed[at]);
  return names;
}

// Room for the library to fill. Unlike a string's, it is neither zeroed nor moved by a move.
class Buffer {
public:
  [[nodiscard]] char *data() const noexcept { return data_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return data_ ? size_ : 0; }

  // Loses the contents if it grows.
  void reserve(std::size_t bytes) {
    if (bytes > size()) {
      data_ = std::make_unique_for_overwrite<char[]>(bytes);
      size_ = bytes;
    }
  }

private:
  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
};

using KeyList = std::initializer_list<std::string_view>;

template <class Key>
concept LastingKey =
    std::convertible_to<Key, std::string_view> &&
    (std::is_lvalue_reference_v<Key> || std::is_pointer_v<Key> || std::ranges::borrowed_range<Key>);

// The bytes of every key must outlive the loop over them. So a range that makes each string as it
// goes, or that reuses one as a stream does, is refused.
template <class Keys>
concept KeyRange =
    std::ranges::forward_range<Keys> && LastingKey<std::ranges::range_reference_t<Keys>>;

std::vector<neap_bytes> lend_keys(KeyRange auto &keys) {
  const auto lend = [](std::string_view key) { return bytes_if_any(key); };
  return std::ranges::to<std::vector>(std::views::transform(std::ranges::ref_view(keys), lend));
}

// `read` takes what neap_get_many takes between its handle and its error.
template <class Read>
std::vector<std::optional<std::string>> read_many(std::span<const neap_bytes> keys, Read read) {
  std::vector<std::size_t> lens(keys.size());
  Buffer buffer;
  buffer.reserve(first_try_bytes * std::min<std::size_t>(keys.size(), 1024));
  // Going on from `done` would mix two moments, so each try starts again.
  for (std::size_t done = 0; read(keys.data(), keys.size(), buffer.data(), buffer.size(),
                                  lens.data(), &done) == NEAP_BUFFER_TOO_SMALL;)
    buffer.reserve(2 * buffer.size() + lens[done]);

  std::vector<std::optional<std::string>> values(keys.size());
  const char *packed = buffer.data();
  for (std::size_t i = 0; i < keys.size(); i++) {
    if (lens[i] != NEAP_ABSENT)
      values[i].emplace(take(packed, lens[i]));
  }
  return values;
}

} // namespace neap::detail

#endif
