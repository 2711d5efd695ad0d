// Neap: an embedded, ordered key-value engine. For C99 and C++11 or later.
// SPDX-License-Identifier: Apache-2.0
// Generated from src/ffi and cbindgen.toml by `make header`; edit those instead.
//
// Conventions
//
// 1. Handles are opaque, and each kind has its own free. Arguments go: handle, inputs, outputs,
//    `neap_error **`. Unless a call says otherwise, a NULL handle or output is refused with
//    NEAP_INVALID_ARGUMENT. A buffer must not overlap another argument.
// 2. A call returns a status. For a real failure it also sets *err, if `err` is not NULL, to an
//    error that you free. NEAP_OK, NEAP_NOT_FOUND, NEAP_DONE and NEAP_BUFFER_TOO_SMALL leave *err
//    alone. There is no per-thread error. A handle output is NULL unless the status is NEAP_OK.
// 3. Bytes are a pointer and a length, and are not kept after the call. NULL with length 0 is the
//    empty string, and with any other is refused; bytes that Neap gives are never NULL. A range is
//    lower <= key < upper in byte order, and empty if lower >= upper. An empty upper bound means
//    "to the end"; a range delete accepts that only with NEAP_DELETE_TO_END. Unknown flags, and
//    sizes past the NEAP_MAX_ limits, are refused.
// 4. Strings end in a NUL. A path is any bytes; names and options are UTF-8. Options are
//    "name=value,name=value", or NULL for the defaults. An unknown name or a bad value is an error
//    that lists what is allowed.
// 5. Closing is separate from freeing. neap_close wakes blocked calls, waits for running writes,
//    syncs, releases the directory, and may be repeated. After it, calls on the database and on its
//    spaces, iterators and snapshots return NEAP_CLOSED, and bytes already given stay valid.
//    Handles can be freed in any order, and a batch keeps its spaces alive. Freeing NULL does
//    nothing. Freeing an open database closes it.
// 6. Threads may share databases, spaces, snapshots, pinned values and resources, and neap_close
//    may race any call. A batch, an iterator or a configuration has one user at a time, on any
//    thread. No handle may be freed while another call is using it.
// 7. A database that has an event callback may run it on the calling thread in neap_open_with,
//    neap_checkpoint, neap_settle, neap_close, neap_db_free, and any call that writes to it, since
//    a writer that is held up helps with background work. Reads, iterators, snapshots and the
//    neap_batch_ calls never call back, and without a callback nothing does.
// 8. In a forked child the parent's databases are closed, and closing or freeing them touches no
//    file. The child may open databases of its own.
// 9. No panic crosses the boundary: it becomes NEAP_INTERNAL, and the database stops taking writes.
//    Neap prints nothing and installs no signal handler.
// 10. Within one SONAME the ABI only grows. Only neap_* symbols are exported.

#ifndef NEAP_H
#define NEAP_H

#include <stddef.h>
#include <stdint.h>

// The version that this header describes.
#define NEAP_VERSION "0.1.0"

// The length of a value that is not there.
#define NEAP_ABSENT SIZE_MAX

// The longest key. A bound, a prefix or the target of a seek may be one byte longer.
#define NEAP_MAX_KEY_BYTES 65535

// The longest value: 1 GiB.
#define NEAP_MAX_VALUE_BYTES 1073741824

// The most bytes of keys, bounds and values in one batch: 2 GiB.
#define NEAP_MAX_BATCH_BYTES 2147483648

// The most changes in one batch.
#define NEAP_MAX_BATCH_CHANGES 4000000

// The most spaces in one database.
#define NEAP_MAX_SPACES 16384

// The longest name of a space, without its NUL.
#define NEAP_MAX_SPACE_NAME_BYTES 255

// The smallest memory budget: 1 MiB.
#define NEAP_MIN_MEMORY_BUDGET_BYTES 1048576

// A merge whose operand and value are 64-bit little-endian integers, and whose result is their
// sum. It wraps, so it serves signed and unsigned alike. An absent value is zero.
#define NEAP_MERGE_ADD 1

// As NEAP_MERGE_ADD, but the integers are unsigned and the result is the greater.
#define NEAP_MERGE_MAX 2

