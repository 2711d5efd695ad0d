// Opening, and the numbers of the statuses.

#include "harness.h"

#include <unistd.h>

TEST(the_library_matches_its_header) {
  CHECK(strcmp(neap_version(), NEAP_VERSION) == 0);
#define IS(status, number) ((status) == (number) && strcmp(neap_status_name(status), #status) == 0)
  CHECK(IS(NEAP_OK, 0) && IS(NEAP_NOT_FOUND, 1) && IS(NEAP_DONE, 2));
  CHECK(IS(NEAP_BUFFER_TOO_SMALL, 3) && IS(NEAP_CONFLICT, 4) && IS(NEAP_INVALID_ARGUMENT, 5));
  CHECK(IS(NEAP_CLOSED, 6) && IS(NEAP_LOCKED, 7) && IS(NEAP_READ_ONLY, 8));
  CHECK(IS(NEAP_NO_SPACE, 9) && IS(NEAP_IO, 10) && IS(NEAP_CORRUPT, 11));
  CHECK(IS(NEAP_UNSUPPORTED, 12) && IS(NEAP_INTERNAL, 13) && IS(NEAP_SPACE_DROPPED, 14));
  CHECK(IS(NEAP_FELL_BEHIND, 15) && IS(NEAP_TIMEOUT, 16) && IS(NEAP_CANCELLED, 17));
  CHECK(IS(NEAP_OUTCOME_UNKNOWN, 18) && IS(NEAP_SUPERSEDED, 19) && IS(NEAP_DIVERGED, 20));
  CHECK(strcmp(neap_status_name(-1), "unknown status") == 0);
  CHECK(strcmp(neap_status_name(NEAP_DIVERGED + 1), "unknown status") == 0);
}

TEST(a_path_is_any_bytes_and_options_may_be_empty) {
  const char *path = "any \xff bytes";
  free_fixture(open_sample(path));
  CHECK(access(path, F_OK) == 0);
  free_unchanged(reopen(path, ""));
  free_unchanged(reopen(path, "memory_budget=8MiB"));
}

TEST(a_failed_open_gives_no_handle) {
  neap_db *missing = (neap_db *)&missing, *failed = missing;
  GIVES(NEAP_NOT_FOUND, neap_open("db", "create=false", &missing, &err));
  FAILS(NEAP_IO, "no/parent", neap_open("no/parent", nullptr, &failed, &err));
  CHECK(!missing && !failed);
}

TEST(bad_arguments_create_no_database) {
  neap_db *db = (neap_db *)&db;
  REFUSED("path is NULL", neap_open(nullptr, nullptr, &db, &err));
  CHECK(!db);
  REFUSED("db is NULL", neap_open("db", nullptr, nullptr, &err));
  REFUSED("allowed: confirm_timeout, create", neap_open("db", "colour=red", &db, &err));
  REFUSED("synced or buffered", neap_open("db", "durability=some", &db, &err));
  REFUSED("options is not UTF-8", neap_open("db", "\xff", &db, &err));
  GIVES(NEAP_INVALID_ARGUMENT, neap_open("db", "colour=red", &db, nullptr));
  CHECK(access("db", F_OK) != 0);
}
