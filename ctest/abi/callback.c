// Merge operators and filters, and the lives of their contexts.

#include "harness.h"

#include <stdatomic.h>

typedef struct {
  atomic_int calls, releases;
  // If set, the callbacks try what they must not.
  const fixture *f;
  neap_feed *feed;
  char position[1024];
  size_t position_len;
} witness;

static void misbehave(const witness *self) {
  const fixture *f = self->f;
  size_t count;
  REFUSED("callback", neap_put(f->space, S("a"), S("x"), &err));
  REFUSED("callback", neap_merge(f->space, S("a"), NEAP_MERGE_APPEND, S("x"), &err));
  REFUSED("callback", neap_compare_and_swap(f->space, S("a"), S("1"), S("x"), &err));
  REFUSED("callback", neap_sync(f->db, &err));
  REFUSED("callback", neap_close(f->db, &err));
  REFUSED("callback", neap_reclaim(f->db, &err));
  REFUSED("callback", neap_db_usage(f->db, &(neap_usage){}, sizeof(neap_usage), &err));
  REFUSED("callback", neap_space_remove_filter(f->space, &err));
  REFUSED("callback", neap_space_drop(f->db, "s", &err));
  REFUSED("callback",
          neap_feed_read(self->feed, 0, nullptr, 0, &(neap_feed_entry){}, 1, &count, &err));
  REFUSED("callback", neap_replica_state(f->db, &(neap_replica){}, sizeof(neap_replica), &err));
  REFUSED("callback", neap_replica_position(f->db, nullptr, 0, &count, &err));
  REFUSED("callback",
          neap_shipper_open(f->db, self->position, self->position_len, &(neap_shipper *){}, &err));
  CHECK(holds(f->space, SAMPLE));
}

static void note_call(witness *self) {
  CHECK(self->releases == 0);
  if (self->f)
    misbehave(self);
  self->calls++;
}

static void release(void *context) {
  witness *self = context;
  if (self->f)
    misbehave(self);
  self->releases++;
}

// Refuses every merge.
static int32_t refuse(void *context, const void *, size_t, const void *, size_t,
                      const void *operand, size_t operand_len, neap_merge_result *result) {
  note_call(context);
  OK(neap_merge_result_append(result, operand, operand_len, &err));
  REFUSED("bytes is NULL", neap_merge_result_append(result, nullptr, 1, &err));
  REFUSED("limit", neap_merge_result_append(result, "x", SIZE_MAX, &err));
  return -1;
}

// Gives an answer that has no name.
static uint32_t shrug(void *context, const void *, size_t, neap_candidate *candidate) {
  note_call(context);
  const void *value;
  REFUSED("value_len is NULL", neap_candidate_value(candidate, &value, nullptr, &err));
  return UINT32_MAX;
}

static void set_both(neap_space *space, witness *merging, witness *filtering) {
  OK(neap_space_set_merge_operator(space, refuse, merging, release, &err));
  OK(neap_space_set_filter(space, shrug, filtering, release, &err));
}

TEST(a_filter_keeps_for_any_other_answer_and_is_released_when_removed) {
  fixture f = open_sample("db");
  witness seen = {};
  OK(neap_space_set_filter(f.space, shrug, &seen, release, &err));
  OK(neap_reclaim(f.db, &err));
  CHECK(holds(f.space, SAMPLE) && seen.calls >= 3 && seen.releases == 0);
  OK(neap_space_remove_filter(f.space, &err));
  CHECK(seen.releases == 1);
  OK(neap_space_remove_filter(f.space, &err));
  free_fixture(f);
  CHECK(seen.releases == 1);
}

