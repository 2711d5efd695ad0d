// Snapshots.

#include "harness.h"

TEST(a_snapshot_holds_its_moment) {
  fixture f = open_sample("db");
  neap_snapshot *snapshot;
  neap_space *view, *later, *missing = f.space;
  OK(neap_snapshot_open(f.db, &snapshot, &err));
  OK(neap_delete(f.space, S("a"), &err));
  OK(neap_space_open(f.db, "later", NULL, &later, &err));
  OK(neap_snapshot_space(snapshot, f.space, &view, &err));
  GIVES(NEAP_NOT_FOUND, neap_snapshot_space(snapshot, later, &missing, &err));
  CHECK(!missing && neap_snapshot_sequence(snapshot) + 2 == last_sequence(f.db));
  neap_snapshot_free(snapshot);

  OK(neap_space_drop(f.db, "s", &err));
  OK(neap_exists(view, S("a"), &err));
  CHECK(holds(view, SAMPLE) && strcmp(neap_space_name(view), "s") == 0);
  neap_space_free(view);
  neap_space_free(later);
  free_fixture(f);
}

TEST(a_snapshot_takes_no_writes) {
  fixture f = open_sample("db");
  neap_space *view = open_view(f);
  neap_batch *batch = neap_batch_new();
  neap_transaction *transaction;
  size_t done;
  OK(neap_transaction_begin(f.db, &transaction, &err));
#define READ_ONLY(call) FAILS(NEAP_READ_ONLY, "snapshot", call)
  READ_ONLY(neap_put(view, S("a"), S("x"), &err));
  READ_ONLY(neap_delete(view, S("a"), &err));
  READ_ONLY(neap_delete_range(view, S("a"), S("z"), 0, &err));
  READ_ONLY(neap_space_clear(view, &err));
  READ_ONLY(neap_batch_put(batch, view, S("a"), S("x"), &err));
  READ_ONLY(neap_batch_delete(batch, view, S("a"), &err));
  READ_ONLY(neap_batch_delete_range(batch, view, S("a"), S("z"), 0, &err));
  READ_ONLY(neap_batch_add_many(batch, view, S("ax"), &(neap_entry_lens){1, 1}, 1, &done, &err));
  READ_ONLY(neap_put_expiring(view, S("a"), S("x"), EXPIRY(NEVER, 0), &err));
  READ_ONLY(neap_merge(view, S("a"), NEAP_MERGE_APPEND, S("x"), &err));
  READ_ONLY(neap_compare_and_swap(view, S("a"), S("1"), S("x"), &err));
  READ_ONLY(neap_batch_require(batch, view, S("a"), S("1"), &err));
  READ_ONLY(neap_transaction_delete(transaction, view, S("a"), &err));
  READ_ONLY(neap_space_remove_filter(view, &err));
  READ_ONLY(neap_space_options(view, NULL, 0, &done, &err));
  READ_ONLY(neap_space_usage(view, &(neap_usage){0}, &err));
  CHECK(neap_batch_count(batch) == 0);
  neap_transaction_free(transaction);
  neap_batch_free(batch);
  neap_space_free(view);
  free_unchanged(f);
}

TEST(bad_snapshot_calls_are_refused) {
  fixture f = open_sample("db"), other = open_sample("other");
  neap_snapshot *snapshot = (neap_snapshot *)&snapshot;
  neap_space *view;
  REFUSED("db is NULL", neap_snapshot_open(NULL, &snapshot, &err));
  CHECK(!snapshot && neap_snapshot_sequence(NULL) == 0);
  REFUSED("snapshot is NULL", neap_snapshot_open(f.db, NULL, &err));
  OK(neap_snapshot_open(f.db, &snapshot, &err));
  REFUSED("snapshot is NULL", neap_snapshot_space(NULL, f.space, &view, &err));
  REFUSED("space is NULL", neap_snapshot_space(snapshot, NULL, &view, &err));
  REFUSED("view is NULL", neap_snapshot_space(snapshot, f.space, NULL, &err));
  REFUSED("another database", neap_snapshot_space(snapshot, other.space, &view, &err));
  neap_snapshot_free(snapshot);
  free_unchanged(other);
  free_unchanged(f);
}
