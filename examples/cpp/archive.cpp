// Stores every file under a folder by the SHA-256 of its content, reopens the database, verifies
// each file, and lists those whose paths start with a prefix.
//
//   cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build
//   build/archive DATABASE FOLDER [PREFIX]

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <format>
#include <fstream>
#include <print>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include <neap.hpp>
#include <openssl/sha.h>

namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::size_t listed_files = 10;

constexpr auto buffered = neap::Durability::buffered;

struct Archive {
  neap::Db db;
  neap::Space contents = db.space("contents"); // hash -> content
  neap::Space paths = db.space("paths");       // path -> hash
};

struct Total {
  std::size_t files = 0, bytes = 0;
};

std::string sha256(std::string_view content) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash;
  SHA256(reinterpret_cast<const unsigned char *>(content.data()), content.size(), hash.data());
  return {hash.begin(), hash.end()};
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes)
    text += std::format("{:02x}", byte);
  return text;
}

// A file's name may hold anything, including codes that a terminal would obey.
std::string printable(std::string_view name) {
  std::string text;
  for (const char c : name)
    text += c >= ' ' && c <= '~' && c != '\\' ? std::string{c} : "\\x" + hex({&c, 1});
  return text;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void print_rates(const char *verb, Total done, Clock::time_point start) {
  const double seconds = seconds_since(start), megabytes = static_cast<double>(done.bytes) / 1e6;
  std::println("{} {} files, {:.1f} MB, in {:.2f} s: {:.0f} files/s, {:.1f} MB/s", verb, done.files,
               megabytes, seconds, static_cast<double>(done.files) / seconds, megabytes / seconds);
}

// Reads to the end, since a file's size may change or be untrue.
std::string read_file(const fs::path &path) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  for (std::array<char, 65536> chunk; file;) {
    file.read(chunk.data(), chunk.size());
    content.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
    if (content.size() > NEAP_MAX_VALUE_BYTES)
      throw std::system_error(EFBIG, std::generic_category());
  }
  if (!file.eof())
    throw std::system_error(errno, std::generic_category());
  return content;
}

// One batch, so that no crash leaves a path without its content. Returns whether that was new.
bool store_file(Archive &archive, const std::string &path, const std::string &content) {
  const std::string hash = sha256(content);
  const bool is_new = !archive.contents.contains(hash);
  neap::Batch batch;
  if (is_new)
    batch.put(archive.contents, hash, content);
  batch.put(archive.paths, path, hash);
  archive.db.commit(batch);
  return is_new;
}

Total store(const fs::path &database, const fs::path &folder) {
  const auto start = Clock::now();
  Archive archive{neap::Db(database, {.durability = buffered})};
  archive.paths.clear();
  Total stored;
  std::size_t copies = 0, special = 0, skipped = 0;
  for (std::vector<fs::path> pending{folder}; !pending.empty();) {
    const fs::path path = std::move(pending.back());
    pending.pop_back();
    try {
      const auto status = path == folder ? fs::status(path) : fs::symlink_status(path);
      if (fs::is_directory(status)) {
        if (!fs::equivalent(path, database))
          pending.insert(pending.end(), fs::directory_iterator(path), {});
      } else if (!fs::is_regular_file(status)) {
        special++;
      } else if (fs::file_size(path) > NEAP_MAX_VALUE_BYTES) {
        throw std::system_error(EFBIG, std::generic_category());
      } else {
        const std::string content = read_file(path);
        copies += !store_file(archive, path.lexically_relative(folder), content);
        stored = {stored.files + 1, stored.bytes + content.size()};
      }
    } catch (const std::system_error &error) {
      skipped++;
      std::println(stderr, "skipped {}: {}", printable(path.native()), error.code().message());
    }
  }
  archive.db.close();
  print_rates("stored", stored, start);
  std::println(
      "  {} were copies; left out {} links or special files, and {} unreadable or too large",
      copies, special, skipped);
  return stored;
}

Total verify(const Archive &archive) {
  const auto start = Clock::now();
  Total verified;
  for (const auto [path, hash] : archive.paths.scan()) {
    const auto content = archive.contents.get_pinned(hash);
    if (!content)
      throw std::runtime_error("a file's content is missing");
    if (sha256(content->bytes()) != hash)
      throw std::runtime_error("a file's content does not match its hash");
    verified = {verified.files + 1, verified.bytes + content->bytes().size()};
  }
  print_rates("verified", verified, start);
  return verified;
}

void list(const Archive &archive, std::string_view prefix) {
  std::println("paths that start with \"{}\":", printable(prefix));
  std::size_t count = 0;
  for (const auto [path, hash] : archive.paths.scan_prefix(prefix)) {
    if (++count <= listed_files)
      std::println("  {} {:10}  {}", hex(hash.substr(0, 8)),
                   archive.contents.value_size(hash).value(), printable(path));
  }
  std::println("  {} in all", count);
}

std::string first_byte_of_first_path(const Archive &archive) {
  neap::Cursor cursor = archive.paths.scan({}, neap::Scan::keys_only);
  const auto first = cursor.next();
  return first ? std::string(first->key.substr(0, 1)) : "";
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 3 && argc != 4)
    throw std::runtime_error("usage: archive DATABASE FOLDER [PREFIX]");
  if (std::error_code ignored; !fs::is_directory(argv[2], ignored)) {
    std::println(stderr, "{} is not a folder", printable(argv[2]));
    return 1;
  }
  const Total stored = store(argv[1], argv[2]);

  const auto start = Clock::now();
  Archive archive{neap::Db(argv[1], {.durability = buffered})};
  std::println("reopened in {:.1f} ms", seconds_since(start) * 1e3);
  const Total verified = verify(archive);
  if (verified.files != stored.files || verified.bytes != stored.bytes)
    throw std::runtime_error("the database does not hold what was stored");
  list(archive, argc == 4 ? argv[3] : first_byte_of_first_path(archive));
  archive.db.close();
} catch (const std::exception &error) {
  std::println(stderr, "archive: {}", error.what());
  return 1;
}
