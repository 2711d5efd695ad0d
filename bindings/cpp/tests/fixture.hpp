// A database with one space, in a folder that lasts for one test.

#ifndef NEAP_TESTS_FIXTURE_HPP
#define NEAP_TESTS_FIXTURE_HPP

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include <gtest/gtest.h>
#include <neap.hpp>

using namespace std::literals;

class Folder {
public:
  Folder() {
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), path_);
  }
  Folder(const Folder &) = delete;
  Folder &operator=(const Folder &) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path operator/(std::string_view name) const {
    return std::filesystem::path(path_) / name;
  }

private:
  std::string path_ = std::filesystem::temp_directory_path() / "neap-XXXXXX";
};

struct WithDb : testing::Test {
  Folder folder;
  neap::Db db{folder / "db", {.durability = neap::Durability::buffered}};
  neap::Space space = db.space("s");
};

// The message of the `Exception` that `action` throws.
template <class Exception, class Action>
std::string thrown(Action action) {
  try {
    static_cast<void>(action());
  } catch (const Exception &exception) {
    return exception.what();
  }
  return "nothing was thrown";
}

// Such as "a=1 b=2 ".
inline std::string dump(neap::Cursor cursor) {
  std::string text;
  for (const auto [key, value] : cursor)
    text.append(key).append("=").append(value).append(" ");
  return text;
}

#endif
