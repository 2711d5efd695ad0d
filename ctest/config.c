// Events, shared resources and metrics.

#include "harness.h"

#include <stdatomic.h>

typedef struct {
  atomic_int opened, checkpointed, closed;
  // Set once the callback may use it.
  fixture *_Atomic f;
  atomic_int refusals;
} listener;

static void listen(void *context, neap_level level, const char *message) {
  listener *heard = context;
  heard->opened += level == NEAP_LEVEL_INFO && strstr(message, "opened");
  heard->checkpointed += level == NEAP_LEVEL_DEBUG && strstr(message, "checkpointed");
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

// The value of the first metric whose line starts with `name`.
static double metric(neap_db *db, const char *name) {
  static char text[1 << 17];
  size_t len;
  OK(neap_metrics(db, text, sizeof text - 1, &len, &err));
  text[len] = 0;
  for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
    if (strncmp(line, name, strlen(name)) == 0)
      return strtod(strrchr(line, ' '), NULL);
  fail(__FILE__, __LINE__, name);
}

TEST(the_callback_hears_from_opening_to_closing) {
  listener heard = {0};
  fixture f = open_calling(listen, &heard);
  CHECK(heard.opened == 1);
  OK(neap_checkpoint(f.db, &err));
  CHECK(heard.checkpointed > 0 && heard.closed == 0);
  free_unchanged(f);
  CHECK(heard.closed == 1);
  free_unchanged(open_calling(NULL, NULL));
}

TEST(a_callback_may_read_but_not_write_or_close) {
  listener heard = {0};
  fixture f = open_calling(listen, &heard);
  heard.f = &f;
  OK(neap_put(f.space, S("a"), S("1"), &err));
  OK(neap_checkpoint(f.db, &err));
  heard.f = NULL;
  CHECK(heard.refusals > 0 && last_sequence(f.db) == f.sequence + 1);
  free_fixture(f);
}

static void free_database(void *context, neap_level level, const char *message) {
  (void)level, (void)message;
  neap_db_free(atomic_exchange((neap_db * _Atomic *)context, NULL));
}

TEST(a_database_freed_in_a_callback_closes_with_its_last_handle) {
  fixture f = open_sample("victim");
  neap_db *_Atomic victim = f.db;
  free_fixture(open_calling(free_database, (void *)&victim));
  CHECK(!victim && holds(f.space, SAMPLE));
  neap_space_free(f.space);
  free_unchanged(open_sample("victim"));
}

TEST(databases_share_resources) {
  enum { BUDGET = 24 << 20 };
  neap_resources *resources;
  neap_config *config = neap_config_new();
  neap_db *db;
  OK(neap_resources_new(BUDGET, &resources, &err));
  OK(neap_config_set_resources(config, resources, &err));
  neap_resources_free(resources);
  REFUSED("shared resources", neap_open_with("db", "memory_budget=8MiB", config, &db, &err));
  fixture one = open_sample_with("one", config), two = open_sample_with("two", config);
  neap_config_free(config);
  CHECK(metric(one.db, "neap_memory_budget_bytes") == BUDGET);
  CHECK(metric(two.db, "neap_memory_budget_bytes") == BUDGET);
  free_unchanged(one);
  OK(neap_settle(two.db, &err));
  free_unchanged(two);
}

TEST(metrics_count_calls_and_say_what_room_they_need) {
  fixture f = open_sample("db");
  size_t len = 0;
  CHECK(metric(f.db, "neap_calls_total{call=\"put\"") == 3);
  GIVES(NEAP_BUFFER_TOO_SMALL, neap_metrics(f.db, NULL, 0, &len, &err));
  CHECK(len > 0);
  REFUSED("db is NULL", neap_metrics(NULL, NULL, 0, &len, &err));
  REFUSED("buffer is NULL", neap_metrics(f.db, NULL, 1, &len, &err));
  REFUSED("len is NULL", neap_metrics(f.db, NULL, 0, NULL, &err));
  free_unchanged(f);
}

TEST(bad_configurations_are_refused) {
  neap_config *config = neap_config_new();
  neap_resources *resources = (neap_resources *)&resources;
  REFUSED("1048576", neap_resources_new(NEAP_MIN_MEMORY_BUDGET_BYTES - 1, &resources, &err));
  CHECK(!resources);
  REFUSED("resources is NULL", neap_resources_new(NEAP_MIN_MEMORY_BUDGET_BYTES, NULL, &err));
  OK(neap_resources_new(NEAP_MIN_MEMORY_BUDGET_BYTES, &resources, &err));
  REFUSED("config is NULL", neap_config_set_resources(NULL, resources, &err));
  REFUSED("resources is NULL", neap_config_set_resources(config, NULL, &err));
  REFUSED("config is NULL", neap_config_set_event_callback(NULL, listen, NULL, &err));
  neap_resources_free(resources);
  neap_config_free(config);
}
