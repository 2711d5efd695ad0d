// One change, in a batch or from a feed.

#ifndef NEAP_CHANGE_HPP
#define NEAP_CHANGE_HPP

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "expiry.hpp"
#include "merge.hpp"

namespace neap {

// Later versions add kinds.
enum class ChangeKind : std::uint32_t {
  put = NEAP_CHANGE_PUT,                  // Sets `key` to `value` until `expiry`.
  erase = NEAP_CHANGE_DELETE,             // Removes `key`.
  erase_range = NEAP_CHANGE_DELETE_RANGE, // Removes from `key` up to `value`, or `to_end`.
  merge = NEAP_CHANGE_MERGE, // Merges `value` into `key` with `op`. A feed shows a put.
  // Only from a feed:
  expired = NEAP_CHANGE_EXPIRED,             // `key`, which held `value`, passed its `expiry`.
  space_defined = NEAP_CHANGE_SPACE_DEFINED, // `value` is the space's stored options, as text.
  space_dropped = NEAP_CHANGE_SPACE_DROPPED,
};

// Its bytes are borrowed. What its kind does not use is empty.
struct Change {
  ChangeKind kind{};
  std::string_view space{};
  std::string_view key{};
  std::string_view value{};
  Expiry expiry{};
  MergeOp op{};
  bool to_end = false;
};

namespace detail {

template <class Changes>
concept ChangeRange = std::ranges::input_range<Changes> &&
                      std::convertible_to<std::ranges::range_reference_t<Changes>, const Change &>;

// `Head` is a neap_change or a neap_packed_change.
template <class Head>
Change to_change(const Head &head, std::string_view space, std::string_view key,
                 std::string_view value) noexcept {
  Change change{static_cast<ChangeKind>(head.kind), space, key, value, Expiry(head.expiry)};
  if (change.kind == ChangeKind::merge)
    change.op = static_cast<MergeOp>(head.mode);
  change.to_end = change.kind == ChangeKind::erase_range && head.mode == NEAP_DELETE_TO_END;
  return change;
}

// `function` is neap_batch_add_changes or its like.
template <class Function, class Target, ChangeRange Changes>
void add_changes(Function function, Target *target, neap_space *space, Changes &changes) {
  std::string packed;
  std::vector<neap_packed_change> heads;
  for (const Change &change : changes) {
    const auto mode = change.to_end ? NEAP_DELETE_TO_END : std::to_underlying(change.op);
    heads.push_back({std::to_underlying(change.kind), mode, change.expiry.native(),
                     change.key.size(), change.value.size()});
    packed.append(change.key).append(change.value);
  }
  std::size_t done = 0;
  call(function, target, space, packed.data(), packed.size(), heads.data(), heads.size(), &done);
}

} // namespace detail
} // namespace neap

#endif
