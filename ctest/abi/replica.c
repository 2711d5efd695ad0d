// Primaries, backups and shippers.

#include "harness.h"

#include <pthread.h>

// The primary of epoch 1, and a shipper from it to an empty backup.
typedef struct {
  neap_db *primary, *backup;
  neap_shipper *shipper;
} pair;

static pair open_pair(const char *options) {
  pair p;
  char position[1024];
  size_t len;
  OK(neap_open("primary", options, &p.primary, &err));
  OK(neap_open("backup", options, &p.backup, &err));
  OK(neap_replica_promote(p.primary, 0, nullptr, &err));
  OK(neap_replica_position(p.backup, position, sizeof position, &len, &err));
  OK(neap_shipper_open(p.primary, position, len, &p.shipper, &err));
  return p;
}

static void free_pair(pair p) {
  neap_db_free(p.primary);
  neap_shipper_free(p.shipper);
  neap_db_free(p.backup);
}

static neap_bytes next_shipment(pair p) {
  neap_bytes shipment;
  OK(neap_shipper_read(p.shipper, 0, &shipment.data, &shipment.len, &err));
  return shipment;
}

static neap_replica state_of(neap_db *db) {
  neap_replica replica;
  OK(neap_replica_state(db, &replica, sizeof replica, &err));
  return replica;
}

static void *carry_until_closed(void *context) {
  const pair *p = context;
  neap_status status;
  do {
    neap_bytes shipment;
    uint64_t sequence;
    status = neap_shipper_read(p->shipper, NEAP_FOREVER, &shipment.data, &shipment.len, &err);
    if (status == NEAP_OK) {
      OK(neap_replica_apply(p->backup, shipment.data, shipment.len, &sequence, &err));
      status = neap_replica_confirm(p->primary, 1, sequence, &err);
    }
  } while (status == NEAP_OK);
  FAILS(NEAP_CLOSED, "closed", status);
  return nullptr;
}

TEST(a_write_waits_for_the_transport_and_a_close_ends_that) {
  pair p = open_pair("replication=sync,confirm_timeout=none");
  pthread_t thread;
  neap_space *space;
  CHECK(pthread_create(&thread, nullptr, carry_until_closed, &p) == 0);
  OK(neap_space_open(p.primary, "s", nullptr, &space, &err));
  for (uint64_t sequence = 2; sequence < 20; sequence++) {
    OK(neap_put(space, S("k"), U64(sequence), &err));
    CHECK(state_of(p.backup).sequence == sequence);
  }
  OK(neap_close(p.primary, &err));
  CHECK(pthread_join(thread, nullptr) == 0);
  neap_space_free(space);
  free_pair(p);
}

TEST(a_shipper_reuses_its_memory_which_outlives_the_database) {
  pair p = open_pair("replication=async");
  neap_space *space;
  unsigned char *value = pattern(100000);
  OK(neap_space_open(p.primary, "s", nullptr, &space, &err));
  OK(neap_put(space, S("k"), value, 100000, &err));
  neap_bytes first = next_shipment(p);
  OK(neap_replica_apply(p.backup, first.data, first.len, nullptr, &err));
  OK(neap_put(space, S("k"), S("v"), &err));
  neap_bytes second = next_shipment(p);
  CHECK(second.data == first.data);
  neap_space_free(space);
  neap_db_free(p.primary);
  p.primary = nullptr;
  OK(neap_replica_apply(p.backup, second.data, second.len, nullptr, &err));
  CHECK(state_of(p.backup).sequence == 3);
  free(value);
  free_pair(p);
}

TEST(a_position_says_what_room_it_needs) {
  pair p = open_pair("replication=async");
  char position[1024];
  size_t len = 0;
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_replica_position(p.backup, nullptr, 0, &len, &err));
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_replica_position(p.backup, position, len - 1, &len, &err));
  OK(neap_replica_position(p.backup, position, len, &len, &err));
  free_pair(p);
}

TEST(a_replica_from_a_later_header_has_its_new_fields_zeroed) {
  pair p = open_pair("replication=async");
  struct {
    neap_replica known;
    uint64_t newer, beyond;
  } later = {.newer = 7, .beyond = 7};
  OK(neap_replica_state(p.primary, &later.known, sizeof later - sizeof later.beyond, &err));
  CHECK(later.known.epoch == 1 && later.newer == 0 && later.beyond == 7);
  REFUSED("size is 47", neap_replica_state(p.primary, &later.known, 47, &err));
  free_pair(p);
}

