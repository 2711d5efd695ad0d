// Databases, their shared resources and their snapshots.

#include "glue.h"

METHOD(jlong, version) {
  return address_of(neap_version());
}

METHOD(jlong, statusName, jint status) {
  return address_of(neap_status_name(status));
}

METHOD(jlong, resourcesNew, jlong memory_budget_bytes) {
  neap_resources *resources;
  CALL(neap_resources_new, (size_t)memory_budget_bytes, &resources);
  return address_of(resources);
}

METHOD(void, resourcesFree, jlong resources) {
  neap_resources_free(at(resources));
}

METHOD(jlong, open, jlong path, jlong options, jlong resources, jlong events) {
  neap_db *db = nullptr;
  if (!resources && !events) {
    CALL(neap_open, at(path), at(options), &db);
    return address_of(db);
  }
  neap_config *config = neap_config_new();
  if ((!resources || CALL(neap_config_set_resources, config, at(resources)) == NEAP_OK) &&
      (!events || CALL(neap_config_set_event_callback, config, on_event, at(events)) == NEAP_OK))
    CALL(neap_open_with, at(path), at(options), config, &db);
  neap_config_free(config);
  return address_of(db);
}

METHOD(void, sync, jlong db) {
  CALL(neap_sync, at(db));
}

METHOD(void, checkpoint, jlong db) {
  CALL(neap_checkpoint, at(db));
}

METHOD(void, settle, jlong db) {
  CALL(neap_settle, at(db));
}

METHOD(void, reclaim, jlong db) {
  CALL(neap_reclaim, at(db));
}

METHOD(jint, metrics, jlong db, jlong buffer, jint buffer_len) {
  size_t len = 0;
  CALL(neap_metrics, at(db), BYTES(buffer), &len);
  return (jint)len;
}

METHOD(jlong, samplesTake, jlong db) {
  neap_samples *samples;
  CALL(neap_samples_take, at(db), &samples);
  return address_of(samples);
}

METHOD(jboolean, samplesGet, jlong samples, jint index, jlong sample) {
  return CALL(neap_samples_get, at(samples), (size_t)index, at(sample)) == NEAP_OK;
}

METHOD(void, samplesFree, jlong samples) {
  neap_samples_free(at(samples));
}

METHOD(void, dbUsage, jlong db, jlong usage) {
  CALL(neap_db_usage, at(db), at(usage), sizeof(neap_usage));
}

METHOD(void, close, jlong db) {
  CALL(neap_close, at(db));
}

METHOD(void, dbFree, jlong db) {
  neap_db_free(at(db));
}

METHOD(jlong, snapshotOpen, jlong db) {
  neap_snapshot *snapshot;
  CALL(neap_snapshot_open, at(db), &snapshot);
  return address_of(snapshot);
}

METHOD(jlong, snapshotSequence, jlong snapshot) {
  return (jlong)neap_snapshot_sequence(at(snapshot));
}

METHOD(jlong, snapshotSpace, jlong snapshot, jlong space) {
  neap_space *view;
  CALL(neap_snapshot_space, at(snapshot), at(space), &view);
  return address_of(view);
}

METHOD(void, snapshotFree, jlong snapshot) {
  neap_snapshot_free(at(snapshot));
}
