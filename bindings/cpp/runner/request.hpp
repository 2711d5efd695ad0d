// One command's arguments and results, and the handles that they may name.

#ifndef NEAP_RUNNER_REQUEST_HPP
#define NEAP_RUNNER_REQUEST_HPP

#include <map>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "words.hpp"

namespace runner {

struct State {
  std::mutex events_mutex;
  Words events;
  std::vector<std::uint64_t> reports; // What the last long call has told its listener.
  // Last, since closing a database adds an event.
  std::map<std::string, std::variant<neap::Resources, neap::Db, neap::Space, neap::View,
                                     neap::Cursor, neap::Snapshot, neap::Batch, neap::Transaction,
                                     neap::Feed, neap::Shipper, neap::Table>>
      handles;
};

// For a status that the binding reports by its result.
inline void require(bool success, neap_status otherwise) {
  if (!success)
    throw neap::Error(otherwise, "");
}

struct Request {
  State &state;
  Words words;
  Words results{};

  const std::string &operator[](std::size_t i) const { return words.at(i).value(); }

  [[nodiscard]] std::uint64_t number(std::size_t i) const { return std::stoull((*this)[i]); }
  [[nodiscard]] neap::Range range(std::size_t i) const { return {(*this)[i], (*this)[i + 1]}; }
  [[nodiscard]] neap::MergeOp op(std::size_t i) const { return named(merge_ops, (*this)[i]); }

  [[nodiscard]] std::vector<std::string> rest(std::size_t i) const {
    std::vector<std::string> all;
    for (; i < words.size(); i++)
      all.push_back((*this)[i]);
    return all;
  }

  [[nodiscard]] neap::Scan flags(std::size_t i) const {
    neap::Scan all = neap::Scan::forward;
    for (const std::string &flag : rest(i))
      all = all | named(scan_flags, flag);
    return all;
  }

  [[nodiscard]] std::optional<neap::Durability> durability(std::size_t i) const {
    return i < words.size() ? std::optional(named(durabilities, (*this)[i])) : std::nullopt;
  }

  template <class Handle>
  [[nodiscard]] Handle &get(std::size_t i = 0) const {
    return std::get<Handle>(state.handles.at((*this)[i]));
  }

  [[nodiscard]] neap::Db &db(std::size_t i = 0) const { return get<neap::Db>(i); }
  [[nodiscard]] neap::Cursor &cursor() const { return get<neap::Cursor>(); }
  [[nodiscard]] neap::Batch &batch(std::size_t i = 0) const { return get<neap::Batch>(i); }
  [[nodiscard]] neap::Transaction &transaction() const { return get<neap::Transaction>(); }
  [[nodiscard]] neap::Feed &feed() const { return get<neap::Feed>(); }
  [[nodiscard]] neap::Table &table() const { return get<neap::Table>(); }

  [[nodiscard]] neap::TableKey key(std::size_t i) const {
    return words.at(i) ? neap::TableKey((*this)[i]) : neap::TableKey();
  }

  [[nodiscard]] neap::View &view(std::size_t i = 0) const {
    return is_view(i) ? get<neap::View>(i) : get<neap::Space>(i);
  }

  // A write to a View does not compile.
  [[nodiscard]] neap::Space &space(std::size_t i = 0) const {
    require(!is_view(i), NEAP_READ_ONLY);
    return get<neap::Space>(i);
  }

  [[nodiscard]] bool is_view(std::size_t i) const {
    return std::holds_alternative<neap::View>(state.handles.at((*this)[i]));
  }

  template <class Handle>
  void make(Handle handle) const {
    state.handles.try_emplace((*this)[0], std::in_place_type<Handle>, std::move(handle));
  }

  template <class... Values>
  void give(const Values &...values) {
    (append(results, values), ...);
  }
};

} // namespace runner

#endif