// A merge that adds the operand to the end of the value. An absent value is empty.
#define NEAP_MERGE_APPEND 3

// A merge that the space's merge operator works out.
#define NEAP_MERGE_CUSTOM 4

// Lets a range delete take an empty upper bound, and so reach to the end of the space.
#define NEAP_DELETE_TO_END 1

// Has a commit, and all before it, on disk when it returns.
#define NEAP_COMMIT_SYNCED 1

// Has a commit return before it is on disk, as with durability=buffered.
#define NEAP_COMMIT_BUFFERED 2

// Swaps the directions of next and prev, so that next goes from the greatest key down.
#define NEAP_ITER_REVERSE 1

// Has an iterator give every value as empty, and read none.
#define NEAP_ITER_KEYS_ONLY 2

// How a call ended. Later versions add statuses; treat one that you do not know as a failure.
enum neap_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Success.
  NEAP_OK = 0,
  // The key, space or database is not there. No error is set.
  NEAP_NOT_FOUND = 1,
  // The iterator has no entry to give. No error is set.
  NEAP_DONE = 2,
  // The answer does not fit, and the call reports the room that it needs. No error is set.
  NEAP_BUFFER_TOO_SMALL = 3,
  // A condition of the commit does not hold, and nothing was changed.
  NEAP_CONFLICT = 4,
  // The call was refused as it stands, and changed nothing.
  NEAP_INVALID_ARGUMENT = 5,
  // The database has been closed, or was opened by the parent of this process.
  NEAP_CLOSED = 6,
  // The database is open elsewhere, in this process or another.
  NEAP_LOCKED = 7,
  // The call would write to a read-only database or to a snapshot.
  NEAP_READ_ONLY = 8,
  // The disk, a quota or the file-size limit is exhausted. The call may be retried.
  NEAP_NO_SPACE = 9,
  // The operating system reported another failure.
  NEAP_IO = 10,
  // Stored data is damaged.
  NEAP_CORRUPT = 11,
  // The database was written in a newer format.
  NEAP_UNSUPPORTED = 12,
  // A fault in Neap itself. The database takes no more writes until it is reopened.
  NEAP_INTERNAL = 13,
  // The key space has been dropped.
  NEAP_SPACE_DROPPED = 14,
  // The changes that a feed would give next are no longer in the log.
  NEAP_FELL_BEHIND = 15,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum neap_status neap_status;
#else
typedef int32_t neap_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How much an event matters.
enum neap_level
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Writes have stopped, or data is damaged.
  NEAP_LEVEL_ERROR = 1,
  // Background work failed, and will be tried again.
  NEAP_LEVEL_WARN = 2,
  // Opening, recovery and closing.
  NEAP_LEVEL_INFO = 3,
  // Routine work.
  NEAP_LEVEL_DEBUG = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum neap_level neap_level;
#else
typedef int32_t neap_level;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a change in a batch does. Later versions add kinds.
enum neap_change_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Sets `key` to `value`.
  NEAP_CHANGE_PUT = 1,
  // Removes `key`. `value` is empty.
  NEAP_CHANGE_DELETE = 2,
  // Removes the range whose lower bound is `key` and whose upper bound is `value`.
  NEAP_CHANGE_DELETE_RANGE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum neap_change_kind neap_change_kind;
#else
typedef int32_t neap_change_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Changes to any spaces of one database, which neap_commit applies in order and atomically.
typedef struct neap_batch neap_batch;

// What neap_open_with takes besides options.
typedef struct neap_config neap_config;

// A database.
typedef struct neap_db neap_db;

// A failure: its status, and a message that names the cause.
typedef struct neap_error neap_error;

// Walks a range of one space in either direction, as it was when the iterator was opened.
//
// Each step or seek gives the entry that it lands on, or returns NEAP_DONE. The bytes are valid
// until the next call on the iterator. A new iterator stands outside the range: next goes to the
// first entry, and prev to the last. One that has run off an end comes back in at that end.
typedef struct neap_iter neap_iter;

// Keeps the bytes of one value valid.
typedef struct neap_pinned neap_pinned;

// One memory budget and one set of background threads, for any number of databases.
typedef struct neap_resources neap_resources;

