// What every handle has.

#ifndef NEAP_DETAIL_OWNER_HPP
#define NEAP_DETAIL_OWNER_HPP

#include <memory>
#include <utility>

#include "call.hpp"

namespace neap::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void raise_moved_from() {
  throw InvalidArgument("the handle has been moved from");
}

template <class Native, class Deleter>
class Owner {
public:
  // False once it has been moved from.
  explicit operator bool() const noexcept { return native_ != nullptr; }

  // The handle for the calls of neap.h. This object still owns it.
  [[nodiscard]] Native *native_handle() const {
    if (!native_)
      raise_moved_from();
    return native_.get();
  }

protected:
  explicit Owner(Native *native, Deleter deleter = {}) noexcept
      : native_(native, std::move(deleter)) {}
  Owner(Owner &&) noexcept = default;
  Owner &operator=(Owner &&) noexcept = default;
  ~Owner() = default;

private:
  std::unique_ptr<Native, Deleter> native_;
};

} // namespace neap::detail

#endif
