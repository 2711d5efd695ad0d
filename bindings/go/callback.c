#include "callback.h"

#include "_cgo_export.h"

// A merge operator runs on the thread that commits. This is set and taken within one call from Go,
// so it does not matter that goroutines move between calls.
static thread_local uintptr_t merge_failure;

static void on_event(void *context, neap_level level, const char *message) {
  neapgoEvent((uintptr_t)context, level, (char *)message);
}

static void on_release(void *context) {
  neapgoRelease((uintptr_t)context);
}

static uint32_t on_filter(void *context, const void *key, size_t key_len,
                          neap_candidate *candidate) {
  return neapgoFilter((uintptr_t)context, (neap_bytes){key, key_len}, candidate);
}

static int32_t on_merge(void *context, const void *key, size_t key_len, const void *value,
                        size_t value_len, const void *operand, size_t operand_len,
                        neap_merge_result *result) {
  merge_failure =
      neapgoMerge((uintptr_t)context, (neap_bytes){key, key_len}, (neap_bytes){value, value_len},
                  (neap_bytes){operand, operand_len}, result, merge_failure);
  return merge_failure ? NEAP_INVALID_ARGUMENT : NEAP_OK;
}

static int32_t on_progress(void *context, uint64_t done_bytes, uint64_t total_bytes) {
  return neapgoProgress((uintptr_t)context, done_bytes, total_bytes);
}

neap_status neapgo_set_event_callback(neap_config *config, uintptr_t context, neap_error **err) {
  return neap_config_set_event_callback(config, on_event, (void *)context, err);
}

neap_status neapgo_set_filter(neap_space *space, uintptr_t context, neap_error **err) {
  return neap_space_set_filter(space, on_filter, (void *)context, on_release, err);
}

neap_status neapgo_set_merge_operator(neap_space *space, uintptr_t context, neap_error **err) {
  return neap_space_set_merge_operator(space, on_merge, (void *)context, on_release, err);
}

neap_status neapgo_verify(neap_db *db, uintptr_t context, neap_error **err) {
  return neap_verify(db, on_progress, (void *)context, err);
}

neap_status neapgo_backup(neap_db *db, const char *path, uint32_t flags, uintptr_t context,
                          uint64_t *sequence, neap_error **err) {
  return neap_backup(db, path, flags, on_progress, (void *)context, sequence, err);
}

neap_status neapgo_repair(const char *path, const char *destination, uintptr_t context,
                          neap_report **report, neap_error **err) {
  return neap_repair(path, destination, on_progress, (void *)context, report, err);
}

static neapgo_merged with_failure(neapgo_merged merged) {
  merged.failure = merge_failure;
  merge_failure = 0;
  return merged;
}

neapgo_merged neapgo_merge_custom(neap_space *space, const void *key, size_t key_len,
                                  const void *operand, size_t operand_len) {
  neapgo_merged merged = {};
  merged.status =
      neap_merge_and_get(space, key, key_len, NEAP_MERGE_CUSTOM, operand, operand_len,
                         &merged.pinned, &merged.value.data, &merged.value.len, &merged.error);
  return with_failure(merged);
}

neapgo_merged neapgo_commit_custom(neap_db *db, const neap_batch *batch, uint32_t flags) {
  neapgo_merged merged = {};
  merged.status = neap_commit(db, batch, flags, &merged.sequence, &merged.error);
  return with_failure(merged);
}
