// The benchmark's commands in C++. See "Languages" in ../../README.md.

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <neap.hpp>

namespace {

constexpr std::size_t threads = 2;
constexpr std::size_t key_bytes = 32;
constexpr std::size_t value_starts = 1 << 16;
constexpr std::size_t batch_puts = 100;

std::string_view take_key(std::string_view &keys) {
  const std::string_view key(keys.begin(), keys.begin() + key_bytes);
  keys.remove_prefix(key_bytes);
  return key;
}

std::uint64_t digest_of(std::string_view value) {
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  std::memcpy(&head, value.data(), sizeof head);
  std::memcpy(&tail, &value[value.size() - sizeof tail], sizeof tail);
  return value.size() + head + tail;
}

// An open database, and the work that threads do in it.
class Store {
public:
  Store(const char *path, const neap::Options &options, std::string_view table,
        std::size_t value_bytes)
      : db_(path, options), space_(db_.space("bench")), table_(table), value_bytes_(value_bytes) {}

  std::uint64_t obey(const std::string &verb, std::size_t first, std::size_t count) {
    if (verb == "put")
      return share_out(&Store::put, first, count);
    if (verb == "batch")
      return share_out(&Store::batch, first, count);
    if (verb == "get")
      return share_out(&Store::get, first, count);
    if (verb == "scan")
      return share_out(&Store::scan, first, count);

    if (verb == "sync")
      db_.sync();
    else if (verb == "settle")
      db_.settle();
    else if (verb == "close")
      db_.close();
    else
      throw std::invalid_argument("unknown command " + verb);
    return 0;
  }

private:
  using Work = std::uint64_t (Store::*)(std::string_view keys);

  std::uint64_t share_out(Work work, std::size_t first, std::size_t count) {
    const auto keys = table_.substr(value_starts + value_bytes_ + first * key_bytes);
    const std::size_t part_bytes = count / threads * key_bytes;
    std::vector<std::future<std::uint64_t>> parts(threads);
    for (std::size_t i = 0; i < threads; i++)
      parts[i] =
          std::async(std::launch::async, work, this, keys.substr(i * part_bytes, part_bytes));
    std::uint64_t digest = 0;
    for (auto &part : parts)
      digest += part.get();
    return digest;
  }

  [[nodiscard]] std::string_view value_of(std::string_view key) const {
    std::uint16_t start = 0;
    std::memcpy(&start, key.data(), sizeof start);
    return {&table_[start], value_bytes_};
  }

  std::uint64_t put(std::string_view keys) {
    while (!keys.empty()) {
      const auto key = take_key(keys);
      space_.put(key, value_of(key));
    }
    return 0;
  }

  std::uint64_t batch(std::string_view keys) {
    for (neap::Batch puts; !keys.empty(); puts.clear()) {
      for (std::size_t i = 0; i < batch_puts; i++) {
        const auto key = take_key(keys);
        puts.put(space_, key, value_of(key));
      }
      db_.commit(puts);
    }
    return 0;
  }

  std::uint64_t get(std::string_view keys) {
    std::uint64_t digest = 0;
    for (std::string buffer(value_bytes_, '\0'); !keys.empty();) {
      const auto len = space_.get_into(take_key(keys), buffer);
      if (len != buffer.size())
        throw std::runtime_error("a value is missing, or has the wrong length");
      digest += digest_of(buffer);
    }
    return digest;
  }

  std::uint64_t scan(std::string_view keys) {
    std::uint64_t digest = 0;
    for (std::string copy; !keys.empty();) {
      for (const auto [key, value] : space_.scan({take_key(keys), take_key(keys)}))
        digest += digest_of(copy.assign(value));
    }
    return digest;
  }

  neap::Db db_;
  neap::Space space_;
  std::string_view table_;
  std::size_t value_bytes_;
};

} // namespace

int main(int argc, char **argv) try {
  if (argc != 4)
    throw std::invalid_argument("arguments: TABLE DATABASE VALUE_BYTES");
  std::string table(std::filesystem::file_size(argv[1]), '\0');
  if (!std::ifstream(argv[1]).read(table.data(), static_cast<std::streamsize>(table.size())))
    throw std::runtime_error("cannot read the table");

  std::optional<Store> store;
  std::string verb;
  for (std::size_t first = 0, count = 0; std::cin >> verb >> first >> count;) {
    std::uint64_t digest = 0;
    if (verb == "open" || verb == "open-read-only") {
      const neap::Options options{.read_only = verb != "open",
                                  .durability = neap::Durability::buffered};
      store.emplace(argv[2], options, table, std::stoul(argv[3]));
    } else if (store) {
      digest = store->obey(verb, first, count);
    } else {
      throw std::logic_error("no database is open");
    }
    std::cout << digest << '\n' << std::flush;
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