// A database as it was at one moment, across all its spaces.
typedef struct neap_snapshot neap_snapshot;

// A named, ordered map from keys to values: as it is now, or read-only as a snapshot saw it.
typedef struct neap_space neap_space;

// Receives an event. The message is one line of UTF-8, valid until the callback returns.
//
// It runs on any thread, perhaps on several at once, and holds up the work that it is told about.
// It may read the database; writing, syncing and closing get NEAP_INVALID_ARGUMENT. It must
// return: no exception, no longjmp.
typedef void (*neap_event_callback)(void *context, neap_level level, const char *message);

// Bytes that belong to someone else.
typedef struct {
  const void *data;
  size_t len;
} neap_bytes;

// The lengths of one entry among many that are packed: key, value, key, value, without padding.
typedef struct {
  size_t key_len;
  size_t value_len;
} neap_entry_lens;

// One change in a batch.
typedef struct {
  neap_change_kind kind;
  // The name of the space, without a NUL.
  neap_bytes space;
  neap_bytes key;
  neap_bytes value;
} neap_change;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library that is running, to compare with NEAP_VERSION. The string is static.
const char *neap_version(void);

// The name of a status, such as "NEAP_CLOSED", or "unknown status". The string is static.
const char *neap_status_name(int32_t status);

// The status that the failed call returned, or NEAP_OK for NULL.
neap_status neap_error_status(const neap_error *error);

// What went wrong, in UTF-8, or "" for NULL. The string is valid until the error is freed.
const char *neap_error_message(const neap_error *error);

// Frees an error.
void neap_error_free(neap_error *error);

// A configuration that changes nothing yet. Never NULL.
neap_config *neap_config_new(void);

// Sends background errors and notable events, from those of opening on, to `callback`; NULL sends
// them nowhere. `context` must stay valid until the database is closed or has failed to open.
neap_status neap_config_set_event_callback(neap_config *config,
                                           neap_event_callback callback,
                                           void *context,
                                           neap_error **err);

// Has databases share `resources`. Opening then refuses the option memory_budget.
neap_status neap_config_set_resources(neap_config *config,
                                      const neap_resources *resources,
                                      neap_error **err);

// Frees a configuration. Databases that were opened with it keep what it gave them.
void neap_config_free(neap_config *config);

// Makes resources for databases that together use at most `memory_budget_bytes` of heap. Their
// threads start and end with the databases. A forked child must make its own.
neap_status neap_resources_new(size_t memory_budget_bytes,
                               neap_resources **resources,
                               neap_error **err);

// Frees the handle. Configurations and databases that use the resources keep them.
void neap_resources_free(neap_resources *resources);

// Opens the database in the directory `path`, and recovers it if it was not closed.
//
// A missing or empty directory becomes a new database; its parent must exist. One that holds
// something else is refused. Only one opener at a time may write, and any number may read while
// none does; others get NEAP_LOCKED. The options, with the default first:
//
//   create=true|false           With false, a missing database is NEAP_NOT_FOUND.
//   durability=synced|buffered  When a write returns, it is on disk; or it survives the death of
//                               the process, and is on disk within a second or at neap_sync.
//   memory_budget=256MiB        The most heap to use, in B, KiB, MiB or GiB.
//   read_mode=mapped|pread      With pread, reads are slower, but a media error is NEAP_IO rather
//                               than SIGBUS.
//   read_only=false|true        With true, nothing on disk is created or changed.
neap_status neap_open(const char *path, const char *options, neap_db **db, neap_error **err);

// As neap_open, with a configuration, which may be NULL.
neap_status neap_open_with(const char *path,
                           const char *options,
                           const neap_config *config,
                           neap_db **db,
                           neap_error **err);

// Makes every write that has returned durable.
neap_status neap_sync(neap_db *db, neap_error **err);

// Syncs, and adds every write so far to the index on disk, so that the next open need not replay
// it. This also happens by itself.
neap_status neap_checkpoint(neap_db *db, neap_error **err);

// Does now, and waits for, the background work that an idle database would do: after a bulk load,
// this gives the fastest reads at once. Writers may have to wait for it.
neap_status neap_settle(neap_db *db, neap_error **err);

