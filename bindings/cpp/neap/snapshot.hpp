// A database at one moment.

#ifndef NEAP_SNAPSHOT_HPP
#define NEAP_SNAPSHOT_HPP

#include <cstdint>

#include "space.hpp"

namespace neap {

// While it or one of its views lives, the memory and files of its moment are not given back.
class Snapshot : public detail::Owner<neap_snapshot, detail::Free<neap_snapshot_free>> {
public:
  // The number of the last commit that it sees.
  [[nodiscard]] std::uint64_t sequence() const { return neap_snapshot_sequence(native_handle()); }

  // The space as it was, for as long as the view lives. Throws NotFound if it did not exist then.
  [[nodiscard]] View view(const Space &space) const {
    View past(
        detail::output<neap_space *>(neap_snapshot_space, native_handle(), space.native_handle()));
    if (!past)
      throw NotFound("the space \"" + space.name() + "\" is newer than the snapshot");
    return past;
  }

private:
  friend class Db;
  explicit Snapshot(neap_snapshot *native) noexcept : Owner(native) {}
};

} // namespace neap

#endif
