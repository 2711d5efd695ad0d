// Background errors and notable events.

#ifndef NEAP_EVENT_HPP
#define NEAP_EVENT_HPP

#include <cstdint>
#include <functional>
#include <string_view>

#include <neap.h>

namespace neap {

enum class Level : std::int32_t {
  error = NEAP_LEVEL_ERROR, // Writes have stopped, or data is damaged.
  warn = NEAP_LEVEL_WARN,   // Background work failed, and will be tried again.
  info = NEAP_LEVEL_INFO,   // Opening, recovery and closing.
  debug = NEAP_LEVEL_DEBUG, // Routine work.
};

// Runs on any thread, perhaps on several at once. What it throws is discarded, so that a failure to
// log cannot make finished work look failed.
using EventListener = std::function<void(Level level, std::string_view message)>;

namespace detail {

inline void run_listener(void *listener, neap_level level, const char *message) noexcept {
  try {
    (*static_cast<EventListener *>(listener))(static_cast<Level>(level), message);
  } catch (...) {
    // Discarded, as EventListener says.
  }
}

} // namespace detail
} // namespace neap

#endif
