// Calls a C function, and turns its failure into an exception.

#ifndef NEAP_DETAIL_CALL_HPP
#define NEAP_DETAIL_CALL_HPP

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "../error.hpp"

namespace neap::detail {

template <auto Function>
struct Free {
  template <class T>
  void operator()(T *handle) const noexcept {
    Function(handle);
  }
};

using ErrorPtr = std::unique_ptr<neap_error, Free<neap_error_free>>;

template <class... Kinds>
[[noreturn]] void throw_one_of(neap_status status, const char *message) {
  ((status == Kinds::code ? throw Kinds(message) : void()), ...);
  throw Error(status, message);
}

[[noreturn, gnu::cold, gnu::noinline]] inline void raise(neap_error *error) {
  const ErrorPtr owned(error);
  throw_one_of<InvalidArgument, Closed, Locked, ReadOnly, NoSpace, IoError, Corrupt, Unsupported,
               InternalError, SpaceDropped, FellBehind, Cancelled, OutcomeUnknown, Superseded,
               Diverged>(neap_error_status(error), neap_error_message(error));
}

// Returns a status that is an answer, such as NEAP_OK or NEAP_NOT_FOUND, and throws any other.
template <class Function, class... Args>
inline neap_status call(Function function, Args... args) {
  neap_error *error = nullptr;
  const neap_status status = function(args..., &error);
  if (error != nullptr)
    detail::raise(error);
  return status;
}

template <class Function, class... Args>
[[nodiscard]] inline bool succeeds(Function function, Args... args) {
  return call(function, args...) == NEAP_OK;
}

// Returns the function's last output, which stays zero unless the status is NEAP_OK.
template <class Output, class Function, class... Args>
[[nodiscard]] inline Output output(Function function, Args... args) {
  Output result{};
  call(function, args..., &result);
  return result;
}

// As output, for a struct that may grow, and so is followed by its size.
template <class Output, class Function, class... Args>
[[nodiscard]] inline Output sized_output(Function function, Args... args) {
  Output result{};
  call(function, args..., &result, sizeof result);
  return result;
}

// Carries a callback's exception past the library's frames, to the call that ran the callback.
class Relay {
public:
  Relay() noexcept : outer_(std::exchange(current_, this)) {}
  Relay(const Relay &) = delete;
  Relay &operator=(const Relay &) = delete;
  ~Relay() { current_ = outer_; }

  // For a handler. Returns false if no call on this thread waits for the exception.
  static bool pass_current_exception() noexcept {
    if (current_ != nullptr && !current_->first_)
      current_->first_ = std::current_exception();
    return current_ != nullptr;
  }

  // As detail::call, but what a callback throws comes before the library's own error.
  template <class Function, class... Args>
  neap_status call(Function function, Args... args) {
    neap_error *error = nullptr;
    const neap_status status = function(args..., &error);
    ErrorPtr owned(error);
    if (first_)
      std::rethrow_exception(first_);
    if (owned)
      detail::raise(owned.release());
    return status;
  }

private:
  static inline thread_local Relay *current_ = nullptr;
  Relay *outer_;
  std::exception_ptr first_;
};

// C would stop at a NUL, and so act on another name.
inline std::string c_string(std::string_view text, const char *what) {
  if (text.contains('\0'))
    throw InvalidArgument(std::string(what) + " holds a NUL");
  return std::string(text);
}

} // namespace neap::detail

#endif
