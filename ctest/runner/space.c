// Spaces, their usage, and snapshots' views of them.

#include "runner.h"

COMMAND(space) {
  const char *options = nullptr;
  for (size_t i = 3; i < arg_count; i++)
    options = with_option(options, text(i));
  neap_space *space;
  neap_status status = neap_space_open(handle(1, DB), text(2), options, &space, &err);
  return keep(status, SPACE, space);
}

COMMAND(name) {
  say_text(neap_space_name(handle(0, SPACE)));
  return NEAP_OK;
}

COMMAND(options) {
  char options[256];
  size_t len = 0;
  neap_status status = neap_space_options(handle(0, SPACE), options, sizeof options, &len, &err);
  return say_if_found(status, options, len);
}

COMMAND(clear) {
  return neap_space_clear(handle(0, SPACE), &err);
}

COMMAND(drop) {
  return neap_space_drop(handle(0, DB), text(1), &err);
}

static neap_status say_usage(neap_status status, const neap_usage *usage) {
  say_number(usage->live_bytes);
  say_number(usage->dead_bytes);
  say_number(usage->held_bytes);
  say_number(usage->reserved_bytes);
  return status;
}

COMMAND(db_usage) {
  neap_usage usage = {};
  return say_usage(neap_db_usage(handle(0, DB), &usage, sizeof usage, &err), &usage);
}

COMMAND(space_usage) {
  neap_usage usage = {};
  return say_usage(neap_space_usage(handle(0, SPACE), &usage, sizeof usage, &err), &usage);
}

COMMAND(snapshot) {
  neap_snapshot *snapshot;
  neap_status status = neap_snapshot_open(handle(1, DB), &snapshot, &err);
  return keep(status, SNAPSHOT, snapshot);
}

COMMAND(sequence) {
  say_number(neap_snapshot_sequence(handle(0, SNAPSHOT)));
  return NEAP_OK;
}

COMMAND(view) {
  neap_space *view;
  neap_status status = neap_snapshot_space(handle(1, SNAPSHOT), handle(2, SPACE), &view, &err);
  return keep(status, SPACE, view);
}