TEST(a_context_is_released_once_however_its_callback_ends) {
  fixture f = open_sample("db");
  witness replaced[2] = {}, dropped[2] = {}, closed[2] = {};
  neap_space *other;
  OK(neap_space_open(f.db, "other", nullptr, &other, &err));
  set_both(other, &replaced[0], &replaced[1]);
  set_both(other, &dropped[0], &dropped[1]);
  set_both(f.space, &closed[0], &closed[1]);
  for (int i = 0; i < 2; i++)
    CHECK(replaced[i].releases == 1 && dropped[i].releases == 0);
  OK(neap_space_drop(f.db, "other", &err));
  // A pass of the filter may have been running, and this waits for it.
  OK(neap_reclaim(f.db, &err));
  for (int i = 0; i < 2; i++)
    CHECK(dropped[i].releases == 1 && closed[i].releases == 0);
  OK(neap_close(f.db, &err));
  CHECK(closed[0].releases == 1 && closed[1].releases == 1);
  neap_space_free(other);
  free_fixture(f);
  for (int i = 0; i < 2; i++)
    CHECK(replaced[i].releases == 1 && dropped[i].releases == 1 && closed[i].releases == 1);
}

static void check_released_on(neap_status status, const char *words, neap_space *space) {
  witness seen = {};
  FAILS(status, words, neap_space_set_merge_operator(space, refuse, &seen, release, &err));
  FAILS(status, words, neap_space_set_filter(space, shrug, &seen, release, &err));
  CHECK(seen.releases == 2);
}

TEST(a_context_is_released_when_its_callback_is_refused) {
  fixture f = open_sample("db");
  witness seen = {};
  neap_space *view = open_view(f);
  neap_bytes value;
  REFUSED("callback is NULL",
          neap_space_set_merge_operator(f.space, nullptr, &seen, release, &err));
  REFUSED("callback is NULL", neap_space_set_filter(f.space, nullptr, &seen, release, &err));
  CHECK(seen.releases == 2);
  REFUSED("space is NULL", neap_space_remove_filter(nullptr, &err));
  REFUSED("result is NULL", neap_merge_result_append(nullptr, S("x"), &err));
  REFUSED("candidate is NULL", neap_candidate_value(nullptr, &value.data, &value.len, &err));
  check_released_on(NEAP_INVALID_ARGUMENT, "space is NULL", nullptr);
  check_released_on(NEAP_READ_ONLY, "snapshot", view);
  OK(neap_space_drop(f.db, "s", &err));
  check_released_on(NEAP_SPACE_DROPPED, "dropped", f.space);
  OK(neap_close(f.db, &err));
  check_released_on(NEAP_CLOSED, "closed", f.space);
  neap_space_free(view);
  free_fixture(f);
}

TEST(no_callback_of_a_space_may_write_or_close) {
  fixture f = open_sample("db");
  witness merging = {.f = &f}, filtering = {.f = &f}, harmless[2] = {};
  OK(neap_replica_position(f.db, merging.position, sizeof merging.position, &merging.position_len,
                           &err));
  filtering = merging;
  OK(neap_feed_open(f.db, 0, &merging.feed, &err));
  OK(neap_feed_open(f.db, 0, &filtering.feed, &err));
  set_both(f.space, &merging, &filtering);
  REFUSED("refused the merge", neap_merge(f.space, S("a"), NEAP_MERGE_CUSTOM, S(""), &err));
  OK(neap_reclaim(f.db, &err));
  set_both(f.space, &harmless[0], &harmless[1]);
  CHECK(merging.calls > 0 && filtering.calls > 0);
  CHECK(merging.releases == 1 && filtering.releases == 1 && holds(f.space, SAMPLE));
  neap_feed_free(merging.feed);
  neap_feed_free(filtering.feed);
  free_fixture(f);
}

typedef struct {
  witness seen;
  neap_space *space;
} owner;

static void free_owner(void *context) {
  neap_space_free(((owner *)context)->space);
  free(context);
}

TEST(a_context_may_own_a_handle_on_its_database) {
  fixture f = open_sample("db");
  owner *context = calloc(1, sizeof *context);
  CHECK(context);
  context->space = f.space;
  OK(neap_space_set_filter(f.space, shrug, context, free_owner, &err));
  neap_db_free(f.db);
  free_unchanged(reopen("db", nullptr));
}
