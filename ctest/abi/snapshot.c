// Snapshots.

#include "harness.h"

TEST(a_view_outlives_its_snapshot) {
  fixture f = open_sample("db");
  neap_space *view = open_view(f);
  OK(neap_space_drop(f.db, "s", &err));
  CHECK(holds(view, SAMPLE));
  neap_space_free(view);
  free_fixture(f);
}

TEST(a_batch_refuses_a_view_at_once) {
  fixture f = open_sample("db");
  neap_space *view = open_view(f);
  neap_batch *batch = neap_batch_new();
  FAILS(NEAP_READ_ONLY, "snapshot", neap_batch_put(batch, view, S("a"), S("x"), &err));
  CHECK(neap_batch_count(batch) == 0);
  neap_batch_free(batch);
  neap_space_free(view);
  free_unchanged(f);
}

TEST(bad_snapshot_calls_are_refused) {
  fixture f = open_sample("db");
  neap_snapshot *snapshot = (neap_snapshot *)&snapshot;
  neap_space *later, *view;
  REFUSED("db is NULL", neap_snapshot_open(nullptr, &snapshot, &err));
  CHECK(!snapshot && neap_snapshot_sequence(nullptr) == 0);
  REFUSED("snapshot is NULL", neap_snapshot_open(f.db, nullptr, &err));
  OK(neap_snapshot_open(f.db, &snapshot, &err));
  REFUSED("snapshot is NULL", neap_snapshot_space(nullptr, f.space, &view, &err));
  REFUSED("space is NULL", neap_snapshot_space(snapshot, nullptr, &view, &err));
  REFUSED("view is NULL", neap_snapshot_space(snapshot, f.space, nullptr, &err));
  OK(neap_space_open(f.db, "later", nullptr, &later, &err));
  view = later;
  GIVES(NEAP_NOT_FOUND, neap_snapshot_space(snapshot, later, &view, &err));
  CHECK(!view);
  neap_snapshot_free(snapshot);
  neap_space_free(later);
  free_fixture(f);
}
