// Reads of one key space.

#ifndef NEAP_VIEW_HPP
#define NEAP_VIEW_HPP

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cursor.hpp"
#include "expiry.hpp"
#include "pinned.hpp"

namespace neap {

struct Estimate {
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0; // Of the keys and their values together.
};

// An ordered map from keys to values, to read. A Space is one, and a Snapshot gives them.
class View : public detail::Owner<neap_space, detail::Free<neap_space_free>> {
  [[nodiscard]] auto reader(std::string_view key) const {
    return [space = native_handle(), key](auto... room) {
      return detail::call(neap_get, space, key.data(), key.size(), room...);
    };
  }

public:
  [[nodiscard]] std::string name() const { return neap_space_name(native_handle()); }

  [[nodiscard]] std::optional<std::string> get(std::string_view key) const {
    return detail::read_string(reader(key));
  }

  // Reuses the memory of `value`, which a miss leaves as it was.
  [[nodiscard]] bool get(std::string_view key, std::string &value) const {
    if (detail::lies_in(key, value))
      return detail::read_into(value, reader(std::string(key)));
    return detail::read_into(value, reader(key));
  }

  // Returns the value's length. If that is over the buffer's, nothing has been copied.
  [[nodiscard]] std::optional<std::size_t> get_into(std::string_view key,
                                                    std::span<char> buffer) const {
    std::size_t len = 0;
    if (reader(key)(buffer.data(), buffer.size(), &len) == NEAP_NOT_FOUND)
      return std::nullopt;
    return len;
  }

  // Makes no copy, unless the value is small or compressed.
  [[nodiscard]] std::optional<Pinned> get_pinned(std::string_view key) const {
    neap_pinned *pinned = nullptr;
    neap_bytes value;
    if (!detail::succeeds(neap_get_pinned, native_handle(), key.data(), key.size(), &pinned,
                          &value.data, &value.len))
      return std::nullopt;
    return Pinned(pinned, detail::view(value.data, value.len));
  }

  // Up to `length` bytes of the value, from `offset` on. It reads only the chunks that hold them.
  [[nodiscard]] std::optional<std::string> get_part(std::string_view key, std::size_t offset,
                                                    std::size_t length = SIZE_MAX) const {
    while (const auto whole = value_size(key)) {
      // One byte too many shows whether the value has grown meanwhile.
      std::string part(std::min(length, *whole - std::min(*whole, offset) + 1), '\0');
      const auto copied = get_part_into(key, offset, part);
      if (copied && (*copied < part.size() || *copied == length)) {
        part.resize(*copied);
        return part;
      }
    }
    return std::nullopt;
  }

  // Returns how many bytes it copied.
  [[nodiscard]] std::optional<std::size_t> get_part_into(std::string_view key, std::size_t offset,
                                                         std::span<char> buffer) const {
    return ask<std::size_t>(neap_get_part, key, offset, buffer.data(), buffer.size());
  }

  // Reads a range or a braced list of keys at one moment.
  template <detail::KeyRange Keys = detail::KeyList>
  [[nodiscard]] std::vector<std::optional<std::string>> get_many(Keys &&keys) const {
    return detail::read_many(detail::lend_keys(keys), [this](auto... rest) {
      return detail::call(neap_get_many, native_handle(), rest...);
    });
  }

  // These four read no value.

  [[nodiscard]] bool contains(std::string_view key) const {
    return detail::succeeds(neap_exists, native_handle(), key.data(), key.size());
  }

  [[nodiscard]] std::optional<std::size_t> value_size(std::string_view key) const {
    return ask<std::size_t>(neap_value_len, key);
  }

  [[nodiscard]] std::optional<Expiry> expiry(std::string_view key) const {
    return std::optional<Expiry>(ask<neap_expiry>(neap_get_expiry, key));
  }

  template <detail::KeyRange Keys = detail::KeyList>
  [[nodiscard]] std::vector<std::optional<Expiry>> expiry_many(Keys &&keys) const {
    const auto lent = detail::lend_keys(keys);
    std::vector<neap_expiry> found(lent.size());
    detail::call(neap_get_expiry_many, native_handle(), lent.data(), lent.size(), found.data());
    std::vector<std::optional<Expiry>> expiries(found.size());
    for (std::size_t i = 0; i < found.size(); i++) {
      if (found[i].kind != NEAP_EXPIRY_UNSET)
        expiries[i].emplace(found[i]);
    }
    return expiries;
  }

  // `for (auto [key, value] : space.scan({"a", "m"}))`
  [[nodiscard]] Cursor scan(Range range = {}, Scan how = Scan::forward) const {
    const auto [lower, upper] = range;
    return Cursor(detail::output<neap_iter *>(neap_iter_open, native_handle(), lower.data(),
                                              lower.size(), upper.data(), upper.size(),
                                              std::to_underlying(how)));
  }

  [[nodiscard]] Cursor scan_prefix(std::string_view prefix, Scan how = Scan::forward) const {
    return Cursor(detail::output<neap_iter *>(neap_iter_open_prefix, native_handle(), prefix.data(),
                                              prefix.size(), std::to_underlying(how)));
  }

  // Takes a time that hardly depends on the range's size.
  [[nodiscard]] Estimate estimate(Range range = {}) const {
    const auto [lower, upper] = range;
    Estimate size;
    detail::call(neap_estimate, native_handle(), lower.data(), lower.size(), upper.data(),
                 upper.size(), &size.keys, &size.bytes);
    return size;
  }

protected:
  explicit View(neap_space *native) noexcept : Owner(native) {}

private:
  friend class Snapshot;

  // Returns the function's last output, if the key is there.
  template <class Answer, class Function, class... Args>
  [[nodiscard]] std::optional<Answer> ask(Function function, std::string_view key,
                                          Args... args) const {
    Answer answer{};
    if (!detail::succeeds(function, native_handle(), key.data(), key.size(), args..., &answer))
      return std::nullopt;
    return answer;
  }
};

} // namespace neap

#endif
