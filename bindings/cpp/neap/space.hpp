// A named key space.

#ifndef NEAP_SPACE_HPP
#define NEAP_SPACE_HPP

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "filter.hpp"
#include "merge.hpp"
#include "space_options.hpp"
#include "view.hpp"

namespace neap {

// Bytes on disk: live_bytes, dead_bytes and held_bytes. They are exact after Db::reclaim.
using Usage = neap_usage;

// A space as it is now, to read and write. Each write is a commit of its own.
class Space : public View {
public:
  void put(std::string_view key, std::string_view value) {
    detail::call(neap_put, native_handle(), key.data(), key.size(), value.data(), value.size());
  }

  void put(std::string_view key, std::string_view value, Expiry until) {
    detail::call(neap_put_expiring, native_handle(), key.data(), key.size(), value.data(),
                 value.size(), until.native());
  }

  void erase(std::string_view key) {
    detail::call(neap_delete, native_handle(), key.data(), key.size());
  }

  // These three take a time that does not depend on the number of keys.

  // Refuses an empty `upper`, so that no accident reaches to the end of the space.
  void erase_range(std::string_view lower, std::string_view upper) {
    detail::call(neap_delete_range, native_handle(), lower.data(), lower.size(), upper.data(),
                 upper.size(), 0U);
  }

  void erase_from(std::string_view lower) {
    detail::call(neap_delete_range, native_handle(), lower.data(), lower.size(), nullptr, 0U,
                 std::uint32_t{NEAP_DELETE_TO_END});
  }

  void clear() { detail::call(neap_space_clear, native_handle()); }

  // Sets `key` to `desired` if it holds `expected`. In either, std::nullopt means "absent".
  [[nodiscard]] bool compare_and_swap(std::string_view key,
                                      std::optional<std::string_view> expected,
                                      std::optional<std::string_view> desired) {
    const neap_bytes from = detail::bytes_if_any(expected);
    const neap_bytes to = detail::bytes_if_any(desired);
    return detail::succeeds(neap_compare_and_swap, native_handle(), key.data(), key.size(),
                            from.data, from.len, to.data, to.len);
  }

  // The result is stored as a plain value, and keeps the key's expiry.
  void merge(std::string_view key, MergeOp op, std::string_view operand) {
    detail::Relay().call(neap_merge, native_handle(), key.data(), key.size(),
                         std::to_underlying(op), operand.data(), operand.size());
  }

  [[nodiscard]] Pinned merge_and_get(std::string_view key, MergeOp op, std::string_view operand) {
    neap_pinned *pinned = nullptr;
    neap_bytes value{};
    detail::Relay().call(neap_merge_and_get, native_handle(), key.data(), key.size(),
                         std::to_underlying(op), operand.data(), operand.size(), &pinned,
                         &value.data, &value.len);
    return {pinned, detail::view(value.data, value.len)};
  }

  // A callback belongs to the space and not to this handle. It is destroyed when it is replaced or
  // removed, the space is dropped, or the database closes.

  void set_merge_operator(MergeOperator merge_operator) {
    if (!merge_operator)
      throw InvalidArgument("the merge operator is empty");
    set_callback(neap_space_set_merge_operator, detail::run_merge_operator,
                 std::make_unique<MergeOperator>(std::move(merge_operator)));
  }

  void set_filter(Filter filter) {
    if (!filter)
      throw InvalidArgument("the filter is empty");
    set_callback(neap_space_set_filter, detail::FilterContext::run,
                 std::make_unique<detail::FilterContext>(std::move(filter), name(), listener_));
  }

  // Waits for the filter if it is running.
  void remove_filter() { detail::call(neap_space_remove_filter, native_handle()); }

  // None of the stored ones is empty.
  [[nodiscard]] SpaceOptions options() const {
    const auto text = detail::read_string([this](auto... room) {
      return detail::call(neap_space_options, native_handle(), room...);
    });
    return detail::parse_stored_options(text.value());
  }

  [[nodiscard]] Usage usage() const {
    return detail::sized_output<Usage>(neap_space_usage, native_handle());
  }

private:
  friend class Db;
  Space(neap_space *native, std::weak_ptr<EventListener> listener) noexcept
      : View(native), listener_(std::move(listener)) {}

  template <class Function, class Callback, class Context>
  void set_callback(Function function, Callback callback, std::unique_ptr<Context> context) {
    neap_space *const space = native_handle();
    const auto destroy = [](void *owned) noexcept { delete static_cast<Context *>(owned); };
    // The library owns the context from here on, even if it refuses the call.
    detail::call(function, space, callback, context.release(), +destroy);
  }

  std::weak_ptr<EventListener> listener_;
};

} // namespace neap

#endif
