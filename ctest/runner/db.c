// Databases and their events.

#include "runner.h"

#include <pthread.h>

static const char *const LEVELS[] = {
    [NEAP_LEVEL_ERROR] = "error",
    [NEAP_LEVEL_WARN] = "warn",
    [NEAP_LEVEL_INFO] = "info",
    [NEAP_LEVEL_DEBUG] = "debug",
};

typedef struct event {
  struct event *later;
  neap_level level;
  char message[];
} event;

static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;
static event *first_event, **events_end = &first_event;

static void note_event(void *, neap_level level, const char *message) {
  size_t size = strlen(message) + 1;
  event *noted = malloc(sizeof *noted + size);
  if (!noted)
    give_up("out of memory", message);
  *noted = (event){nullptr, level};
  memcpy(noted->message, message, size);
  pthread_mutex_lock(&events_lock);
  *events_end = noted;
  events_end = &noted->later;
  pthread_mutex_unlock(&events_lock);
}

COMMAND(events) {
  pthread_mutex_lock(&events_lock);
  for (event *told; (told = first_event); free(told)) {
    say_text(LEVELS[told->level]);
    say_text(told->message);
    first_event = told->later;
  }
  events_end = &first_event;
  pthread_mutex_unlock(&events_lock);
  return NEAP_OK;
}

COMMAND(version) {
  say_text(neap_version());
  return NEAP_OK;
}

COMMAND(resources) {
  neap_resources *resources;
  neap_status status = neap_resources_new(number(1), &resources, &err);
  return keep(status, RESOURCES, resources);
}

COMMAND(open) {
  static const char SHARING[] = "resources=";
  const size_t sharing_len = strlen(SHARING);
  neap_config *config = neap_config_new();
  const char *options = nullptr;
  bool is_configured = false;
  for (size_t i = 2; i < arg_count; i++) {
    if (strcmp(text(i), "events=true") == 0) {
      neap_config_set_event_callback(config, note_event, nullptr, &err);
      is_configured = true;
    } else if (strncmp(text(i), SHARING, sharing_len) == 0) {
      neap_config_set_resources(config, handle_named(text(i) + sharing_len, RESOURCES), &err);
      is_configured = true;
    } else {
      options = with_option(options, text(i));
    }
  }
  neap_db *db;
  neap_status status = is_configured ? neap_open_with(text(1), options, config, &db, &err)
                                     : neap_open(text(1), options, &db, &err);
  neap_config_free(config);
  return keep(status, DB, db);
}

COMMAND(close) {
  return neap_close(handle(0, DB), &err);
}

COMMAND(sync) {
  return neap_sync(handle(0, DB), &err);
}

COMMAND(checkpoint) {
  return neap_checkpoint(handle(0, DB), &err);
}

COMMAND(settle) {
  return neap_settle(handle(0, DB), &err);
}

COMMAND(reclaim) {
  return neap_reclaim(handle(0, DB), &err);
}

// Makes one of the calls that copy text to a buffer, with as much room as it needs.
static neap_status fetch(neap_status (*call)(neap_db *, void *, size_t, size_t *, neap_error **),
                         char **buffer, size_t *len) {
  neap_status status = NEAP_BUFFER_TOO_SMALL;
  for (*len = 0; status == NEAP_BUFFER_TOO_SMALL;) {
    *buffer = scratch(*len);
    status = call(handle(0, DB), *buffer, *len, len, &err);
  }
  return status;
}

COMMAND(samples) {
  neap_samples *samples;
  neap_status status = neap_samples_take(handle(0, DB), &samples, &err);
  neap_sample sample;
  for (size_t i = 0; samples && neap_samples_get(samples, i, &sample, &err) == NEAP_OK; i++) {
    if (strcmp(sample.name, text(1)) != 0)
      continue;
    const char *labels = sample.labels.data;
    for (size_t at = 0; at < sample.labels.len; at += strlen(labels + at) + 1)
      say_text(labels + at);
    say_number((uint64_t)sample.value);
  }
  neap_samples_free(samples);
  return status;
}

COMMAND(metrics) {
  char *metrics;
  size_t len;
  neap_status status = fetch(neap_metrics, &metrics, &len);
  return say_if_found(status, metrics, len);
}

COMMAND(spaces) {
  char *names;
  size_t len;
  neap_status status = fetch(neap_space_list, &names, &len);
  for (const char *name = names; status == NEAP_OK && name < names + len; name += strlen(name) + 1)
    say_text(name);
  return status;
}
