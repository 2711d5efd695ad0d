// Tables of JSON documents.

#ifndef NEAP_TABLE_HPP
#define NEAP_TABLE_HPP

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <generator>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "feed.hpp"

namespace neap {

// The value of a key field: a string, an integer, or none.
class TableKey {
public:
  TableKey() = default;
  TableKey(const std::convertible_to<std::string_view> auto &text)
      : text_(std::string_view(text)) {}
  TableKey(std::integral auto number) : text_(std::to_string(number)) {}

  [[nodiscard]] neap_bytes bytes() const { return detail::bytes_if_any(text_); }

private:
  std::optional<std::string> text_;
};

struct Query {
  std::string index{}; // A sub-index to go by, or empty for the table's own keys.
  TableKey hash{};     // Without one, every row is read.
  TableKey since{};    // The first sort key, which is included in either direction.
  std::size_t limit = 20;
  bool backward = false;
  std::string cursor{}; // The last page's `next`, to go on from there.
};

struct TablePage {
  std::vector<std::string> documents;
  std::string next; // Empty at the end.
};

struct Upserted {
  std::optional<std::string> before; // Empty if the row was inserted.
  std::string after;
};

struct Expired {
  std::uint64_t id = 0; // Never given to another document, so it shows a second delivery.
  std::string document;
};

// Rows that are found by several keys, and that announce their own expiry. See neap_table_open.
class Table : public detail::Owner<neap_table, detail::Free<neap_table_free>> {
public:
  // As JSON.
  [[nodiscard]] std::string definition() const {
    const auto read = [this](auto... room) {
      return detail::call(neap_table_definition, native_handle(), room...);
    };
    return detail::read_string(read).value();
  }

  // The rows of the table or of a sub-index, in constant time.
  [[nodiscard]] std::uint64_t count(std::string_view index = {}) const {
    return detail::output<std::uint64_t>(neap_table_count, native_handle(), Name(index).or_null());
  }

  // Rows

  // Inserts or updates a row as {"$set": {...}, "$setOnInsert": {...}} says.
  Upserted upsert(std::string_view json) {
    return std::move(pairs(fetch(neap_table_upsert, json.data(), json.size())).front());
  }

  // The same for each item of a JSON array, in one commit.
  std::vector<Upserted> upsert_many(std::string_view json) {
    return pairs(fetch(neap_table_upsert_many, json.data(), json.size()));
  }

  [[nodiscard]] std::optional<std::string> get(const TableKey &hash,
                                               const TableKey &sort = {}) const {
    return row(neap_table_get, hash.bytes(), sort.bytes());
  }

  // Returns the document that it removed.
  std::optional<std::string> erase(const TableKey &hash, const TableKey &sort = {}) {
    return row(neap_table_delete, hash.bytes(), sort.bytes());
  }

  // One page, as it was at one moment.
  [[nodiscard]] TablePage scan(const Query &query) const {
    const bool resumes = !query.cursor.empty();
    const neap_bytes hash = query.hash.bytes();
    const neap_bytes start = resumes ? detail::bytes_if_any(query.cursor) : query.since.bytes();
    const std::uint32_t flags =
        (query.backward ? NEAP_TABLE_BACKWARD : 0U) | (resumes ? NEAP_TABLE_RESUME : 0U);
    const Answer answer = fetch(neap_table_scan, Name(query.index).or_null(), hash.data, hash.len,
                                start.data, start.len, query.limit, flags);
    TablePage page{{}, text(answer->next)};
    page.documents.reserve(answer->count);
    for (const neap_document &item : items(answer))
      page.documents.push_back(text(item.json));
    return page;
  }

  // The documents of one page after another. The table must outlive the loop.
  [[nodiscard]] std::generator<std::string> rows(Query query) const {
    do {
      TablePage page = scan(query);
      for (std::string &document : page.documents)
        co_yield std::move(document);
      query.cursor = std::move(page.next);
    } while (!query.cursor.empty());
  }

  // Expiry

