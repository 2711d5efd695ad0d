// Replication: where a database stands, and what a primary sends.

#ifndef NEAP_REPLICA_HPP
#define NEAP_REPLICA_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string_view>

#include "detail/bytes.hpp"
#include "detail/owner.hpp"
#include "expiry.hpp"

namespace neap {

enum class Role : std::int32_t {
  alone = NEAP_ROLE_ALONE,     // It was opened without replication, or read-only.
  primary = NEAP_ROLE_PRIMARY, // It takes writes, and ships them.
  backup = NEAP_ROLE_BACKUP,   // It takes only what a primary ships.
};

struct Replica {
  Role role = Role::alone;
  std::uint64_t database = 0;  // What all replicas of one database have in common.
  std::uint64_t node = 0;      // What tells it from the others.
  std::uint64_t epoch = 0;     // The latest that it has led or followed, or 0.
  bool has_led = false;        // Whether it was the primary of that epoch.
  std::uint64_t sequence = 0;  // The last commit in its log.
  std::uint64_t confirmed = 0; // The last commit that its readers see.
};

// Makes the shipments that one backup needs, for as long as its database stays the primary.
//
// Each read gives one for Db::apply, and lends it until the next, which reuses its memory. The
// first is ready at once. Db::close ends a wait with Closed, and a change of role or epoch with
// Superseded. FellBehind means that the next commits are gone.
class Shipper : public detail::Owner<neap_shipper, detail::Free<neap_shipper_free>> {
public:
  [[nodiscard]] std::string_view read() & { return read_within(NEAP_FOREVER).value(); }

  // Gives nothing if the time runs out.
  template <class Rep, class Period>
  [[nodiscard]] std::optional<std::string_view> read(std::chrono::duration<Rep, Period> timeout) & {
    return read_within(detail::to_ms(timeout));
  }

  // Gives nothing once a stop is requested, which a waiting thread notices within 50 ms.
  [[nodiscard]] std::optional<std::string_view> read(const std::stop_token &stop) & {
    while (!stop.stop_requested()) {
      if (const auto shipment = read_within(stop_check_ms))
        return shipment;
    }
    return std::nullopt;
  }

  // The last commit that has been shipped.
  [[nodiscard]] std::uint64_t position() const { return neap_shipper_position(native_handle()); }

private:
  static constexpr std::uint64_t stop_check_ms = 50;

  friend class Db;
  explicit Shipper(neap_shipper *native) noexcept : Owner(native) {}

  std::optional<std::string_view> read_within(std::uint64_t timeout_ms) {
    const void *data = nullptr;
    std::size_t len = 0;
    if (!detail::succeeds(neap_shipper_read, native_handle(), timeout_ms, &data, &len))
      return std::nullopt;
    return detail::view(data, len);
  }
};

} // namespace neap

#endif
