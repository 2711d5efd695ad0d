// Key spaces.

#include "harness.h"

TEST(spaces_are_separate_named_and_listed) {
  fixture f = open_sample("db");
  neap_space *other;
  OK(neap_space_open(f.db, "caf\xc3\xa9", NULL, &other, &err));
  OK(neap_put(other, S("a"), S("other"), &err));
  CHECK(holds(other, "a=other ") && holds(f.space, SAMPLE));
  CHECK(strcmp(neap_space_name(other), "caf\xc3\xa9") == 0 && *neap_space_name(NULL) == 0);

  const char wanted[] = "caf\xc3\xa9\0s";
  char names[sizeof wanted];
  size_t len = 0;
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_space_list(f.db, names, sizeof names - 1, &len, &err));
  CHECK(len == sizeof wanted);
  OK(neap_space_list(f.db, names, sizeof names, &len, &err));
  CHECK(len == sizeof wanted && memcmp(names, wanted, len) == 0);

  OK(neap_space_clear(f.space, &err));
  CHECK(holds(f.space, "") && holds(other, "a=other "));
  neap_space_free(other);
  free_fixture(f);
}

TEST(options_are_stored_and_replaced_one_by_one) {
  fixture f = open_sample("db");
  neap_space *first, *second;
  OK(neap_space_open(f.db, "s", "ttl=2h,compression=lz4", &first, &err));
  OK(neap_space_open(f.db, "s", "keep_newest=2:8,ttl=90s", &second, &err));
  neap_space_free(first);
  neap_space_free(second);
  free_fixture(f);

  f = reopen("db", NULL);
  const char *wanted = "ttl=90000ms,compression=lz4,keep_newest=2:8";
  char text[64];
  size_t len = 0;
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_space_options(f.space, NULL, 0, &len, &err));
  OK(neap_space_options(f.space, text, len, &len, &err));
  CHECK(equals((neap_bytes){text, len}, wanted));
  free_unchanged(f);
}

TEST(a_dropped_space_stays_dropped) {
  fixture f = open_sample("db");
  neap_iter *iter;
  neap_space *again;
  OK(neap_iter_open(f.space, NULL, 0, NULL, 0, 0, &iter, &err));
  OK(neap_space_drop(f.db, "s", &err));
  GIVES(NEAP_NOT_FOUND, neap_space_drop(f.db, "s", &err));
  OK(neap_space_open(f.db, "s", NULL, &again, &err));
  FAILS(NEAP_SPACE_DROPPED, "\"s\"", neap_put(f.space, S("a"), S("x"), &err));
  FAILS(NEAP_SPACE_DROPPED, "\"s\"", neap_exists(f.space, S("a"), &err));
  CHECK(holds(again, "") && yields(iter, SAMPLE));
  neap_space_free(again);
  free_fixture(f);
}

TEST(a_name_may_reach_its_limit) {
  fixture f = open_sample("db");
  char name[NEAP_MAX_SPACE_NAME_BYTES + 2] = {0};
  neap_space *space;
  memset(name, 'n', sizeof name - 1);
  REFUSED("limit of 255", neap_space_open(f.db, name, NULL, &space, &err));
  OK(neap_space_open(f.db, name + 1, NULL, &space, &err));
  neap_space_free(space);
  free_fixture(f);
}

TEST(bad_space_calls_change_nothing) {
  fixture f = open_sample("db");
  neap_space *space = f.space;
  size_t len;
  GIVES(NEAP_NOT_FOUND, neap_space_open(f.db, "new", "create=false", &space, &err));
  CHECK(!space);
  REFUSED("db is NULL", neap_space_open(NULL, "new", NULL, &space, &err));
  REFUSED("name is NULL", neap_space_open(f.db, NULL, NULL, &space, &err));
  REFUSED("space is NULL", neap_space_open(f.db, "new", NULL, NULL, &err));
  REFUSED("empty", neap_space_open(f.db, "", NULL, &space, &err));
  REFUSED("name is not UTF-8", neap_space_open(f.db, "\xff", NULL, &space, &err));
  REFUSED("allowed: compression, create, keep_newest, ttl",
          neap_space_open(f.db, "new", "colour=red", &space, &err));
  REFUSED("at least 1ms", neap_space_open(f.db, "s", "ttl=0s", &space, &err));
  REFUSED("none or lz4", neap_space_open(f.db, "s", "compression=zip", &space, &err));
  REFUSED("limit of 65536", neap_space_open(f.db, "s", "keep_newest=65537:1", &space, &err));
  REFUSED("space is NULL", neap_space_options(NULL, NULL, 0, &len, &err));
  REFUSED("buffer is NULL", neap_space_options(f.space, NULL, 1, &len, &err));
  REFUSED("len is NULL", neap_space_options(f.space, NULL, 0, NULL, &err));
  REFUSED("db is NULL", neap_space_drop(NULL, "s", &err));
  REFUSED("name is NULL", neap_space_drop(f.db, NULL, &err));
  REFUSED("space is NULL", neap_space_clear(NULL, &err));
  REFUSED("db is NULL", neap_space_list(NULL, NULL, 0, &len, &err));
  REFUSED("buffer is NULL", neap_space_list(f.db, NULL, 1, &len, &err));
  REFUSED("len is NULL", neap_space_list(f.db, NULL, 0, NULL, &err));
  free_unchanged(f);
}
