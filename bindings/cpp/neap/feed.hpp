// The change feed.

#ifndef NEAP_FEED_HPP
#define NEAP_FEED_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "change.hpp"
#include "detail/owner.hpp"
#include "detail/page.hpp"

namespace neap {

struct FeedEntry : Change {
  std::uint64_t sequence = 0; // Its commit's. The engine's own commits leave gaps.
  bool ends_commit = false;
};

struct Consumer {
  std::string name;
  std::uint64_t position = 0; // The last commit that it has acknowledged.
};

namespace detail {

// `list` is a call like neap_consumer_list.
std::vector<Consumer> read_consumers(auto list, auto *handle) {
  std::vector<std::uint64_t> positions;
  std::size_t count = NEAP_MAX_CONSUMERS;
  auto names = read_names([&](auto... room) {
    positions.resize(count);
    return call(list, handle, room..., positions.data(), positions.size(), &count);
  });
  std::vector<Consumer> all;
  all.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); i++)
    all.push_back({std::move(names[i]), positions[i]});
  return all;
}

} // namespace detail

// Reads durable changes in commit order.
//
// Each read waits for one change or more, and lends them until the next. A commit may span several
// reads. Db::close ends a wait with Closed, and FellBehind means that the next changes are gone.
class Feed : public detail::Owner<neap_feed, detail::Free<neap_feed_free>> {
public:
  const std::vector<FeedEntry> &read() & { return read_within(NEAP_FOREVER); }

  // Gives no changes if the time runs out.
  template <class Rep, class Period>
  const std::vector<FeedEntry> &read(std::chrono::duration<Rep, Period> timeout) & {
    return read_within(detail::to_ms(timeout));
  }

  // Gives no changes once a stop is requested, which a waiting thread notices within 50 ms.
  const std::vector<FeedEntry> &read(const std::stop_token &stop) & {
    while (!stop.stop_requested()) {
      if (const auto &entries = read_within(stop_check_ms); !entries.empty())
        return entries;
    }
    static const std::vector<FeedEntry> none;
    return none;
  }

  // The number of the last commit that has been read to its end.
  [[nodiscard]] std::uint64_t position() const { return neap_feed_position(native_handle()); }

  // Records, in a synced commit, that this consumer is done with every commit up to `sequence`. A
  // number past the position skips ahead. Throws NotFound if the consumer has been removed.
  void acknowledge(std::uint64_t sequence) {
    if (!detail::succeeds(neap_feed_acknowledge, native_handle(), sequence))
      throw NotFound("the feed's consumer has been removed");
  }

private:
  static constexpr std::uint64_t stop_check_ms = 50;
  static constexpr std::size_t entries_per_read = 256;

  friend class Db;
  explicit Feed(neap_feed *native) noexcept : Owner(native) {}

  const std::vector<FeedEntry> &read_within(std::uint64_t timeout_ms) {
    return page_.fill(entries_per_read, [&](auto... room) {
      return detail::call(neap_feed_read, native_handle(), timeout_ms, room...);
    });
  }

  struct Format {
    static std::size_t size(const neap_feed_entry &head) {
      return head.space_len + head.change.key_len + head.change.value_len;
    }
    static FeedEntry unpack(const neap_feed_entry &head, const char *&packed) {
      const auto space = detail::take(packed, head.space_len);
      const auto key = detail::take(packed, head.change.key_len);
      const auto value = detail::take(packed, head.change.value_len);
      return {detail::to_change(head.change, space, key, value), head.sequence,
              (head.flags & NEAP_FEED_ENDS_COMMIT) != 0};
    }
  };

  detail::Page<neap_feed_entry, FeedEntry, Format> page_;
};

} // namespace neap

#endif
