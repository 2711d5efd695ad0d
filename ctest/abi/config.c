// Events, shared resources and metrics.

#include "harness.h"

#include <stdatomic.h>

typedef struct {
  atomic_int closed;
  // Set once the callback may use it.
  fixture *_Atomic f;
  atomic_int refusals;
} listener;

static void listen(void *context, neap_level level, const char *message) {
  listener *heard = context;
  heard->closed += level == NEAP_LEVEL_INFO && strstr(message, "closed");
  fixture *f = heard->f;
  if (f) {
    REFUSED("callback", neap_close(f->db, &err));
    REFUSED("callback", neap_sync(f->db, &err));
    REFUSED("callback", neap_put(f->space, S("a"), S("x"), &err));
    CHECK(holds(f->space, SAMPLE));
    heard->refusals++;
  }
}

static fixture open_calling(neap_event_callback callback, void *context) {
  neap_config *config = neap_config_new();
  OK(neap_config_set_event_callback(config, callback, context, &err));
  fixture f = open_sample_with("db", config);
  neap_config_free(config);
  return f;
}

TEST(freeing_is_heard_as_closing_and_a_null_callback_hears_nothing) {
  listener heard = {};
  fixture f = open_calling(listen, &heard);
  CHECK(heard.closed == 0);
  free_unchanged(f);
  CHECK(heard.closed == 1);
  free_unchanged(open_calling(nullptr, nullptr));
}

TEST(a_callback_may_read_but_not_write_or_close) {
  listener heard = {};
  fixture f = open_calling(listen, &heard);
  heard.f = &f;
  OK(neap_put(f.space, S("a"), S("1"), &err));
  OK(neap_checkpoint(f.db, &err));
  heard.f = nullptr;
  CHECK(heard.refusals > 0 && last_sequence(f.db) == f.sequence + 1);
  free_fixture(f);
}

static void free_database(void *context, neap_level, const char *) {
  neap_db_free(atomic_exchange((neap_db * _Atomic *)context, nullptr));
}

TEST(a_database_freed_in_a_callback_closes_with_its_last_handle) {
  fixture f = open_sample("victim");
  neap_db *_Atomic victim = f.db;
  free_fixture(open_calling(free_database, (void *)&victim));
  CHECK(!victim && holds(f.space, SAMPLE));
  neap_space_free(f.space);
  free_unchanged(open_sample("victim"));
}

TEST(a_configuration_keeps_its_resources) {
  neap_resources *resources;
  neap_config *config = neap_config_new();
  OK(neap_resources_new(24 << 20, &resources, &err));
  OK(neap_config_set_resources(config, resources, &err));
  neap_resources_free(resources);
  fixture f = open_sample_with("db", config);
  neap_config_free(config);
  OK(neap_settle(f.db, &err));
  free_unchanged(f);
}

TEST(metrics_say_what_room_they_need) {
  fixture f = open_sample("db");
  size_t len = 0;
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_metrics(f.db, nullptr, 0, &len, &err));
  CHECK(len > 0);
  REFUSED("db is NULL", neap_metrics(nullptr, nullptr, 0, &len, &err));
  REFUSED("buffer is NULL", neap_metrics(f.db, nullptr, 1, &len, &err));
  REFUSED("len is NULL", neap_metrics(f.db, nullptr, 0, nullptr, &err));
  free_unchanged(f);
}

TEST(bad_configurations_are_refused) {
  neap_config *config = neap_config_new();
  neap_resources *resources = (neap_resources *)&resources;
  REFUSED("1048576", neap_resources_new(NEAP_MIN_MEMORY_BUDGET_BYTES - 1, &resources, &err));
  CHECK(!resources);
  REFUSED("resources is NULL", neap_resources_new(NEAP_MIN_MEMORY_BUDGET_BYTES, nullptr, &err));
  OK(neap_resources_new(NEAP_MIN_MEMORY_BUDGET_BYTES, &resources, &err));
  REFUSED("config is NULL", neap_config_set_resources(nullptr, resources, &err));
  REFUSED("resources is NULL", neap_config_set_resources(config, nullptr, &err));
  REFUSED("config is NULL", neap_config_set_event_callback(nullptr, listen, nullptr, &err));
  neap_resources_free(resources);
  neap_config_free(config);
}
