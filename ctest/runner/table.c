// Tables, their rows and their expiries.

#include "runner.h"

// What the last call gave.
static neap_documents *given;

// Says and frees it.
static neap_status say_documents(neap_status status) {
  for (size_t i = 0; status == NEAP_OK && i < given->count; i++) {
    const neap_document *item = &given->items[i];
    if (item->id)
      say_number(item->id);
    say(item->json.data, item->json.len ? item->json.len : NEAP_ABSENT);
  }
  neap_documents_free(given);
  return status;
}

static neap_status say_row(neap_status status) {
  return status == NEAP_NOT_FOUND ? say_if_found(status, nullptr, 0) : say_documents(status);
}

COMMAND(table) {
  neap_table *table;
  neap_status status = neap_table_open(handle(1, DB), text(2), args[3].data, &table, &err);
  return keep(status, TABLE, table);
}

COMMAND(tables) {
  char names[4096];
  size_t len = 0;
  neap_status status = neap_table_list(handle(0, DB), names, sizeof names, &len, &err);
  for (const char *name = names; status == NEAP_OK && name < names + len; name += strlen(name) + 1)
    say_text(name);
  return status;
}

COMMAND(table_drop) {
  return neap_table_drop(handle(0, DB), text(1), &err);
}

COMMAND(table_definition) {
  char json[4096];
  size_t len = 0;
  neap_status status = neap_table_definition(handle(0, TABLE), json, sizeof json, &len, &err);
  return say_if_found(status, json, len);
}

COMMAND(table_count) {
  uint64_t count = 0;
  neap_status status = neap_table_count(handle(0, TABLE), args[1].data, &count, &err);
  say_number(count);
  return status;
}

COMMAND(table_upsert) {
  return say_documents(neap_table_upsert(handle(0, TABLE), BYTES(1), &given, &err));
}

COMMAND(table_upsert_many) {
  return say_documents(neap_table_upsert_many(handle(0, TABLE), BYTES(1), &given, &err));
}

COMMAND(table_get) {
  return say_row(neap_table_get(handle(0, TABLE), BYTES(1), BYTES(2), &given, &err));
}

COMMAND(table_delete) {
  return say_row(neap_table_delete(handle(0, TABLE), BYTES(1), BYTES(2), &given, &err));
}

COMMAND(table_scan) {
  neap_bytes start = args[3];
  for (uint32_t flags = arg_count > 5 ? NEAP_TABLE_BACKWARD : 0;; flags |= NEAP_TABLE_RESUME) {
    neap_status status = neap_table_scan(handle(0, TABLE), args[1].data, BYTES(2), start.data,
                                         start.len, number(4), flags, &given, &err);
    if (status != NEAP_OK || given->next.len == 0)
      return say_documents(status);
    start.len = given->next.len;
    start.data = memcpy(scratch(start.len), given->next.data, start.len);
    say_documents(status);
    say_text("/");
  }
}

COMMAND(table_subscribe) {
  uint64_t position = 0;
  neap_status status = neap_table_subscribe(handle(0, TABLE), text(1), &position, &err);
  say_number(position);
  return status;
}

COMMAND(table_expired) {
  return say_documents(
      neap_table_expired(handle(0, TABLE), number(1), number(2), number(3), &given, &err));
}

COMMAND(table_acknowledge) {
  return neap_table_acknowledge(handle(0, TABLE), text(1), number(2), &err);
}

COMMAND(table_unsubscribe) {
  return neap_table_unsubscribe(handle(0, TABLE), text(1), &err);
}

COMMAND(table_subscribers) {
  SAY_POSITIONS(neap_table_subscribers, handle(0, TABLE));
}

COMMAND(table_expire) {
  return neap_table_expire(handle(0, TABLE), &err);
}
