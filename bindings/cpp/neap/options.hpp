// What can be chosen when a database is opened.

#ifndef NEAP_OPTIONS_HPP
#define NEAP_OPTIONS_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "detail/owner.hpp"
#include "event.hpp"
#include "expiry.hpp"

namespace neap {

enum class Durability : std::uint32_t {
  // A write is on disk when it returns.
  synced = NEAP_COMMIT_SYNCED,
  // A write survives the death of the process, and is on disk within a second or at Db::sync.
  buffered = NEAP_COMMIT_BUFFERED,
};

enum class ReadMode {
  mapped,
  pread, // Slower, but a media error is an IoError rather than SIGBUS.
};

// With sync or async, a database opens as a backup, until Db::promote.
enum class Replication {
  off,
  sync,  // On a primary, a write returns and is read only once it has been confirmed.
  async, // A primary does not wait for its backups, so a failover may lose its last writes.
};

// One memory budget and one set of background threads, for any number of databases. They keep it
// alive, so this handle may go once they are open.
class Resources : public detail::Owner<neap_resources, detail::Free<neap_resources_free>> {
public:
  explicit Resources(std::size_t memory_budget_bytes)
      : Owner(detail::output<neap_resources *>(neap_resources_new, memory_budget_bytes)) {}
};

struct Options {
  bool create = true;     // If false, a missing database throws NotFound.
  bool read_only = false; // If true, nothing on disk is created or changed.
  Durability durability = Durability::synced;
  ReadMode read_mode = ReadMode::mapped;
  std::optional<std::size_t> memory_budget_bytes{};  // The most heap to use; 256 MiB if empty.
  std::optional<std::size_t> feed_retention_bytes{}; // The most log for a slow feed; 4 GiB.
  const Resources *resources = nullptr;              // In place of a memory budget.
  Replication replication = Replication::off;
  // How long a primary's write waits to be confirmed, before it throws OutcomeUnknown; 5 s.
  std::optional<std::chrono::milliseconds> confirm_timeout{};
  EventListener on_event{};
};

namespace detail {

inline std::string to_text(const Options &options) {
  std::string text = options.create ? "create=true" : "create=false";
  if (options.read_only)
    text += ",read_only=true";
  if (options.durability == Durability::buffered)
    text += ",durability=buffered";
  if (options.read_mode == ReadMode::pread)
    text += ",read_mode=pread";
  if (options.memory_budget_bytes)
    text += ",memory_budget=" + std::to_string(*options.memory_budget_bytes);
  if (options.feed_retention_bytes)
    text += ",feed_retention=" + std::to_string(*options.feed_retention_bytes);
  if (options.replication != Replication::off)
    text += options.replication == Replication::sync ? ",replication=sync" : ",replication=async";
  if (options.confirm_timeout)
    text += ",confirm_timeout=" + std::to_string(to_ms(*options.confirm_timeout)) + "ms";
  return text;
}

constexpr std::uint32_t commit_flags(std::optional<Durability> durability) noexcept {
  return durability ? std::to_underlying(*durability) : 0;
}

inline std::uint64_t committed(std::optional<std::uint64_t> sequence) {
  if (!sequence)
    throw Conflict("a key is not as the commit requires, so nothing was changed");
  return *sequence;
}

} // namespace detail
} // namespace neap

#endif
