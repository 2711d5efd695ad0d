// The handles that cases have named.

#include "runner.h"

typedef struct named {
  struct named *earlier;
  handle_kind kind;
  void *pointer;
  char name[];
} named;

static named *latest;

neap_status keep(neap_status status, handle_kind kind, void *pointer) {
  if (status != NEAP_OK)
    return status;
  named *made = malloc(sizeof *made + args[0].len + 1);
  if (!made)
    give_up("out of memory", text(0));
  *made = (named){latest, kind, pointer};
  memcpy(made->name, text(0), args[0].len + 1);
  latest = made;
  return NEAP_OK;
}

static named **find(const char *name) {
  for (named **link = &latest; *link; link = &(*link)->earlier)
    if (strcmp((*link)->name, name) == 0)
      return link;
  give_up("unknown handle", name);
}

void *handle_named(const char *name, handle_kind kind) {
  named *found = *find(name);
  if (found->kind != kind)
    give_up("a handle of another kind", name);
  return found->pointer;
}

void *handle(size_t index, handle_kind kind) {
  return handle_named(text(index), kind);
}

COMMAND(free) {
  named **link = find(text(0)), *gone = *link;
  switch (gone->kind) {
  case RESOURCES:
    neap_resources_free(gone->pointer);
    break;
  case DB:
    neap_db_free(gone->pointer);
    break;
  case SPACE:
    neap_space_free(gone->pointer);
    break;
  case ITER:
    neap_iter_free(gone->pointer);
    break;
  case SNAPSHOT:
    neap_snapshot_free(gone->pointer);
    break;
  case BATCH:
    neap_batch_free(gone->pointer);
    break;
  case TRANSACTION:
    neap_transaction_free(gone->pointer);
    break;
  case FEED:
    neap_feed_free(gone->pointer);
    break;
  case SHIPPER:
    neap_shipper_free(gone->pointer);
    break;
  case TABLE:
    neap_table_free(gone->pointer);
    break;
  }
  *link = gone->earlier;
  free(gone);
  return NEAP_OK;
}
