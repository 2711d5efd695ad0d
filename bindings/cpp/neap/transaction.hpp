// Reads and writes that take effect as if nothing else had run meanwhile, or not at all.

#ifndef NEAP_TRANSACTION_HPP
#define NEAP_TRANSACTION_HPP

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "change.hpp"
#include "options.hpp"
#include "space.hpp"

namespace neap {

// It takes no locks. Its reads see the moment at which it began, and its own writes. Destroying it
// without a commit discards those.
class Transaction : public detail::Owner<neap_transaction, detail::Free<neap_transaction_free>> {
  template <class Function, class... Args>
  neap_status call(Function function, const Space &space, Args... args) {
    return detail::call(function, native_handle(), space.native_handle(), args...);
  }

public:
  // The commit requires that the key still holds what was read, or is still absent.
  [[nodiscard]] std::optional<std::string> get(const Space &space, std::string_view key) {
    return detail::read_string([&](auto... room) {
      return call(neap_transaction_get, space, key.data(), key.size(), room...);
    });
  }

  template <detail::KeyRange Keys = detail::KeyList>
  [[nodiscard]] std::vector<std::optional<std::string>> get_many(const Space &space, Keys &&keys) {
    return detail::read_many(detail::lend_keys(keys), [&](auto... rest) {
      return call(neap_transaction_get_many, space, rest...);
    });
  }

  void put(const Space &space, std::string_view key, std::string_view value) {
    call(neap_transaction_put, space, key.data(), key.size(), value.data(), value.size());
  }

  void put(const Space &space, std::string_view key, std::string_view value, Expiry until) {
    call(neap_transaction_put_expiring, space, key.data(), key.size(), value.data(), value.size(),
         until.native());
  }

  void erase(const Space &space, std::string_view key) {
    call(neap_transaction_delete, space, key.data(), key.size());
  }

  // As Batch::add, for ChangeKind::put and ChangeKind::erase alone.
  template <detail::ChangeRange Changes = std::initializer_list<Change>>
  void add(const Space &space, Changes &&range) {
    detail::add_changes(neap_transaction_add_changes, native_handle(), space.native_handle(),
                        range);
  }

  // As on a Db. Either call ends the transaction, so after a conflict, run the work in a new one.

  std::uint64_t commit(std::optional<Durability> durability = {}) {
    return detail::committed(try_commit(durability));
  }

  [[nodiscard]] std::optional<std::uint64_t> try_commit(std::optional<Durability> durability = {}) {
    std::uint64_t sequence = 0;
    if (!detail::succeeds(neap_transaction_commit, native_handle(),
                          detail::commit_flags(durability), &sequence))
      return std::nullopt;
    return sequence;
  }

private:
  friend class Db;
  explicit Transaction(neap_transaction *native) noexcept : Owner(native) {}
};

} // namespace neap

#endif
