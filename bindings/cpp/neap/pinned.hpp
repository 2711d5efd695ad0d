// A value that is read where it lies.

#ifndef NEAP_PINNED_HPP
#define NEAP_PINNED_HPP

#include <string_view>

#include "detail/owner.hpp"

namespace neap {

// Keeps a value's bytes valid, whatever becomes of its key or its database. While it lives, the
// file that holds them keeps its disk space.
class Pinned : public detail::Owner<neap_pinned, detail::Free<neap_pinned_free>> {
public:
  [[nodiscard]] std::string_view bytes() const & {
    if (!*this)
      detail::raise_moved_from();
    return bytes_;
  }
  // The bytes of a temporary would dangle.
  void bytes() const && = delete;

private:
  friend class Space;
  friend class View;
  Pinned(neap_pinned *native, std::string_view bytes) noexcept : Owner(native), bytes_(bytes) {}

  std::string_view bytes_;
};

} // namespace neap

#endif