  // Calls `handler` with each document that `subscriber` has not acknowledged, as they expire, and
  // acknowledges those for which it returns. Ends within 50 ms of a stop, or with an exception.
  void on_expiry(std::string_view subscriber, const std::stop_token &stop,
                 std::invocable<const Expired &> auto handler) {
    for (std::uint64_t position = subscribe(subscriber); !stop.stop_requested();) {
      const std::vector<Expired> page = expired(position, std::chrono::milliseconds(50));
      try {
        for (auto one = page.begin(); one != page.end() && !stop.stop_requested(); ++one) {
          handler(*one);
          position = one->id;
        }
      } catch (...) {
        acknowledge(subscriber, position);
        throw;
      }
      acknowledge(subscriber, position);
    }
  }

  // Keeps expired documents for `subscriber`, and returns the id after which it has yet to read.
  std::uint64_t subscribe(std::string_view subscriber) {
    return detail::output<std::uint64_t>(neap_table_subscribe, native_handle(),
                                         Name(subscriber).get());
  }

  // Those that follow the id `after`, or with 0 the oldest that are kept. Gives none if the time
  // runs out, and throws FellBehind if the next ones are gone.
  template <class Rep, class Period>
  [[nodiscard]] std::vector<Expired> expired(std::uint64_t after,
                                             std::chrono::duration<Rep, Period> timeout,
                                             std::size_t limit = 256) const {
    const Answer answer = fetch(neap_table_expired, after, limit, detail::to_ms(timeout));
    std::vector<Expired> all;
    for (const neap_document &item : items(answer))
      all.push_back({item.id, text(item.json)});
    return all;
  }

  // Records that `subscriber` is done with every document up to `id`.
  void acknowledge(std::string_view subscriber, std::uint64_t id) {
    if (!detail::succeeds(neap_table_acknowledge, native_handle(), Name(subscriber).get(), id))
      throw NotFound("the table has no subscriber \"" + std::string(subscriber) + '"');
  }

  // Returns whether it was there.
  bool unsubscribe(std::string_view subscriber) {
    return detail::succeeds(neap_table_unsubscribe, native_handle(), Name(subscriber).get());
  }

  // Each with the last id that it has acknowledged.
  [[nodiscard]] std::vector<Consumer> subscribers() const {
    return detail::read_consumers(neap_table_subscribers, native_handle());
  }

  // Removes now the rows that are due. This also happens by itself.
  void expire() { detail::call(neap_table_expire, native_handle()); }

private:
  using Answer = std::unique_ptr<neap_documents, detail::Free<neap_documents_free>>;

  class Name {
  public:
    explicit Name(std::string_view name) : text_(detail::c_string(name, "the name")) {}
    [[nodiscard]] const char *get() const { return text_.c_str(); }
    [[nodiscard]] const char *or_null() const { return text_.empty() ? nullptr : get(); }

  private:
    std::string text_;
  };

  friend class Db;
  explicit Table(neap_table *native) noexcept : Owner(native) {}

  [[nodiscard]] Answer fetch(auto function, auto... args) const {
    return Answer(detail::output<neap_documents *>(function, native_handle(), args...));
  }

  [[nodiscard]] std::optional<std::string> row(auto function, neap_bytes hash,
                                               neap_bytes sort) const {
    const Answer answer = fetch(function, hash.data, hash.len, sort.data, sort.len);
    return answer ? std::optional(text(answer->joined)) : std::nullopt;
  }

  static std::string text(neap_bytes bytes) {
    return std::string(detail::view(bytes.data, bytes.len));
  }

  static std::span<const neap_document> items(const Answer &answer) {
    return answer ? std::span(answer->items, answer->count) : std::span<const neap_document>();
  }

  static std::vector<Upserted> pairs(const Answer &answer) {
    std::vector<Upserted> all(answer->count / 2);
    for (std::size_t i = 0; i < all.size(); i++) {
      if (const neap_bytes before = answer->items[2 * i].json; before.len > 0)
        all[i].before = text(before);
      all[i].after = text(answer->items[2 * i + 1].json);
    }
    return all;
  }
};

} // namespace neap

#endif
