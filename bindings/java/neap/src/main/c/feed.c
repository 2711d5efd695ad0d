// Feeds and consumers.

#include "glue.h"

METHOD(jlong, feedOpen, jlong db, jlong sequence) {
  neap_feed *feed;
  CALL(neap_feed_open, at(db), (uint64_t)sequence, &feed);
  return address_of(feed);
}

METHOD(jlong, consumerOpen, jlong db, jlong name) {
  neap_feed *feed;
  CALL(neap_consumer_open, at(db), at(name), &feed);
  return address_of(feed);
}

METHOD(jint, feedRead, jlong feed, jlong timeout_ms, jlong buffer, jint buffer_len, jlong entries,
       jint entries_count) {
  size_t count = 0;
  neap_status status =
      CALL(neap_feed_read, at(feed), (uint64_t)timeout_ms, BYTES(buffer), ARRAY(entries), &count);
  return count_or_too_large(status, count);
}

METHOD(jlong, feedPosition, jlong feed) {
  return (jlong)neap_feed_position(at(feed));
}

METHOD(jboolean, feedAcknowledge, jlong feed, jlong sequence) {
  return CALL(neap_feed_acknowledge, at(feed), (uint64_t)sequence) == NEAP_OK;
}

METHOD(void, feedFree, jlong feed) {
  neap_feed_free(at(feed));
}

METHOD(jint, consumerList, jlong db, jlong buffer, jint buffer_len, jlong positions) {
  size_t len = 0, count;
  CALL(neap_consumer_list, at(db), BYTES(buffer), &len, at(positions), NEAP_MAX_CONSUMERS, &count);
  return (jint)len;
}

METHOD(jboolean, consumerRemove, jlong db, jlong name) {
  return CALL(neap_consumer_remove, at(db), at(name)) == NEAP_OK;
}