typedef struct {
  pair p;
  int releases;
} witness;

static uint32_t keep_all(void *, const void *, size_t, neap_candidate *) {
  return NEAP_FILTER_KEEP;
}

static void misbehave(void *context) {
  witness *self = context;
  neap_db *backup = self->p.backup;
  neap_bytes shipment;
  REFUSED("callback", neap_replica_promote(backup, 0, nullptr, &err));
  REFUSED("callback", neap_replica_demote(backup, &err));
  REFUSED("callback", neap_replica_apply(backup, nullptr, 0, nullptr, &err));
  REFUSED("callback", neap_replica_confirm(self->p.primary, 1, 0, &err));
  REFUSED("callback", neap_shipper_read(self->p.shipper, 0, &shipment.data, &shipment.len, &err));
  self->releases++;
}

TEST(applying_the_drop_of_a_space_releases_its_filter) {
  witness seen = {.p = open_pair("replication=async")};
  neap_space *original, *copy;
  OK(neap_space_open(seen.p.primary, "s", nullptr, &original, &err));
  neap_bytes shipment = next_shipment(seen.p);
  OK(neap_replica_apply(seen.p.backup, shipment.data, shipment.len, nullptr, &err));
  OK(neap_space_open(seen.p.backup, "s", nullptr, &copy, &err));
  OK(neap_space_set_filter(copy, keep_all, &seen, misbehave, &err));
  OK(neap_space_drop(seen.p.primary, "s", &err));
  shipment = next_shipment(seen.p);
  CHECK(seen.releases == 0);
  OK(neap_replica_apply(seen.p.backup, shipment.data, shipment.len, nullptr, &err));
  CHECK(seen.releases == 1);
  neap_space_free(original);
  neap_space_free(copy);
  free_pair(seen.p);
}

TEST(bad_replication_calls_change_nothing) {
  pair p = open_pair("replication=async");
  neap_shipper *shipper = p.shipper;
  neap_replica replica;
  const void *data;
  size_t len;
  REFUSED("db is NULL", neap_replica_state(nullptr, &replica, sizeof replica, &err));
  REFUSED("replica is NULL", neap_replica_state(p.primary, nullptr, sizeof replica, &err));
  REFUSED("db is NULL", neap_replica_promote(nullptr, 0, nullptr, &err));
  REFUSED("at most", neap_replica_promote(p.backup, NEAP_MAX_EPOCH + 1, nullptr, &err));
  REFUSED("db is NULL", neap_replica_demote(nullptr, &err));
  REFUSED("db is NULL", neap_replica_position(nullptr, nullptr, 0, &len, &err));
  REFUSED("buffer is NULL", neap_replica_position(p.backup, nullptr, 1, &len, &err));
  REFUSED("len is NULL", neap_replica_position(p.backup, nullptr, 0, nullptr, &err));
  REFUSED("db is NULL", neap_replica_apply(nullptr, nullptr, 0, nullptr, &err));
  REFUSED("shipments is NULL", neap_replica_apply(p.backup, nullptr, 1, nullptr, &err));
  REFUSED("limit", neap_replica_apply(p.backup, "x", SIZE_MAX, nullptr, &err));
  REFUSED("db is NULL", neap_replica_confirm(nullptr, 1, 0, &err));

  REFUSED("db is NULL", neap_shipper_open(nullptr, nullptr, 0, &shipper, &err));
  CHECK(!shipper && neap_shipper_position(nullptr) == 0);
  REFUSED("position is NULL", neap_shipper_open(p.primary, nullptr, 1, &shipper, &err));
  REFUSED("shipper is NULL", neap_shipper_open(p.primary, nullptr, 0, nullptr, &err));
  REFUSED("shipper is NULL", neap_shipper_read(nullptr, 0, &data, &len, &err));
  REFUSED("is NULL", neap_shipper_read(p.shipper, 0, nullptr, &len, &err));
  REFUSED("shipment_len is NULL", neap_shipper_read(p.shipper, 0, &data, nullptr, &err));
  neap_shipper_free(nullptr);
  CHECK(next_shipment(p).len > 0 && state_of(p.backup).role == NEAP_ROLE_BACKUP);
  free_pair(p);
}
