// How changes and their parts are spelled.

#include "runner.h"

#include <inttypes.h>

static const char *const EXPIRIES[] = {
    [NEAP_EXPIRY_UNSET] = "unset",
    [NEAP_EXPIRY_NEVER] = "never",
    [NEAP_EXPIRY_AFTER] = "after",
    [NEAP_EXPIRY_AT] = "at",
};

static const char *const OPS[] = {
    [NEAP_MERGE_ADD] = "add",
    [NEAP_MERGE_MAX] = "max",
    [NEAP_MERGE_APPEND] = "append",
    [NEAP_MERGE_CUSTOM] = "custom",
};

static const char *const DURABILITIES[] = {
    [NEAP_COMMIT_SYNCED] = "synced",
    [NEAP_COMMIT_BUFFERED] = "buffered",
};

static const char *const KINDS[] = {
    [NEAP_CHANGE_PUT] = "put",
    [NEAP_CHANGE_DELETE] = "delete",
    [NEAP_CHANGE_DELETE_RANGE] = "delete-range",
    [NEAP_CHANGE_MERGE] = "merge",
    [NEAP_CHANGE_EXPIRED] = "expired",
    [NEAP_CHANGE_SPACE_DEFINED] = "space-defined",
    [NEAP_CHANGE_SPACE_DROPPED] = "space-dropped",
};

neap_expiry expiry_arg(size_t index) {
  if (index >= arg_count)
    return (neap_expiry){NEAP_EXPIRY_UNSET, 0};
  char *ms = memcpy(scratch(args[index].len + 1), text(index), args[index].len);
  const char *kind = strsep(&ms, ":");
  return (neap_expiry){choose(kind, EXPIRIES, COUNT(EXPIRIES)), ms ? strtoull(ms, nullptr, 10) : 0};
}

uint32_t op_arg(size_t index) {
  return choose(text(index), OPS, COUNT(OPS));
}

uint32_t durability_arg(size_t index) {
  return index < arg_count ? choose(text(index), DURABILITIES, COUNT(DURABILITIES)) : 0;
}

const char *expiry_text(neap_expiry expiry) {
  enum { ROOM = 32 };
  if (expiry.kind < NEAP_EXPIRY_AFTER && expiry.ms == 0)
    return EXPIRIES[expiry.kind];
  char *spelled = scratch(ROOM);
  snprintf(spelled, ROOM, "%s:%" PRIu64, EXPIRIES[expiry.kind], expiry.ms);
  return spelled;
}

void say_change(neap_change change) {
  bool is_to_end = change.kind == NEAP_CHANGE_DELETE_RANGE && change.mode == NEAP_DELETE_TO_END;
  say_text(KINDS[change.kind]);
  say(change.space.data, change.space.len);
  say(change.key.data, change.key.len);
  say(change.value.data, is_to_end && change.value.len == 0 ? NEAP_ABSENT : change.value.len);
  if (change.kind == NEAP_CHANGE_PUT || change.kind == NEAP_CHANGE_EXPIRED)
    say_text(expiry_text(change.expiry));
  else
    say_text(change.kind == NEAP_CHANGE_MERGE ? OPS[change.mode] : nullptr);
}

neap_bytes pack(neap_packed_change *change, size_t value_index) {
  neap_bytes key = args[2], value = value_index ? args[value_index] : (neap_bytes){};
  change->key_len = key.len;
  change->value_len = value.len;
  if (!value.data)
    return key;
  char *packed = scratch(key.len + value.len);
  memcpy(mempcpy(packed, key.data, key.len), value.data, value.len);
  return (neap_bytes){packed, key.len + value.len};
}
