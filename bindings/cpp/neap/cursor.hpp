// Walks a range of keys.

#ifndef NEAP_CURSOR_HPP
#define NEAP_CURSOR_HPP

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "detail/owner.hpp"
#include "detail/page.hpp"

namespace neap {

// The keys from `lower` up to but without `upper`. An empty `upper` means "to the end".
struct Range {
  std::string_view lower{};
  std::string_view upper{};
};

// These combine with `|`.
enum class Scan : std::uint32_t {
  forward = 0,
  reverse = NEAP_ITER_REVERSE,     // Swaps next and prev.
  keys_only = NEAP_ITER_KEYS_ONLY, // Reads no value, and gives each as empty.
};

constexpr Scan operator|(Scan a, Scan b) noexcept {
  return static_cast<Scan>(std::to_underlying(a) | std::to_underlying(b));
}

// Borrowed from a cursor, until its next call.
struct Entry {
  std::string_view key{};
  std::string_view value{};
};

// Sees a range as it was when the cursor was opened, and holds that moment's memory and files.
//
// A new cursor stands outside the range: next goes to the first entry, and prev to the last. One
// that has run off an end comes back in at that end. Calls that lend bytes refuse a temporary.
class Cursor : public detail::Owner<neap_iter, detail::Free<neap_iter_free>> {
public:
  class iterator;

  // For one pass over the entries that follow.
  iterator begin() &;
  static std::default_sentinel_t end() noexcept { return {}; }

  std::optional<Entry> next() & { return step(neap_iter_next); }
  std::optional<Entry> prev() & { return step(neap_iter_prev); }

  // Goes to the least key at or after `target`, even in reverse.
  std::optional<Entry> seek(std::string_view target) & {
    return step(neap_iter_seek, target.data(), target.size());
  }

  // Goes to the greatest key at or before `target`, even in reverse.
  std::optional<Entry> seek_back(std::string_view target) & {
    return step(neap_iter_seek_back, target.data(), target.size());
  }

  // Takes up to `max_count` steps, and copies the entries so that they are valid together. It may
  // stop sooner; only an empty result means the end.
  const std::vector<Entry> &next_many(std::size_t max_count) & {
    return page_.fill(max_count, [this](auto... room) {
      return detail::call(neap_iter_next_many, native_handle(), room...);
    });
  }

private:
  friend class View;
  explicit Cursor(neap_iter *native) noexcept : Owner(native) {}

  template <class Function, class... Target>
  std::optional<Entry> step(Function function, Target... target) {
    neap_bytes key;
    neap_bytes value;
    if (!detail::succeeds(function, native_handle(), target..., &key.data, &key.len, &value.data,
                          &value.len))
      return std::nullopt;
    return Entry{detail::view(key.data, key.len), detail::view(value.data, value.len)};
  }

  struct Format {
    static std::size_t size(neap_entry_lens lens) { return lens.key_len + lens.value_len; }
    static Entry unpack(neap_entry_lens lens, const char *&packed) {
      return {detail::take(packed, lens.key_len), detail::take(packed, lens.value_len)};
    }
  };

  detail::Page<neap_entry_lens, Entry, Format> page_;
};

class Cursor::iterator {
public:
  using iterator_concept = std::input_iterator_tag;
  using value_type = Entry;
  using difference_type = std::ptrdiff_t;

  const Entry &operator*() const noexcept { return entry_; }
  const Entry *operator->() const noexcept { return &entry_; }

  iterator &operator++() {
    if (const auto entry = cursor_->next())
      entry_ = *entry;
    else
      cursor_ = nullptr;
    return *this;
  }
  // Returns nothing, since the step ends the earlier entry's bytes.
  void operator++(int) { ++*this; }

  bool operator==(std::default_sentinel_t) const noexcept { return cursor_ == nullptr; }

private:
  friend class Cursor;
  explicit iterator(Cursor &cursor) : cursor_(&cursor) { ++*this; }

  Cursor *cursor_;
  Entry entry_;
};

inline Cursor::iterator Cursor::begin() & {
  return iterator(*this);
}

} // namespace neap

#endif
