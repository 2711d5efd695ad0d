// When keys expire.

#ifndef NEAP_EXPIRY_HPP
#define NEAP_EXPIRY_HPP

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include <neap.h>

namespace neap {
namespace detail {

// Rounds up, and saturates at zero and at the longest time that milliseconds can hold.
template <class Rep, class Period>
constexpr std::uint64_t to_ms(std::chrono::duration<Rep, Period> time) noexcept {
  using std::chrono::milliseconds;
  const std::chrono::duration<double, std::milli> roughly = time;
  if (!(roughly < milliseconds::max()))
    return milliseconds::max().count();
  if (roughly.count() <= 0)
    return 0;
  return static_cast<std::uint64_t>(std::chrono::ceil<milliseconds>(time).count());
}

inline std::chrono::milliseconds from_ms(std::uint64_t ms) noexcept {
  using std::chrono::milliseconds;
  return milliseconds(std::min<std::uint64_t>(ms, milliseconds::max().count()));
}

} // namespace detail

using Deadline = std::chrono::time_point<std::chrono::system_clock, std::chrono::milliseconds>;

// Any duration or time of the system clock converts to one: `space.put(key, value, 90s)`.
class Expiry {
public:
  // Says nothing, so that a put gets its space's ttl.
  constexpr Expiry() noexcept = default;

  // That long after the commit.
  template <class Rep, class Period>
  constexpr Expiry(std::chrono::duration<Rep, Period> after) noexcept
      : native_{NEAP_EXPIRY_AFTER, detail::to_ms(after)} {}

  // A time that has passed leaves the key absent.
  template <class Duration>
  constexpr Expiry(std::chrono::time_point<std::chrono::system_clock, Duration> at) noexcept
      : native_{NEAP_EXPIRY_AT, detail::to_ms(at.time_since_epoch())} {}

  constexpr explicit Expiry(neap_expiry native) noexcept : native_(native) {}

  // Whatever the space's ttl.
  static constexpr Expiry never() noexcept { return Expiry(neap_expiry{NEAP_EXPIRY_NEVER, 0}); }

  // A stored key has a deadline or never expires. Only a change in a batch has a lifetime.
  [[nodiscard]] std::optional<Deadline> deadline() const noexcept {
    if (native_.kind != NEAP_EXPIRY_AT)
      return std::nullopt;
    return Deadline(detail::from_ms(native_.ms));
  }

  [[nodiscard]] std::optional<std::chrono::milliseconds> lifetime() const noexcept {
    if (native_.kind != NEAP_EXPIRY_AFTER)
      return std::nullopt;
    return detail::from_ms(native_.ms);
  }

  [[nodiscard]] constexpr neap_expiry native() const noexcept { return native_; }

  friend constexpr bool operator==(Expiry a, Expiry b) noexcept {
    return a.native_.kind == b.native_.kind && a.native_.ms == b.native_.ms;
  }

private:
  neap_expiry native_{NEAP_EXPIRY_UNSET, 0};
};

} // namespace neap

#endif
