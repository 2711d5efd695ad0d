// The exceptions.

#ifndef NEAP_ERROR_HPP
#define NEAP_ERROR_HPP

#include <stdexcept>
#include <string>

#include <neap.h>

namespace neap {

// Any failure. Its message names the cause.
class Error : public std::runtime_error {
public:
  Error(neap_status status, const std::string &message) : runtime_error(message), status_(status) {}

  [[nodiscard]] neap_status status() const noexcept { return status_; }

  // Such as "NEAP_CLOSED".
  [[nodiscard]] const char *status_name() const noexcept { return neap_status_name(status_); }

private:
  neap_status status_;
};

namespace detail {

template <neap_status Status>
struct ErrorOf : Error {
  static constexpr neap_status code = Status;
  explicit ErrorOf(const std::string &message) : Error(Status, message) {}
};

} // namespace detail

// The database, space, table, consumer or subscriber is not there. A missing key is never an
// exception.
struct NotFound : detail::ErrorOf<NEAP_NOT_FOUND> {
  using ErrorOf::ErrorOf;
};

// A condition of the commit does not hold, and nothing was changed.
struct Conflict : detail::ErrorOf<NEAP_CONFLICT> {
  using ErrorOf::ErrorOf;
};

// The call was refused as it stands, and changed nothing.
struct InvalidArgument : detail::ErrorOf<NEAP_INVALID_ARGUMENT> {
  using ErrorOf::ErrorOf;
};

// The database has been closed, or was opened by the parent of this process.
struct Closed : detail::ErrorOf<NEAP_CLOSED> {
  using ErrorOf::ErrorOf;
};

// The database is open elsewhere, in this process or another.
struct Locked : detail::ErrorOf<NEAP_LOCKED> {
  using ErrorOf::ErrorOf;
};

// The call would write to a read-only database or a backup.
struct ReadOnly : detail::ErrorOf<NEAP_READ_ONLY> {
  using ErrorOf::ErrorOf;
};

// The disk, a quota or the file-size limit is exhausted. The call may be retried.
struct NoSpace : detail::ErrorOf<NEAP_NO_SPACE> {
  using ErrorOf::ErrorOf;
};

// The operating system reported another failure.
struct IoError : detail::ErrorOf<NEAP_IO> {
  using ErrorOf::ErrorOf;
};

// Stored data is damaged.
struct Corrupt : detail::ErrorOf<NEAP_CORRUPT> {
  using ErrorOf::ErrorOf;
};

// The database was written in a newer format, or the library does not suit these headers.
struct Unsupported : detail::ErrorOf<NEAP_UNSUPPORTED> {
  using ErrorOf::ErrorOf;
};

// A fault in Neap itself. The database takes no more writes until it is reopened.
struct InternalError : detail::ErrorOf<NEAP_INTERNAL> {
  using ErrorOf::ErrorOf;
};

// The key space or table has been dropped.
struct SpaceDropped : detail::ErrorOf<NEAP_SPACE_DROPPED> {
  using ErrorOf::ErrorOf;
};

// What a feed or a shipper would give next is no longer in the log.
struct FellBehind : detail::ErrorOf<NEAP_FELL_BEHIND> {
  using ErrorOf::ErrorOf;
};

// A ProgressListener asked the call to stop.
struct Cancelled : detail::ErrorOf<NEAP_CANCELLED> {
  using ErrorOf::ErrorOf;
};

// Backups did not confirm the write in time. It may yet take effect, or never.
struct OutcomeUnknown : detail::ErrorOf<NEAP_OUTCOME_UNKNOWN> {
  using ErrorOf::ErrorOf;
};

// The primary's epoch is over: a later one has begun.
struct Superseded : detail::ErrorOf<NEAP_SUPERSEDED> {
  using ErrorOf::ErrorOf;
};

// The backup holds commits that the primary lacks, and that cannot be taken back.
struct Diverged : detail::ErrorOf<NEAP_DIVERGED> {
  using ErrorOf::ErrorOf;
};

} // namespace neap

#endif
