// Key spaces.

#include "harness.h"

TEST(names_and_options_say_what_room_they_need) {
  fixture f = open_sample("db");
  neap_space *other;
  char text[64];
  size_t len = 0;
  OK(neap_space_open(f.db, "other", "ttl=2h", &other, &err));
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_space_list(f.db, text, 7, &len, &err));
  OK(neap_space_list(f.db, text, len, &len, &err));
  CHECK(len == 8 && memcmp(text, "other\0s", len) == 0);
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_space_options(other, nullptr, 0, &len, &err));
  OK(neap_space_options(other, text, len, &len, &err));
  CHECK(equals((neap_bytes){text, len}, "ttl=7200000ms,compression=none,keep_newest=all"));
  neap_space_free(other);
  free_fixture(f);
}

TEST(a_usage_from_a_later_header_has_its_new_fields_zeroed) {
  fixture f = open_sample("db");
  struct {
    neap_usage known;
    uint64_t newer, beyond;
  } later = {.newer = 7, .beyond = 7};
  OK(neap_db_usage(f.db, &later.known, sizeof later - sizeof later.beyond, &err));
  CHECK(later.known.live_bytes > 0 && later.newer == 0 && later.beyond == 7);
  free_fixture(f);
}

TEST(bad_space_calls_change_nothing) {
  fixture f = open_sample("db");
  neap_space *space = f.space;
  neap_usage usage;
  size_t len;
  GIVES(NEAP_NOT_FOUND, neap_space_open(f.db, "new", "create=false", &space, &err));
  CHECK(!space && *neap_space_name(nullptr) == 0);
  REFUSED("db is NULL", neap_space_open(nullptr, "new", nullptr, &space, &err));
  REFUSED("name is NULL", neap_space_open(f.db, nullptr, nullptr, &space, &err));
  REFUSED("space is NULL", neap_space_open(f.db, "new", nullptr, nullptr, &err));
  REFUSED("name is not UTF-8", neap_space_open(f.db, "\xff", nullptr, &space, &err));
  REFUSED("allowed: compression, create, keep_newest, ttl",
          neap_space_open(f.db, "new", "colour=red", &space, &err));
  REFUSED("at least 1ms", neap_space_open(f.db, "s", "ttl=0s", &space, &err));
  REFUSED("none or lz4", neap_space_open(f.db, "s", "compression=zip", &space, &err));
  REFUSED("space is NULL", neap_space_options(nullptr, nullptr, 0, &len, &err));
  REFUSED("buffer is NULL", neap_space_options(f.space, nullptr, 1, &len, &err));
  REFUSED("len is NULL", neap_space_options(f.space, nullptr, 0, nullptr, &err));
  REFUSED("db is NULL", neap_space_drop(nullptr, "s", &err));
  REFUSED("name is NULL", neap_space_drop(f.db, nullptr, &err));
  REFUSED("space is NULL", neap_space_clear(nullptr, &err));
  REFUSED("db is NULL", neap_space_list(nullptr, nullptr, 0, &len, &err));
  REFUSED("buffer is NULL", neap_space_list(f.db, nullptr, 1, &len, &err));
  REFUSED("len is NULL", neap_space_list(f.db, nullptr, 0, nullptr, &err));
  REFUSED("db is NULL", neap_db_usage(nullptr, &usage, sizeof usage, &err));
  REFUSED("usage is NULL", neap_db_usage(f.db, nullptr, sizeof usage, &err));
  REFUSED("space is NULL", neap_space_usage(nullptr, &usage, sizeof usage, &err));
  REFUSED("usage is NULL", neap_space_usage(f.space, nullptr, sizeof usage, &err));
  REFUSED("size is 31", neap_db_usage(f.db, &usage, 31, &err));
  REFUSED("size is", neap_space_usage(f.space, &usage, SIZE_MAX, &err));
  free_unchanged(f);
}