// Expires what is due, runs the filters, gives back every dead byte that no reader or feed holds,
// and waits for all that. It also happens by itself, but only where it is worth the copying.
neap_status neap_reclaim(neap_db *db, neap_error **err);

// Copies the metrics, in Prometheus's text format and without a NUL, to `buffer`.
//
// Sets *len on NEAP_OK and on NEAP_BUFFER_TOO_SMALL. The text grows with the counts, so leave some
// room when you try again.
neap_status neap_metrics(neap_db *db, void *buffer, size_t capacity, size_t *len, neap_error **err);

// Syncs, checkpoints and releases the directory; see convention 5. A failure to do the first two
// leaves the database closed all the same.
neap_status neap_close(neap_db *db, neap_error **err);

// Closes the database, even if other handles on it remain, and frees this one. Call neap_close
// first to learn of a failure.
//
// Inside a callback it cannot close. The database then closes when the last of its spaces,
// snapshots, iterators and batches lets go of it, and that call may call back.
void neap_db_free(neap_db *db);

// Opens the space called `name`, which must not be empty. A missing one is created, in a synced
// commit whatever the durability. The one option:
//
//   create=true|false  With false, a missing space is NEAP_NOT_FOUND.
neap_status neap_space_open(neap_db *db,
                            const char *name,
                            const char *options,
                            neap_space **space,
                            neap_error **err);

// The space's name, or "" for NULL. The string is valid until the handle is freed.
const char *neap_space_name(const neap_space *space);

// Copies the names of all spaces, in order and each followed by a NUL, to `buffer`.
// Sets *len to their length together on NEAP_OK and on NEAP_BUFFER_TOO_SMALL.
neap_status neap_space_list(neap_db *db,
                            void *buffer,
                            size_t capacity,
                            size_t *len,
                            neap_error **err);

// Removes every key of the space, in a time that does not depend on their number.
neap_status neap_space_clear(neap_space *space, neap_error **err);

// Removes the space called `name` and its data, in a synced commit, or returns NEAP_NOT_FOUND.
//
// Its handles then give NEAP_SPACE_DROPPED, even if the name is used again, and must still be
// freed. Snapshots and iterators from before go on reading it.
neap_status neap_space_drop(neap_db *db, const char *name, neap_error **err);

// Frees the handle. The space and its data stay.
void neap_space_free(neap_space *space);

// Combines `operand` with the value of `key`, atomically, as the NEAP_MERGE_ constant `op` says.
//
// The result is stored as a plain value. It keeps the key's expiry, and an absent key gets its
// space's ttl. An operand or a value that does not suit `op` is NEAP_INVALID_ARGUMENT.
neap_status neap_merge(neap_space *space,
                       const void *key,
                       size_t key_len,
                       uint32_t op,
                       const void *operand,
                       size_t operand_len,
                       neap_error **err);

// Copies the value of `key` to `buffer`, or returns NEAP_NOT_FOUND.
// Sets *value_len on NEAP_OK, and on NEAP_BUFFER_TOO_SMALL, which copies nothing.
neap_status neap_get(neap_space *space,
                     const void *key,
                     size_t key_len,
                     void *buffer,
                     size_t capacity,
                     size_t *value_len,
                     neap_error **err);

// Returns NEAP_OK or NEAP_NOT_FOUND, without reading the value.
neap_status neap_exists(neap_space *space, const void *key, size_t key_len, neap_error **err);

// Gives the length of the value of `key` without reading it, or returns NEAP_NOT_FOUND.
neap_status neap_value_len(neap_space *space,
                           const void *key,
                           size_t key_len,
                           size_t *value_len,
                           neap_error **err);

// Copies the value of `key` from `offset` on to `buffer`, as far as both reach, or returns
// NEAP_NOT_FOUND. *copied is 0 for an offset past the end. Only the 64 KiB chunks that the part
// lies in are read.
neap_status neap_get_part(neap_space *space,
                          const void *key,
                          size_t key_len,
                          size_t offset,
                          void *buffer,
                          size_t capacity,
                          size_t *copied,
                          neap_error **err);

