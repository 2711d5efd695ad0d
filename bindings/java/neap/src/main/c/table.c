// Tables, their rows and their expiries.

#include "glue.h"

// Frees an answer, and returns it as one array: its own structure, its items, their bytes and its
// cursor. Returns NULL if there is none.
static jbyteArray pack(JNIEnv *env, neap_documents *answer) {
  if (!answer)
    return nullptr;
  const neap_bytes parts[] = {{answer, sizeof *answer},
                              {answer->items, answer->count * sizeof *answer->items},
                              answer->joined,
                              answer->next};
  size_t len = parts[0].len + parts[1].len + parts[2].len + parts[3].len;
  jbyteArray array = (*env)->NewByteArray(env, (jsize)len);
  for (size_t i = 0, at = 0; array && i < sizeof parts / sizeof *parts; at += parts[i++].len)
    if (parts[i].len > 0)
      (*env)->SetByteArrayRegion(env, array, (jsize)at, (jsize)parts[i].len, parts[i].data);
  neap_documents_free(answer);
  return array;
}

// Returns what a call gives, packed.
#define RETURN_PACKED(...)                                                                         \
  neap_documents *answer;                                                                          \
  CALL(__VA_ARGS__, &answer);                                                                      \
  return pack(env, answer)

METHOD(jlong, tableOpen, jlong db, jlong name, jlong definition) {
  neap_table *table;
  CALL(neap_table_open, at(db), at(name), at(definition), &table);
  return address_of(table);
}

METHOD(jint, tableDefinition, jlong table, jlong buffer, jint buffer_len) {
  size_t len = 0;
  CALL(neap_table_definition, at(table), BYTES(buffer), &len);
  return (jint)len;
}

METHOD(jlong, tableCount, jlong table, jlong index) {
  uint64_t count = 0;
  CALL(neap_table_count, at(table), at(index), &count);
  return (jlong)count;
}

METHOD(jint, tableList, jlong db, jlong buffer, jint buffer_len) {
  size_t len = 0;
  CALL(neap_table_list, at(db), BYTES(buffer), &len);
  return (jint)len;
}

METHOD(jboolean, tableDrop, jlong db, jlong name) {
  return CALL(neap_table_drop, at(db), at(name)) == NEAP_OK;
}

METHOD(void, tableFree, jlong table) {
  neap_table_free(at(table));
}

METHOD(jbyteArray, tableUpsert, jlong table, jboolean many, jlong json, jint json_len) {
  RETURN_PACKED((many ? neap_table_upsert_many : neap_table_upsert), at(table), BYTES(json));
}

METHOD(jbyteArray, tableRow, jlong table, jboolean deletes, jlong hash, jint hash_len, jlong sort,
       jint sort_len) {
  RETURN_PACKED((deletes ? neap_table_delete : neap_table_get), at(table), BYTES(hash),
                BYTES(sort));
}

METHOD(jbyteArray, tableScan, jlong table, jlong index, jlong hash, jint hash_len, jlong start,
       jint start_len, jint limit, jint flags) {
  RETURN_PACKED(neap_table_scan, at(table), at(index), BYTES(hash), BYTES(start), (size_t)limit,
                (uint32_t)flags);
}

METHOD(jlong, tableSubscribe, jlong table, jlong name) {
  uint64_t position = 0;
  CALL(neap_table_subscribe, at(table), at(name), &position);
  return (jlong)position;
}

METHOD(jbyteArray, tableExpired, jlong table, jlong after, jint limit, jlong timeout_ms) {
  RETURN_PACKED(neap_table_expired, at(table), (uint64_t)after, (size_t)limit,
                (uint64_t)timeout_ms);
}

METHOD(jboolean, tableAcknowledge, jlong table, jlong name, jlong id) {
  return CALL(neap_table_acknowledge, at(table), at(name), (uint64_t)id) == NEAP_OK;
}

METHOD(jboolean, tableUnsubscribe, jlong table, jlong name) {
  return CALL(neap_table_unsubscribe, at(table), at(name)) == NEAP_OK;
}

METHOD(jint, tableSubscribers, jlong table, jlong buffer, jint buffer_len, jlong positions) {
  size_t len = 0, count;
  CALL(neap_table_subscribers, at(table), BYTES(buffer), &len, at(positions), NEAP_MAX_CONSUMERS,
       &count);
  return (jint)len;
}

METHOD(void, tableExpire, jlong table) {
  CALL(neap_table_expire, at(table));
}
