// The calls that involve a callback into Go. A context or a failure is a cgo.Handle.

#ifndef NEAPGO_CALLBACK_H
#define NEAPGO_CALLBACK_H

#include <neap.h>

neap_status neapgo_set_event_callback(neap_config *config, uintptr_t context, neap_error **err);
neap_status neapgo_set_filter(neap_space *space, uintptr_t context, neap_error **err);
neap_status neapgo_set_merge_operator(neap_space *space, uintptr_t context, neap_error **err);

neap_status neapgo_verify(neap_db *db, uintptr_t context, neap_error **err);
neap_status neapgo_backup(neap_db *db, const char *path, uint32_t flags, uintptr_t context,
                          uint64_t *sequence, neap_error **err);
neap_status neapgo_repair(const char *path, const char *destination, uintptr_t context,
                          neap_report **report, neap_error **err);

// The outcome of a call that may have run a merge operator.
typedef struct {
  neap_status status;
  neap_error *error;
  uintptr_t failure; // why the operator refused, or 0
  uint64_t sequence;
  neap_pinned *pinned;
  neap_bytes value;
} neapgo_merged;

neapgo_merged neapgo_merge_custom(neap_space *space, const void *key, size_t key_len,
                                  const void *operand, size_t operand_len);
neapgo_merged neapgo_commit_custom(neap_db *db, const neap_batch *batch, uint32_t flags);

#endif