// Reads the values of `count` keys at one moment, faster than a call for each, and packs them one
// after another in `buffer`.
//
// The first *done keys are answered: value_lens[i] is the length of the value of keys[i], or
// NEAP_ABSENT. If a value does not fit, the call stops there with NEAP_BUFFER_TOO_SMALL, and
// value_lens[*done] is its length. `value_lens` has room for `count` lengths.
neap_status neap_get_many(neap_space *space,
                          const neap_bytes *keys,
                          size_t count,
                          void *buffer,
                          size_t capacity,
                          size_t *value_lens,
                          size_t *done,
                          neap_error **err);

// Lends the value of `key` where it lies, without a copy unless it is small, or returns
// NEAP_NOT_FOUND.
//
// The bytes are valid until *pinned is freed, whatever becomes of the key or the database. Until
// then the file that holds them keeps its disk space.
neap_status neap_get_pinned(neap_space *space,
                            const void *key,
                            size_t key_len,
                            neap_pinned **pinned,
                            const void **value,
                            size_t *value_len,
                            neap_error **err);

// Lets go of a pinned value.
void neap_pinned_free(neap_pinned *pinned);

// Gives roughly the number of keys in a range, and the length of those keys and their values
// together, in a time that hardly depends on the range's size.
neap_status neap_estimate(neap_space *space,
                          const void *lower,
                          size_t lower_len,
                          const void *upper,
                          size_t upper_len,
                          uint64_t *keys,
                          uint64_t *bytes,
                          neap_error **err);

// Sets `key` to `value`.
neap_status neap_put(neap_space *space,
                     const void *key,
                     size_t key_len,
                     const void *value,
                     size_t value_len,
                     neap_error **err);

// Removes `key`. Returns NEAP_OK whether or not it was there.
neap_status neap_delete(neap_space *space, const void *key, size_t key_len, neap_error **err);

// Removes every key in a range, in a time that does not depend on their number.
// `flags` is 0 or NEAP_DELETE_TO_END.
neap_status neap_delete_range(neap_space *space,
                              const void *lower,
                              size_t lower_len,
                              const void *upper,
                              size_t upper_len,
                              uint32_t flags,
                              neap_error **err);

// An empty batch. Never NULL.
neap_batch *neap_batch_new(void);

// Adds a change that sets `key` to `value`. A change that is refused leaves the batch as it was.
neap_status neap_batch_put(neap_batch *batch,
                           neap_space *space,
                           const void *key,
                           size_t key_len,
                           const void *value,
                           size_t value_len,
                           neap_error **err);

// Adds a change that removes `key`.
neap_status neap_batch_delete(neap_batch *batch,
                              neap_space *space,
                              const void *key,
                              size_t key_len,
                              neap_error **err);

// Adds a change that removes every key in a range, including those put earlier in this batch. An
// empty range adds none. `flags` is 0 or NEAP_DELETE_TO_END.
neap_status neap_batch_delete_range(neap_batch *batch,
                                    neap_space *space,
                                    const void *lower,
                                    size_t lower_len,
                                    const void *upper,
                                    size_t upper_len,
                                    uint32_t flags,
                                    neap_error **err);

// Adds `count` puts and deletes, packed in `entries` as neap_iter_next_many packs them. A
// value_len of NEAP_ABSENT makes an entry a delete, which has no bytes of value.
//
// The first *done entries are added. If one is refused, the call stops there.
neap_status neap_batch_add_many(neap_batch *batch,
                                neap_space *space,
                                const void *entries,
                                size_t entries_len,
                                const neap_entry_lens *lens,
                                size_t count,
                                size_t *done,
                                neap_error **err);

// The number of changes, or 0 for NULL.
size_t neap_batch_count(const neap_batch *batch);

// The length of all keys, bounds and values together, or 0 for NULL.
size_t neap_batch_size_bytes(const neap_batch *batch);

// Describes the changes in order, in an array with room for `capacity`. Sets *count on NEAP_OK,
// and on NEAP_BUFFER_TOO_SMALL, which describes none.
//
// The bytes are the batch's own. They end with the start of any call that changes or frees it.
neap_status neap_batch_changes(const neap_batch *batch,
                               neap_change *changes,
                               size_t capacity,
                               size_t *count,
                               neap_error **err);

