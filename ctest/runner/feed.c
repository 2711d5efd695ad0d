// Feeds and consumers.

#include "runner.h"

COMMAND(feed) {
  neap_feed *feed;
  neap_status status = neap_feed_open(handle(1, DB), number(2), &feed, &err);
  return keep(status, FEED, feed);
}

COMMAND(consumer) {
  neap_feed *feed;
  neap_status status = neap_consumer_open(handle(1, DB), text(2), &feed, &err);
  return keep(status, FEED, feed);
}

static neap_bytes unpack(const char **packed, size_t len) {
  *packed += len;
  return (neap_bytes){*packed - len, len};
}

static void say_entries(const neap_feed_entry *entries, size_t count, const char *packed) {
  for (const neap_feed_entry *entry = entries; entry < entries + count; entry++) {
    neap_change change = {
        .kind = entry->change.kind, .mode = entry->change.mode, .expiry = entry->change.expiry};
    change.space = unpack(&packed, entry->space_len);
    change.key = unpack(&packed, entry->change.key_len);
    change.value = unpack(&packed, entry->change.value_len);
    say_number(entry->sequence);
    say_change(change);
    say_text(entry->flags & NEAP_FEED_ENDS_COMMIT ? "end" : "more");
  }
}

COMMAND(read) {
  neap_feed_entry entries[16];
  for (size_t total = 0, count = 0, capacity = 4096; total < number(1); total += count) {
    char *packed = scratch(capacity);
    neap_status status = neap_feed_read(handle(0, FEED), number(2), packed, capacity, entries,
                                        COUNT(entries), &count, &err);
    if (status == NEAP_BUFFER_TOO_SMALL)
      capacity = entries->space_len + entries->change.key_len + entries->change.value_len;
    else if (status != NEAP_OK)
      return status;
    say_entries(entries, count, packed);
  }
  return NEAP_OK;
}

COMMAND(position) {
  say_number(neap_feed_position(handle(0, FEED)));
  return NEAP_OK;
}

COMMAND(acknowledge) {
  return neap_feed_acknowledge(handle(0, FEED), number(1), &err);
}

COMMAND(consumers) {
  SAY_POSITIONS(neap_consumer_list, handle(0, DB));
}

COMMAND(remove_consumer) {
  return neap_consumer_remove(handle(0, DB), text(1), &err);
}
