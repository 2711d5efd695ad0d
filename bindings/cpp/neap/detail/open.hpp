// Opens and frees a database, and keeps its listener alive for as long as it may be called.

#ifndef NEAP_DETAIL_OPEN_HPP
#define NEAP_DETAIL_OPEN_HPP

#include <filesystem>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "../options.hpp"
#include "../version.hpp"

namespace neap::detail {

inline std::string c_path(const std::filesystem::path &path) {
  return c_string(path.native(), "the path");
}

[[noreturn]] inline void raise_no_database(const std::filesystem::path &path) {
  throw NotFound("there is no database at \"" + path.native() + '"');
}

inline neap_db *open(const std::filesystem::path &path, const Options &options,
                     EventListener *listener) {
  check_version();
  const std::unique_ptr<neap_config, Free<neap_config_free>> config(neap_config_new());
  if (listener != nullptr)
    call(neap_config_set_event_callback, config.get(), run_listener, listener);
  if (options.resources != nullptr)
    call(neap_config_set_resources, config.get(), options.resources->native_handle());
  auto *const db = output<neap_db *>(neap_open_with, c_path(path).c_str(), to_text(options).c_str(),
                                     config.get());
  if (db == nullptr)
    raise_no_database(path);
  return db;
}

class Closer {
public:
  explicit Closer(std::shared_ptr<EventListener> listener) noexcept
      : listener_(std::move(listener)) {}

  void operator()(neap_db *db) const noexcept {
    // Inside a callback, closing is put off to a time that nothing tells us of, so the listener
    // has to stay for good.
    if (listener_ && neap_close(db, nullptr) == NEAP_INVALID_ARGUMENT)
      new (std::nothrow) std::shared_ptr<EventListener>(listener_);
    neap_db_free(db);
  }

private:
  std::shared_ptr<EventListener> listener_;
};

} // namespace neap::detail

#endif
