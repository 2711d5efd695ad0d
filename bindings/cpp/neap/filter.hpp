// Filters, which drop keys by a rule of your own.

#ifndef NEAP_FILTER_HPP
#define NEAP_FILTER_HPP

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "detail/bytes.hpp"
#include "detail/call.hpp"
#include "event.hpp"

namespace neap {
namespace detail {
class FilterContext;
}

// The entry that a filter is asked about. It and its bytes are valid until the filter returns.
class Candidate {
public:
  Candidate(const Candidate &) = delete;
  Candidate &operator=(const Candidate &) = delete;

  [[nodiscard]] std::string_view key() const noexcept { return key_; }

  // The value is read only if this is called.
  [[nodiscard]] std::string_view value() const {
    neap_bytes bytes{};
    detail::call(neap_candidate_value, native_, &bytes.data, &bytes.len);
    return detail::view(bytes.data, bytes.len);
  }

private:
  friend class detail::FilterContext;
  Candidate(neap_candidate *native, std::string_view key) noexcept : native_(native), key_(key) {}

  neap_candidate *native_;
  std::string_view key_;
};

enum class Verdict : std::uint32_t {
  keep = NEAP_FILTER_KEEP,
  drop = NEAP_FILTER_DROP, // Unless the key has been written again meanwhile.
};

// Runs in the background or in Db::reclaim, on one thread at a time.
//
// If it throws, the key is kept. Db::reclaim finishes and then throws the first exception. The
// first in the background goes to Options::on_event as a warning.
using Filter = std::move_only_function<Verdict(const Candidate &candidate)>;

namespace detail {

class FilterContext {
public:
  FilterContext(Filter filter, std::string space, std::weak_ptr<EventListener> listener)
      : filter_(std::move(filter)), space_(std::move(space)), listener_(std::move(listener)) {}

  static std::uint32_t run(void *context, const void *key, std::size_t key_len,
                           neap_candidate *candidate) noexcept {
    auto &self = *static_cast<FilterContext *>(context);
    try {
      return std::to_underlying(self.filter_(Candidate(candidate, view(key, key_len))));
    } catch (const std::exception &exception) {
      self.report(exception.what());
    } catch (...) {
      self.report("not a std::exception");
    }
    return NEAP_FILTER_KEEP;
  }

private:
  void report(const char *what) noexcept {
    if (Relay::pass_current_exception())
      return;
    try {
      // Letting go of the listener keeps a filter that always throws from flooding it.
      if (const auto listener = std::exchange(listener_, {}).lock())
        (*listener)(Level::warn, "the filter of the space \"" + space_ + "\" threw: " + what);
    } catch (...) {
      // Discarded, as EventListener says.
    }
  }

  Filter filter_;
  std::string space_;
  std::weak_ptr<EventListener> listener_;
};

} // namespace detail
} // namespace neap

#endif
