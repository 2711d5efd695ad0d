// How a long call reports its progress, and is cancelled.

#ifndef NEAP_PROGRESS_HPP
#define NEAP_PROGRESS_HPP

#include <cstdint>
#include <functional>

#include "detail/call.hpp"

namespace neap {

struct Progress {
  std::uint64_t done_bytes = 0;
  std::uint64_t total_bytes = 0;
};

enum class Flow { proceed, cancel };

// Runs at the start of a call, about once a MiB, and at its end. It is on the calling thread and
// under no lock, so unlike other callbacks it may write.
//
// Flow::cancel has the call throw Cancelled, unless its work is done. An exception stops the call
// likewise, and comes out of it even if the work is done.
using ProgressListener = std::function<Flow(Progress progress)>;

namespace detail {

// For a call that is made through a Relay. It must not outlive the listener.
struct Watch {
  const ProgressListener &listener;

  static std::int32_t run(void *context, std::uint64_t done_bytes,
                          std::uint64_t total_bytes) noexcept {
    const ProgressListener &listener = static_cast<Watch *>(context)->listener;
    try {
      return listener && listener({done_bytes, total_bytes}) == Flow::cancel ? 1 : 0;
    } catch (...) {
      Relay::pass_current_exception();
      return 1;
    }
  }
};

} // namespace detail
} // namespace neap

#endif
