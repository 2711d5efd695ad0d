// Changes that are committed together.

#ifndef NEAP_BATCH_HPP
#define NEAP_BATCH_HPP

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "change.hpp"
#include "space.hpp"

namespace neap {

// Changes to any spaces of one database, which Db::commit applies in order and atomically. Each
// means what it does on a Space. One that is refused leaves the batch as it was.
class Batch : public detail::Owner<neap_batch, detail::Free<neap_batch_free>> {
public:
  Batch() : Owner(neap_batch_new()) {}

  void put(const Space &space, std::string_view key, std::string_view value) {
    add_one(neap_batch_put, space, key, value.data(), value.size());
  }

  void put(const Space &space, std::string_view key, std::string_view value, Expiry until) {
    add_one(neap_batch_put_expiring, space, key, value.data(), value.size(), until.native());
  }

  void erase(const Space &space, std::string_view key) { add_one(neap_batch_delete, space, key); }

  void erase_range(const Space &space, std::string_view lower, std::string_view upper) {
    add_one(neap_batch_delete_range, space, lower, upper.data(), upper.size(), 0U);
  }

  void erase_from(const Space &space, std::string_view lower) {
    add_one(neap_batch_delete_range, space, lower, nullptr, 0U, std::uint32_t{NEAP_DELETE_TO_END});
  }

  void merge(const Space &space, std::string_view key, MergeOp op, std::string_view operand) {
    add_one(neap_batch_merge, space, key, std::to_underlying(op), operand.data(), operand.size());
  }

  // The commit conflicts unless, just before it, `key` holds `value` or is absent as that is.
  void require(const Space &space, std::string_view key, std::optional<std::string_view> value) {
    const neap_bytes expected = detail::bytes_if_any(value);
    add_one(neap_batch_require, space, key, expected.data, expected.len);
  }

  // Adds a range of Change, such as a batch's or a feed's, to `space`, whichever space they name.
  // If one is refused, those before it stay.
  template <detail::ChangeRange Changes = std::initializer_list<Change>>
  void add(const Space &space, Changes &&range) {
    detail::add_changes(neap_batch_add_changes, native_handle(), space.native_handle(), range);
  }

  // The number of changes. Conditions are not among them.
  [[nodiscard]] std::size_t size() const { return neap_batch_count(native_handle()); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  // The length of all keys, bounds and values together.
  [[nodiscard]] std::size_t size_bytes() const { return neap_batch_size_bytes(native_handle()); }

  // Their bytes are valid until the batch is changed or destroyed.
  [[nodiscard]] std::vector<Change> changes() const & {
    std::vector<neap_change> natives(size());
    std::size_t count = 0;
    detail::call(neap_batch_changes, native_handle(), natives.data(), natives.size(), &count);
    const auto view = [](neap_bytes bytes) { return detail::view(bytes.data, bytes.len); };
    std::vector<Change> all;
    all.reserve(count);
    for (const neap_change &one : natives)
      all.push_back(detail::to_change(one, view(one.space), view(one.key), view(one.value)));
    return all;
  }
  void changes() const && = delete;

  // Keeps the memory for reuse.
  void clear() { neap_batch_clear(native_handle()); }

private:
  template <class Function, class... Args>
  void add_one(Function function, const Space &space, std::string_view key, Args... args) {
    detail::call(function, native_handle(), space.native_handle(), key.data(), key.size(), args...);
  }
};

} // namespace neap

#endif
