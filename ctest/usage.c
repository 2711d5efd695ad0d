// Reclaiming, and the figures that show it.

#include "harness.h"

enum { LEN = 1 << 20 };

static neap_usage reclaimed(neap_db *db, neap_space *space) {
  neap_usage usage;
  OK(neap_reclaim(db, &err));
  OK(neap_space_usage(space, &usage, &err));
  return usage;
}

TEST(space_comes_back_once_no_reader_holds_it) {
  fixture f = open_sample("db");
  unsigned char *value = pattern(LEN);
  neap_usage whole;
  OK(neap_put(f.space, S("big"), value, LEN, &err));
  neap_usage usage = reclaimed(f.db, f.space);
  OK(neap_db_usage(f.db, &whole, &err));
  CHECK(usage.live_bytes >= LEN && usage.held_bytes == 0 && whole.live_bytes >= usage.live_bytes);

  neap_space *view = open_view(f);
  OK(neap_delete(f.space, S("big"), &err));
  usage = reclaimed(f.db, f.space);
  CHECK(usage.live_bytes < LEN / 100 && usage.dead_bytes == 0 && usage.held_bytes >= LEN);
  neap_space_free(view);
  CHECK(reclaimed(f.db, f.space).held_bytes == 0);
  free(value);
  free_fixture(f);
}

TEST(a_compressed_space_keeps_its_newest_keys_in_little_room) {
  fixture f = open_sample("db");
  static const char zeros[LEN];
  neap_space *space;
  size_t len;
  OK(neap_space_open(f.db, "versions", "compression=lz4,keep_newest=1:1", &space, &err));
  OK(neap_put(space, S("a1"), S("old"), &err));
  OK(neap_put(space, S("a2"), zeros, LEN, &err));
  CHECK(reclaimed(f.db, space).live_bytes < LEN / 10);
  GIVES(NEAP_NOT_FOUND, neap_exists(space, S("a1"), &err));
  OK(neap_value_len(space, S("a2"), &len, &err));
  CHECK(len == LEN);
  neap_space_free(space);
  free_fixture(f);
}

TEST(bad_usage_calls_are_refused) {
  fixture f = open_sample("db");
  neap_usage usage;
  REFUSED("db is NULL", neap_db_usage(NULL, &usage, &err));
  REFUSED("usage is NULL", neap_db_usage(f.db, NULL, &err));
  REFUSED("space is NULL", neap_space_usage(NULL, &usage, &err));
  REFUSED("usage is NULL", neap_space_usage(f.space, NULL, &err));
  OK(neap_space_drop(f.db, "s", &err));
  FAILS(NEAP_SPACE_DROPPED, "dropped", neap_space_usage(f.space, &usage, &err));
  free_fixture(f);
}