// Applies all of the batch or none of it, and leaves the batch as it is.
//
// `flags` is NEAP_COMMIT_SYNCED, NEAP_COMMIT_BUFFERED, or 0 for the database's durability.
// *sequence gets the commit's number, unless `sequence` is NULL. An empty batch commits nothing,
// and gives the number of the last commit.
neap_status neap_commit(neap_db *db,
                        const neap_batch *batch,
                        uint32_t flags,
                        uint64_t *sequence,
                        neap_error **err);

// Empties the batch and lets go of its spaces, but keeps its memory for reuse. NULL does nothing.
void neap_batch_clear(neap_batch *batch);

// Frees a batch.
void neap_batch_free(neap_batch *batch);

// Opens an iterator over a range. `flags` is any of NEAP_ITER_REVERSE and NEAP_ITER_KEYS_ONLY.
// While it lives, the memory and files of its moment are not given back.
neap_status neap_iter_open(neap_space *space,
                           const void *lower,
                           size_t lower_len,
                           const void *upper,
                           size_t upper_len,
                           uint32_t flags,
                           neap_iter **iter,
                           neap_error **err);

// As neap_iter_open, over the keys that start with `prefix`.
neap_status neap_iter_open_prefix(neap_space *space,
                                  const void *prefix,
                                  size_t prefix_len,
                                  uint32_t flags,
                                  neap_iter **iter,
                                  neap_error **err);

// Steps to the next entry. If its value is damaged, that is an error, and the step is taken.
neap_status neap_iter_next(neap_iter *iter,
                           const void **key,
                           size_t *key_len,
                           const void **value,
                           size_t *value_len,
                           neap_error **err);

// Steps to the entry before.
neap_status neap_iter_prev(neap_iter *iter,
                           const void **key,
                           size_t *key_len,
                           const void **value,
                           size_t *value_len,
                           neap_error **err);

// Goes to the least key in the range that is at or after `target`, even in a reversed iterator.
// `target` may be bytes that the iterator has just given.
neap_status neap_iter_seek(neap_iter *iter,
                           const void *target,
                           size_t target_len,
                           const void **key,
                           size_t *key_len,
                           const void **value,
                           size_t *value_len,
                           neap_error **err);

// As neap_iter_seek, to the greatest key in the range that is at or before `target`.
neap_status neap_iter_seek_back(neap_iter *iter,
                                const void *target,
                                size_t target_len,
                                const void **key,
                                size_t *key_len,
                                const void **value,
                                size_t *value_len,
                                neap_error **err);

// Takes up to `max_count` steps with next, packs the entries in `buffer` and their lengths in
// `lens`, and sets *count to their number. `max_count` must be at least 1.
//
// NEAP_OK means one entry or more; only NEAP_DONE means the end. If the first does not fit, the
// result is NEAP_BUFFER_TOO_SMALL, lens[0] has its lengths, and the iterator stays where it is. An
// error that follows some entries is left for the next call.
neap_status neap_iter_next_many(neap_iter *iter,
                                void *buffer,
                                size_t capacity,
                                neap_entry_lens *lens,
                                size_t max_count,
                                size_t *count,
                                neap_error **err);

// Frees an iterator, and with it the bytes that it gave last.
void neap_iter_free(neap_iter *iter);

// Takes a snapshot, which is cheap. While it or one of its spaces lives, the memory and files of
// that moment are not given back.
neap_status neap_snapshot_open(neap_db *db, neap_snapshot **snapshot, neap_error **err);

// The sequence number of the last commit that the snapshot sees, or 0 for NULL.
uint64_t neap_snapshot_sequence(const neap_snapshot *snapshot);

// Gives a handle on `space`, which is from neap_space_open, as the snapshot saw it; or returns
// NEAP_NOT_FOUND if it did not exist then.
//
// Every read takes *view, and every write returns NEAP_READ_ONLY. Free it with neap_space_free.
neap_status neap_snapshot_space(neap_snapshot *snapshot,
                                neap_space *space,
                                neap_space **view,
                                neap_error **err);

// Frees a snapshot. The spaces that it gave go on seeing its moment.
void neap_snapshot_free(neap_snapshot *snapshot);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NEAP_H */
