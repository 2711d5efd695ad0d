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
//    error that you free. NEAP_OK, NEAP_NOT_FOUND, NEAP_DONE, NEAP_BUFFER_TOO_SMALL, NEAP_CONFLICT
//    and NEAP_TIMEOUT are answers, and leave *err alone, so always look at the status. There is no
//    per-thread error. A handle output is NULL unless the status is NEAP_OK.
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
//    spaces, tables, iterators, snapshots, transactions, feeds and shippers return NEAP_CLOSED,
//    and bytes already given stay valid. Handles can be freed in any order, and a batch or a
//    transaction keeps its spaces alive. Freeing NULL does nothing. Freeing an open database closes
//    it.
// 6. Threads may share databases, spaces, tables, snapshots, pinned values and resources, and
//    neap_close may race any call. A batch, an iterator, a transaction, a feed, a shipper or a
//    configuration has one user at a time, on any thread. No handle may be freed while another call
//    is using it.
// 7. A callback must return: no exception, no longjmp. It may read and free handles. Writing,
//    syncing, closing, reclaiming, asking for usage, reading a feed or expiries, opening a table,
//    changing a filter, opening or reading a shipper, and every neap_replica_ call get
//    NEAP_INVALID_ARGUMENT there. These calls may run a callback on the calling thread:
//      Event     neap_open_with, neap_checkpoint, neap_settle, neap_reclaim, neap_close,
//                neap_db_free, neap_replica_promote and neap_replica_apply. Background threads run
//                it too.
//      Merge     neap_merge, neap_merge_and_get and neap_commit, for NEAP_MERGE_CUSTOM.
//      Filter    neap_reclaim. Background threads run it too.
//      Release   neap_space_set_merge_operator, neap_space_set_filter, neap_space_remove_filter,
//                neap_space_drop, neap_close, neap_db_free, and whatever runs the two above. Also those
//                that can make a replicated drop visible: neap_replica_promote, neap_replica_demote,
//                neap_replica_apply, neap_replica_confirm and neap_shipper_open.
//      Progress  neap_verify, neap_backup and neap_repair. It has none of those limits.
//    No other call does: no read, and no write but a custom merge.
// 8. In a forked child the parent's databases are closed, and closing or freeing them touches no
//    file and releases no context. The child may open databases of its own.
// 9. No panic crosses the boundary: it becomes NEAP_INTERNAL, and the database stops taking writes.
//    Neap prints nothing and installs no signal handler.
// 10. Within one SONAME the ABI only grows. Only neap_* symbols are exported. A call that fills a
//    struct which may grow takes its size, as you compiled it: the library writes no more than
//    that, and zeroes any fields that are newer than it is.

#ifndef NEAP_H
#define NEAP_H

#include <stddef.h>
#include <stdint.h>

// The version that this header describes.
#define NEAP_VERSION "0.1.0"

// The length of a value that is not there.
#define NEAP_ABSENT SIZE_MAX

// A timeout that never ends.
#define NEAP_FOREVER UINT64_MAX

// The longest key. A bound, a prefix or the target of a seek may be one byte longer.
#define NEAP_MAX_KEY_BYTES 65535

// The longest value: 1 GiB.
#define NEAP_MAX_VALUE_BYTES 1073741824

// The most bytes of keys, bounds and values in one batch: 2 GiB.
#define NEAP_MAX_BATCH_BYTES 2147483648

// The most changes and conditions in one batch.
#define NEAP_MAX_BATCH_CHANGES 4000000

// The most spaces in one database.
#define NEAP_MAX_SPACES 16384

// The most named consumers of one database's change feed.
#define NEAP_MAX_CONSUMERS 1024

// The greatest count in the option keep_newest.
#define NEAP_MAX_KEEP_NEWEST 65536

// The longest name of a space or a consumer, without its NUL.
#define NEAP_MAX_SPACE_NAME_BYTES 255

// The smallest memory budget: 1 MiB.
#define NEAP_MIN_MEMORY_BUDGET_BYTES 1048576

// The longest name of a table, or of one of its indices or subscribers, without its NUL.
#define NEAP_MAX_TABLE_NAME_BYTES 100

// The most sub-indices of one table.
#define NEAP_MAX_SUB_INDICES 64

// The longest document of a table: 16 MiB. A page ends once it is this long.
#define NEAP_MAX_DOCUMENT_BYTES 16777216

// The most objects and arrays inside one another in a document.
#define NEAP_MAX_DOCUMENT_DEPTH 100

// The longest string in a field that is a key of a table or of an index.
#define NEAP_MAX_KEY_FIELD_BYTES 8000

// The most documents in one page, and the most upserts in one call.
#define NEAP_MAX_PAGE_DOCUMENTS 10000

// The greatest epoch of replication: 2 to the power of 47.
#define NEAP_MAX_EPOCH 140737488355328

// Lets a range delete take an empty upper bound, and so reach to the end of the space.
#define NEAP_DELETE_TO_END 1

// An expiry that says nothing, so that a put gets its space's ttl.
#define NEAP_EXPIRY_UNSET 0

// The key does not expire, whatever its space's ttl.
#define NEAP_EXPIRY_NEVER 1

// The key expires `ms` milliseconds after its commit.
#define NEAP_EXPIRY_AFTER 2

// The key expires `ms` milliseconds after the Unix epoch.
#define NEAP_EXPIRY_AT 3

// A merge whose operand and value are 64-bit little-endian integers, and whose result is their
// sum. It wraps, so it serves signed and unsigned alike. An absent value is zero.
#define NEAP_MERGE_ADD 1

// As NEAP_MERGE_ADD, but the integers are unsigned and the result is the greater.
#define NEAP_MERGE_MAX 2

// A merge that adds the operand to the end of the value. An absent value is empty.
#define NEAP_MERGE_APPEND 3

// A merge that the space's merge operator works out.
#define NEAP_MERGE_CUSTOM 4

// A change that sets `key` to `value` until `expiry`.
#define NEAP_CHANGE_PUT 1

// A change that removes `key`.
#define NEAP_CHANGE_DELETE 2

// A change that removes the range from `key` to `value`. `mode` is 0 or NEAP_DELETE_TO_END.
#define NEAP_CHANGE_DELETE_RANGE 3

// A change that merges the operand `value` into `key`. `mode` is a NEAP_MERGE_ constant.
#define NEAP_CHANGE_MERGE 4

// Only into a batch: the condition that `key` holds `value`, as with neap_batch_require.
#define NEAP_CHANGE_REQUIRE 5

// Only from a feed: `key`, which held `value`, was removed because `expiry` had passed.
// A value of over 4 KiB that expired while there was no feed and no consumer shows as a delete.
#define NEAP_CHANGE_EXPIRED 6

// Only from a feed: the space was created, or its stored options changed. `value` is all of them,
// as neap_space_options gives them.
#define NEAP_CHANGE_SPACE_DEFINED 7

// Only from a feed: the space was dropped.
#define NEAP_CHANGE_SPACE_DROPPED 8

// Has a commit, and all before it, on disk when it returns.
#define NEAP_COMMIT_SYNCED 1

// Has a commit return before it is on disk, as with durability=buffered.
#define NEAP_COMMIT_BUFFERED 2

// Swaps the directions of next and prev, so that next goes from the greatest key down.
#define NEAP_ITER_REVERSE 1

// Has an iterator give every value as empty, and read none.
#define NEAP_ITER_KEYS_ONLY 2

// A filter's answer that a key stays. It may be asked again.
#define NEAP_FILTER_KEEP 0

// A filter's answer that a key is deleted, unless it has been written again meanwhile.
#define NEAP_FILTER_DROP 1

// Marks the last entry of a commit in a feed.
#define NEAP_FEED_ENDS_COMMIT 1

// Marks a replica that has been the primary of its latest epoch.
#define NEAP_REPLICA_HAS_LED 1

// Has a scan of a table go from the greatest key down.
#define NEAP_TABLE_BACKWARD 1

// Says that a scan's `start` is the `next` of its last page.
#define NEAP_TABLE_RESUME 2

// Has a backup share no file with its database.
#define NEAP_BACKUP_NO_LINKS 1

// A repair's finding that the value of the key `lower` of `space` could not be read, so that the
// key is absent.
#define NEAP_LOSS_KEY 1

// A repair's finding that any key of `space` from `lower` up to `upper` may be missing, have an
// older value, or be back though it was deleted. An empty `upper` means "to the end".
#define NEAP_LOSS_RANGE 2

// A repair's finding that commits are missing, so that the same holds for any key and any space.
#define NEAP_LOSS_COMMITS 3

// A repair's finding that the consumer called `lower` is gone, as commits are numbered anew.
// If `lower` is empty, there may be others whose names could not be read.
#define NEAP_LOSS_CONSUMER 4

// How a call ended. Later versions add statuses; treat one that you do not know as a failure.
enum neap_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Success.
  NEAP_OK = 0,
  // The key, row, space, table, consumer, subscriber or database is not there. No error is set.
  NEAP_NOT_FOUND = 1,
  // The iterator has no entry to give. No error is set.
  NEAP_DONE = 2,
  // The answer does not fit, and the call reports the room that it needs. No error is set.
  NEAP_BUFFER_TOO_SMALL = 3,
  // A condition of the commit does not hold, and nothing was changed. No error is set.
  NEAP_CONFLICT = 4,
  // The call was refused as it stands, and changed nothing unless it says otherwise.
  NEAP_INVALID_ARGUMENT = 5,
  // The database has been closed, or was opened by the parent of this process.
  NEAP_CLOSED = 6,
  // The database is open elsewhere, in this process or another.
  NEAP_LOCKED = 7,
  // The call would write to a read-only database, a backup or a snapshot.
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
  // The key space or table has been dropped.
  NEAP_SPACE_DROPPED = 14,
  // What a feed, a shipper or a table's expiries would give next is no longer kept.
  NEAP_FELL_BEHIND = 15,
  // There was no change, shipment or expiry to give in the time allowed. No error is set.
  NEAP_TIMEOUT = 16,
  // The progress callback asked the call to stop.
  NEAP_CANCELLED = 17,
  // Backups did not confirm the write in time. It may yet take effect, or never.
  NEAP_OUTCOME_UNKNOWN = 18,
  // The primary's epoch is over: a later one has begun.
  NEAP_SUPERSEDED = 19,
  // The backup holds commits that the primary lacks, and that cannot be taken back.
  NEAP_DIVERGED = 20,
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

// What a database is to the others.
enum neap_role
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It was opened with replication=off, or read-only.
  NEAP_ROLE_ALONE = 0,
  // It takes writes, and ships them.
  NEAP_ROLE_PRIMARY = 1,
  // It takes only what a primary ships.
  NEAP_ROLE_BACKUP = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum neap_role neap_role;
#else
typedef int32_t neap_role;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Changes to any spaces of one database, which neap_commit applies in order and atomically.
typedef struct neap_batch neap_batch;

// The entry that a filter is being asked about. It is not yours to free.
typedef struct neap_candidate neap_candidate;

// What neap_open_with takes besides options.
typedef struct neap_config neap_config;

// A database.
typedef struct neap_db neap_db;

// A failure: its status, and a message that names the cause.
typedef struct neap_error neap_error;

// Reads the changes that follow a position, in commit order. It never shows one that a power cut
// could take back. The log that it still needs is kept, up to the option feed_retention.
typedef struct neap_feed neap_feed;

// Walks a range of one space in either direction, as it was when the iterator was opened.
//
// Each step or seek gives the entry that it lands on, or returns NEAP_DONE. The bytes are valid
// until the next call on the iterator. A new iterator stands outside the range: next goes to the
// first entry, and prev to the last. One that has run off an end comes back in at that end.
typedef struct neap_iter neap_iter;

// The value that a merge operator is making. It starts empty, and is not yours to free.
typedef struct neap_merge_result neap_merge_result;

// Keeps the bytes of one value valid.
typedef struct neap_pinned neap_pinned;

// What a repair could not save.
typedef struct neap_report neap_report;

// One memory budget and one set of background threads, for any number of databases.
typedef struct neap_resources neap_resources;

// A database's metrics as they were at one moment.
typedef struct neap_samples neap_samples;

// Makes the shipments that one backup needs, for as long as its database stays the primary. The
// log that it still needs is kept, up to the option feed_retention.
typedef struct neap_shipper neap_shipper;

// A database as it was at one moment, across all its spaces.
typedef struct neap_snapshot neap_snapshot;

// A named, ordered map from keys to values: as it is now, or read-only as a snapshot saw it.
typedef struct neap_space neap_space;

// JSON documents that are found by a hash key, an optional sort key and any sub-indices.
//
// A row whose time has come is never read. From a table's opening until the last table of its
// database is freed, a background thread removes such rows and keeps them for neap_table_expired.
// Its spaces' names start with "neap.table/"; write to them only through these calls.
typedef struct neap_table neap_table;

// Reads and writes that take effect as if nothing else had run meanwhile, or not at all.
//
// It takes no locks. Its reads see the moment at which it began, and its own writes. Like a
// snapshot, it holds the memory and files of that moment until it is committed or freed.
typedef struct neap_transaction neap_transaction;

// Receives an event. The message is one line of UTF-8, valid until the callback returns.
//
// It runs on any thread, perhaps on several at once, and holds up the work that it is told about.
// See also convention 7.
typedef void (*neap_event_callback)(void *context, neap_level level, const char *message);

// Bytes on disk. What a write replaces is found in the background, and counts as live until then.
// After neap_reclaim the figures are exact. It may grow; see convention 10.
typedef struct {
  // Current keys and values, with their share of the index and of the log's framing.
  uint64_t live_bytes;
  // What reclaiming can give back.
  uint64_t dead_bytes;
  // What is kept only for snapshots, iterators, transactions, pinned values and feeds.
  uint64_t held_bytes;
  // What is set aside for when the disk is full. It is 0 for a space.
  uint64_t reserved_bytes;
} neap_usage;

// Bytes that belong to someone else.
typedef struct {
  const void *data;
  size_t len;
} neap_bytes;

// When a key expires. From then on it is absent, and no older value shows through.
typedef struct {
  // A NEAP_EXPIRY_ constant.
  uint32_t kind;
  // Must be 0, except with NEAP_EXPIRY_AFTER and NEAP_EXPIRY_AT.
  uint64_t ms;
} neap_expiry;

// The lengths of one entry among many that are packed: key, value, key, value, without padding.
typedef struct {
  size_t key_len;
  size_t value_len;
} neap_entry_lens;

// As neap_change, for a change whose key and value are packed among others, without padding.
typedef struct {
  uint32_t kind;
  uint32_t mode;
  neap_expiry expiry;
  size_t key_len;
  size_t value_len;
} neap_packed_change;

// One change in a batch. What its kind does not use is zero or empty.
typedef struct {
  // A NEAP_CHANGE_ constant. Later versions add kinds.
  uint32_t kind;
  uint32_t mode;
  neap_expiry expiry;
  // The name of the space, without a NUL.
  neap_bytes space;
  neap_bytes key;
  neap_bytes value;
} neap_change;

// Returns NEAP_FILTER_DROP for a key that should go. Anything else keeps it. The key and
// `candidate` are valid until it returns.
//
// It runs on a background thread or in neap_reclaim, on one thread at a time. See also
// convention 7.
typedef uint32_t (*neap_filter_callback)(void *context,
                                         const void *key,
                                         size_t key_len,
                                         neap_candidate *candidate);

// Lets go of the context of a merge operator or a filter. It may be NULL.
//
// It is called exactly once for each call that was given it, and the callback never runs with that
// context again. If that call fails, it is before that returns. Otherwise it is when the callback
// is replaced or removed, its space is dropped, or the database closes: in the call that does so,
// or else on the thread that is using the callback just then, and never later than the close.
typedef void (*neap_release_callback)(void *context);

// Works out a NEAP_MERGE_CUSTOM: writes the key's new value to `result`, and returns NEAP_OK.
// Anything else refuses the whole commit with NEAP_INVALID_ARGUMENT. For an absent key, value_len
// is NEAP_ABSENT. The bytes and `result` are valid until it returns.
//
// It runs on the thread that commits, and holds up all other writers. It may run more than once
// for one merge, so it should be quick and have no effects. See also convention 7.
typedef int32_t (*neap_merge_callback)(void *context,
                                       const void *key,
                                       size_t key_len,
                                       const void *value,
                                       size_t value_len,
                                       const void *operand,
                                       size_t operand_len,
                                       neap_merge_result *result);

// One change from a feed. Its bytes are the name of its space, without a NUL, its key and its
// value.
typedef struct {
  // The number of its commit. Numbers rise, but the engine's own commits leave gaps.
  uint64_t sequence;
  // NEAP_FEED_ENDS_COMMIT or 0. Later versions add flags.
  uint32_t flags;
  size_t space_len;
  // A merge shows as a put of its result, and a filter's drop as a delete. The expiry of a put
  // is NEAP_EXPIRY_NEVER or NEAP_EXPIRY_AT.
  neap_packed_change change;
} neap_feed_entry;

// Where a database stands in replication. It may grow; see convention 10.
typedef struct {
  neap_role role;
  // NEAP_REPLICA_HAS_LED or 0. Later versions add flags.
  uint32_t flags;
  // What all replicas of one database have in common. An empty one takes its primary's.
  uint64_t database;
  // What tells it from the other replicas. A copy gets a new one when it first opens as one.
  uint64_t node;
  // The latest epoch that it has led or followed, or 0.
  uint64_t epoch;
  // The last commit in its log.
  uint64_t sequence;
  // The last commit that its readers see. A power cut may set that back.
  uint64_t confirmed;
} neap_replica;

// One JSON document, in UTF-8 and on one line.
typedef struct {
  // It has no NUL at its end. It is empty where there is no document.
  neap_bytes json;
  // The id of an expired document, or else 0.
  uint64_t id;
} neap_document;

// What a call on a table gives. Only Neap makes one, and later versions may add to its end. It and
// all that it points to stay valid until neap_documents_free, whatever is closed meanwhile.
typedef struct {
  const neap_document *items;
  size_t count;
  // The bytes of all the items, in order and with nothing between.
  neap_bytes joined;
  // For a scan, the cursor of the first row that is not here. It is empty at the end.
  neap_bytes next;
} neap_documents;

// Is told how far a long call has come: at the start, about once a MiB, and at the end. It may be
// NULL. If it returns other than 0, the call stops with NEAP_CANCELLED, unless it is done.
//
// It runs on the calling thread and under no lock, so unlike other callbacks it may write.
typedef int32_t (*neap_progress_callback)(void *context, uint64_t done_bytes, uint64_t total_bytes);

// One loss. What its kind does not use is empty.
typedef struct {
  // A NEAP_LOSS_ constant. Later versions add kinds.
  uint32_t kind;
  // The name of the space, without a NUL.
  neap_bytes space;
  neap_bytes lower;
  neap_bytes upper;
  // All of that and its cause, in one line of UTF-8.
  const char *message;
} neap_finding;

// One line of Prometheus's text format. A histogram has several, whose names end in _bucket, _sum
// and _count.
typedef struct {
  // Such as neap_calls_total.
  const char *name;
  // For each label, in the order of their names: its name, a NUL, its value, and a NUL.
  neap_bytes labels;
  double value;
} neap_sample;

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
// something else is refused. Only one opener at a time may write; another gets NEAP_LOCKED. Any
// number may read beside it. The options, with the default first:
//
//   confirm_timeout=5s          How long a primary's write waits to be confirmed before it ends
//                               with NEAP_OUTCOME_UNKNOWN, in ms, s, m, h or d; or none.
//   create=true|false           With false, a missing database is NEAP_NOT_FOUND.
//   durability=synced|buffered  When a write returns, it is on disk; or it survives the death of
//                               the process, and is on disk within a second or at neap_sync.
//   feed_retention=4GiB         The most log to keep for a feed or a shipper that lags.
//   memory_budget=256MiB        The most heap to use, in B, KiB, MiB or GiB.
//   read_mode=mapped|pread      With pread, reads are slower, but a media error is NEAP_IO rather
//                               than SIGBUS.
//   read_only=false|true        With true, nothing on disk is created or changed, and the
//                               database is seen as it was at one moment of opening.
//   replication=off|sync|async  With sync or async, it opens as a backup; see neap_replica_promote.
//                               With sync, a write returns and is seen only once it is confirmed.
//                               With async it does not wait, and a failover may lose it.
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

// Syncs, checkpoints and releases the directory; see convention 5. A failure to do the first two
// leaves the database closed all the same.
neap_status neap_close(neap_db *db, neap_error **err);

// Closes the database, even if other handles on it remain, and frees this one. Call neap_close
// first to learn of a failure.
//
// Inside a callback it cannot close. The database then closes when the last of its other handles
// lets go of it, and that call may call back.
void neap_db_free(neap_db *db);

// Opens the space called `name`, which must not be empty. A missing one is created, in a synced
// commit whatever the durability. The options, with the default first:
//
//   create=true|false     With false, a missing space is NEAP_NOT_FOUND.
//   ttl=none|90s          How long keys live unless their put says otherwise: ms, s, m, h or d.
//   compression=none|lz4  With lz4, values over 128 bytes that shrink are stored compressed.
//   keep_newest=all|1:32  With COUNT:LENGTH, of the keys that share their first LENGTH bytes, all
//                         but the COUNT greatest are dropped, in the background or by neap_reclaim.
//
// The last three are stored with the space. Each one that is given replaces the stored one, in a
// synced commit, and the others are kept. A new ttl or compression applies to later writes.
neap_status neap_space_open(neap_db *db,
                            const char *name,
                            const char *options,
                            neap_space **space,
                            neap_error **err);

// The space's name, or "" for NULL. The string is valid until the handle is freed.
const char *neap_space_name(const neap_space *space);

// Copies the space's stored options, as text that neap_space_open takes but without a NUL, to
// `buffer`. Sets *len on NEAP_OK and on NEAP_BUFFER_TOO_SMALL.
neap_status neap_space_options(neap_space *space,
                               void *buffer,
                               size_t capacity,
                               size_t *len,
                               neap_error **err);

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

// Gives the usage of all the database's files but the manifest and its copy. `size` is
// `sizeof *usage`.
neap_status neap_db_usage(neap_db *db, neap_usage *usage, size_t size, neap_error **err);

// Gives the space's share of the database's files. `size` is `sizeof *usage`.
neap_status neap_space_usage(neap_space *space, neap_usage *usage, size_t size, neap_error **err);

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
// value_lens[*done] is its length. `value_lens` has room for `count` lengths. A call for the
// rest reads at a later moment, unless `space` is a snapshot's.
neap_status neap_get_many(neap_space *space,
                          const neap_bytes *keys,
                          size_t count,
                          void *buffer,
                          size_t capacity,
                          size_t *value_lens,
                          size_t *done,
                          neap_error **err);

// Lends the value of `key` where it lies, without a copy unless it is small or compressed, or
// returns NEAP_NOT_FOUND.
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

// Sets `key` to `value`. It expires if its space has a ttl.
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

// If `key` holds `expected`, sets it to `value`, atomically; otherwise returns NEAP_CONFLICT.
// An expected_len of NEAP_ABSENT expects no key, and a value_len of NEAP_ABSENT removes it.
neap_status neap_compare_and_swap(neap_space *space,
                                  const void *key,
                                  size_t key_len,
                                  const void *expected,
                                  size_t expected_len,
                                  const void *value,
                                  size_t value_len,
                                  neap_error **err);

// Sets `key` to `value` until `expiry`. A time that has passed leaves the key absent.
neap_status neap_put_expiring(neap_space *space,
                              const void *key,
                              size_t key_len,
                              const void *value,
                              size_t value_len,
                              neap_expiry expiry,
                              neap_error **err);

// Gives the expiry of `key`, as NEAP_EXPIRY_NEVER or NEAP_EXPIRY_AT, or returns NEAP_NOT_FOUND.
neap_status neap_get_expiry(neap_space *space,
                            const void *key,
                            size_t key_len,
                            neap_expiry *expiry,
                            neap_error **err);

// As neap_get_expiry for each of `count` keys in turn, into `expiries`, which has room for
// `count`. An absent key gets NEAP_EXPIRY_UNSET.
neap_status neap_get_expiry_many(neap_space *space,
                                 const neap_bytes *keys,
                                 size_t count,
                                 neap_expiry *expiries,
                                 neap_error **err);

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

// As neap_merge, and lends the new value until *pinned is freed.
neap_status neap_merge_and_get(neap_space *space,
                               const void *key,
                               size_t key_len,
                               uint32_t op,
                               const void *operand,
                               size_t operand_len,
                               neap_pinned **pinned,
                               const void **value,
                               size_t *value_len,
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

// Adds a change that sets `key` to `value` until `expiry`.
neap_status neap_batch_put_expiring(neap_batch *batch,
                                    neap_space *space,
                                    const void *key,
                                    size_t key_len,
                                    const void *value,
                                    size_t value_len,
                                    neap_expiry expiry,
                                    neap_error **err);

// Adds a merge, as neap_merge makes it, with what `key` holds after this batch's earlier changes.
neap_status neap_batch_merge(neap_batch *batch,
                             neap_space *space,
                             const void *key,
                             size_t key_len,
                             uint32_t op,
                             const void *operand,
                             size_t operand_len,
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

// Adds the condition that, just before the commit, `key` holds `value`, or is absent if value_len
// is NEAP_ABSENT. It counts towards the batch's limits, but is not among its changes.
neap_status neap_batch_require(neap_batch *batch,
                               neap_space *space,
                               const void *key,
                               size_t key_len,
                               const void *value,
                               size_t value_len,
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

// As neap_batch_add_many, for every kind of change and for conditions. What an entry's kind does
// not use must be zero.
neap_status neap_batch_add_changes(neap_batch *batch,
                                   neap_space *space,
                                   const void *entries,
                                   size_t entries_len,
                                   const neap_packed_change *changes,
                                   size_t count,
                                   size_t *done,
                                   neap_error **err);

// The number of changes, or 0 for NULL.
size_t neap_batch_count(const neap_batch *batch);

// The length of all keys, bounds and values together, those of conditions too, or 0 for NULL.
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

// Empties the batch and lets go of its spaces, but keeps its memory for reuse. NULL does nothing.
void neap_batch_clear(neap_batch *batch);

// Frees a batch.
void neap_batch_free(neap_batch *batch);

// Applies all of the batch or none of it, and leaves the batch as it is. Returns NEAP_CONFLICT if
// one of its conditions does not hold.
//
// `flags` is NEAP_COMMIT_SYNCED, NEAP_COMMIT_BUFFERED, or 0 for the database's durability.
// *sequence gets the commit's number, unless `sequence` is NULL. A batch without changes commits
// nothing, and gives the number of the last commit.
neap_status neap_commit(neap_db *db,
                        const neap_batch *batch,
                        uint32_t flags,
                        uint64_t *sequence,
                        neap_error **err);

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
// Every read of keys takes *view. Writes, and calls for a space's options, usage or callbacks,
// return NEAP_READ_ONLY. Free it with neap_space_free.
neap_status neap_snapshot_space(neap_snapshot *snapshot,
                                neap_space *space,
                                neap_space **view,
                                neap_error **err);

// Frees a snapshot. The spaces that it gave go on seeing its moment.
void neap_snapshot_free(neap_snapshot *snapshot);

// Begins a transaction.
neap_status neap_transaction_begin(neap_db *db, neap_transaction **transaction, neap_error **err);

// As neap_get. Unless the transaction wrote `key` first, its commit requires that the key still
// holds what was read, or is still absent.
neap_status neap_transaction_get(neap_transaction *transaction,
                                 neap_space *space,
                                 const void *key,
                                 size_t key_len,
                                 void *buffer,
                                 size_t capacity,
                                 size_t *value_len,
                                 neap_error **err);

// As neap_transaction_get for `count` keys, which are answered as neap_get_many answers them.
neap_status neap_transaction_get_many(neap_transaction *transaction,
                                      neap_space *space,
                                      const neap_bytes *keys,
                                      size_t count,
                                      void *buffer,
                                      size_t capacity,
                                      size_t *value_lens,
                                      size_t *done,
                                      neap_error **err);

// Sets `key` to `value`.
neap_status neap_transaction_put(neap_transaction *transaction,
                                 neap_space *space,
                                 const void *key,
                                 size_t key_len,
                                 const void *value,
                                 size_t value_len,
                                 neap_error **err);

// Sets `key` to `value` until `expiry`. The transaction itself sees it whatever the time.
neap_status neap_transaction_put_expiring(neap_transaction *transaction,
                                          neap_space *space,
                                          const void *key,
                                          size_t key_len,
                                          const void *value,
                                          size_t value_len,
                                          neap_expiry expiry,
                                          neap_error **err);

// Removes `key`.
neap_status neap_transaction_delete(neap_transaction *transaction,
                                    neap_space *space,
                                    const void *key,
                                    size_t key_len,
                                    neap_error **err);

// As neap_batch_add_changes, for NEAP_CHANGE_PUT and NEAP_CHANGE_DELETE alone.
neap_status neap_transaction_add_changes(neap_transaction *transaction,
                                         neap_space *space,
                                         const void *entries,
                                         size_t entries_len,
                                         const neap_packed_change *changes,
                                         size_t count,
                                         size_t *done,
                                         neap_error **err);

// Applies the transaction's writes, with `flags` and `sequence` as in neap_commit. Returns
// NEAP_CONFLICT if a key that it read no longer holds what it read; run it again in a new one.
//
// Unless `flags` is refused, this ends the transaction whatever the result: it can only be freed.
neap_status neap_transaction_commit(neap_transaction *transaction,
                                    uint32_t flags,
                                    uint64_t *sequence,
                                    neap_error **err);

// Frees a transaction. If it has not been committed, its writes are discarded.
void neap_transaction_free(neap_transaction *transaction);

// Sets or replaces the space's filter, until the database closes. Soon after, again as writes
// add up, and in neap_reclaim, it is shown all the space's keys in order. Its drops are logged
// deletes. If it falls behind, the space's writers are slowed.
neap_status neap_space_set_filter(neap_space *space,
                                  neap_filter_callback callback,
                                  void *context,
                                  neap_release_callback release,
                                  neap_error **err);

// Removes the space's filter, if it has one, and waits for it if it is running.
neap_status neap_space_remove_filter(neap_space *space, neap_error **err);

// Lends the candidate's value until the filter returns. It is read only if this is called, and if
// reading fails, the key is kept whatever the filter says.
neap_status neap_candidate_value(neap_candidate *candidate,
                                 const void **value,
                                 size_t *value_len,
                                 neap_error **err);

// Sets or replaces the space's merge operator, for all handles, until the database closes. Reading
// what was merged never needs it.
neap_status neap_space_set_merge_operator(neap_space *space,
                                          neap_merge_callback callback,
                                          void *context,
                                          neap_release_callback release,
                                          neap_error **err);

// Adds bytes to the end of the new value.
neap_status neap_merge_result_append(neap_merge_result *result,
                                     const void *bytes,
                                     size_t bytes_len,
                                     neap_error **err);

// Opens a feed of the commits after `sequence`, such as a snapshot's. It keeps the log only while
// it is open, so earlier commits are there only as far as the log still holds them.
neap_status neap_feed_open(neap_db *db, uint64_t sequence, neap_feed **feed, neap_error **err);

// Describes up to `max_count` changes in `entries`, packs their bytes in `buffer` without padding,
// and sets *count to their number. `max_count` must be at least 1. A commit may span several
// calls.
//
// NEAP_OK means one change or more. If none is ready, it waits up to `timeout_ms`, which may be 0
// or NEAP_FOREVER, and then returns NEAP_TIMEOUT. Buffered commits that it would wait for are
// synced at once, and neap_close ends the wait with NEAP_CLOSED. If the first change does not fit,
// the result is NEAP_BUFFER_TOO_SMALL, entries[0] describes it, and it is left for the next call,
// as is an error that follows some changes. NEAP_FELL_BEHIND means that the next ones are gone.
neap_status neap_feed_read(neap_feed *feed,
                           uint64_t timeout_ms,
                           void *buffer,
                           size_t capacity,
                           neap_feed_entry *entries,
                           size_t max_count,
                           size_t *count,
                           neap_error **err);

// The sequence number of the last commit that has been read to its end, or 0 for NULL.
uint64_t neap_feed_position(const neap_feed *feed);

// Frees a feed. A named consumer stays where it last acknowledged.
void neap_feed_free(neap_feed *feed);

// Opens a feed of the changes that the consumer `name` has not acknowledged. A new consumer starts
// at the last commit. The log is kept for it across restarts, until it is removed.
neap_status neap_consumer_open(neap_db *db, const char *name, neap_feed **feed, neap_error **err);

// Records, in a synced commit, that the consumer of a feed from neap_consumer_open is done with
// every commit up to `sequence`. Returns NEAP_NOT_FOUND if the consumer has been removed.
//
// A number that is not past the recorded one changes nothing. One past the feed's position makes
// it skip ahead: after NEAP_FELL_BEHIND, catch up from a snapshot and acknowledge that one's
// number.
neap_status neap_feed_acknowledge(neap_feed *feed, uint64_t sequence, neap_error **err);

// Copies the names of all consumers, in order and each followed by a NUL, to `buffer`, and the
// last commit that each has acknowledged to `positions`, which has room for `max_count`.
//
// Sets *len to the names' length together, and *count to their number, on NEAP_OK and on
// NEAP_BUFFER_TOO_SMALL.
neap_status neap_consumer_list(neap_db *db,
                               void *buffer,
                               size_t capacity,
                               size_t *len,
                               uint64_t *positions,
                               size_t max_count,
                               size_t *count,
                               neap_error **err);

// Forgets the consumer `name` and keeps no more log for it, or returns NEAP_NOT_FOUND.
neap_status neap_consumer_remove(neap_db *db, const char *name, neap_error **err);

// Says where any database stands. `size` is `sizeof *replica`. It waits for a change of role or a
// neap_replica_apply that is under way.
neap_status neap_replica_state(neap_db *db, neap_replica *replica, size_t size, neap_error **err);

// Makes the database the primary of `epoch`, and sets *led, unless that is NULL, to the epoch that
// it now leads. With 0, that is the one that it has led already, or else the next. You must never
// let two databases lead the same epoch.
//
// An epoch that is over, or that it has followed, is NEAP_SUPERSEDED. With replication=off, this
// and the other calls that change a replica are NEAP_INVALID_ARGUMENT.
//
// Its log may end in commits that the last primary acknowledged, but that it has not heard were
// confirmed. Writes wait until they are. So does neap_sync: call that before you serve reads.
neap_status neap_replica_promote(neap_db *db, uint64_t epoch, uint64_t *led, neap_error **err);

// Makes the database a backup, if it is not one. Writes that wait to be confirmed end with
// NEAP_OUTCOME_UNKNOWN, and its shippers' reads with NEAP_SUPERSEDED.
neap_status neap_replica_demote(neap_db *db, neap_error **err);

// Copies to `buffer` what a backup sends its primary, for neap_shipper_open. The bytes are opaque,
// and fewer than 1024. Sets *len on NEAP_OK and on NEAP_BUFFER_TOO_SMALL.
neap_status neap_replica_position(neap_db *db,
                                  void *buffer,
                                  size_t capacity,
                                  size_t *len,
                                  neap_error **err);

// Has a backup take any number of whole shipments, laid end to end, and sets *sequence, unless
// that is NULL, to its last commit, which is durable. What it has already is skipped, so a
// shipment may come twice. If one fails, those before it stay applied.
//
// One that is damaged, leaves a gap or is of another database is NEAP_INVALID_ARGUMENT, as is any
// on a primary. One from an epoch that is over is NEAP_SUPERSEDED, and one in a newer format is
// NEAP_UNSUPPORTED. Commits that a new primary lacks are first set aside, in a file in the
// database's directory; if readers have seen any of them, the result is NEAP_DIVERGED.
neap_status neap_replica_apply(neap_db *db,
                               const void *shipments,
                               size_t shipments_len,
                               uint64_t *sequence,
                               neap_error **err);

// Tells the primary of `epoch` that enough backups have every commit up to `sequence`: their
// writes return, and readers see them. Count only what neap_replica_apply has given for a shipment
// of that epoch. A number that is confirmed already changes nothing. If the database is not the
// primary of that epoch, the result is NEAP_SUPERSEDED.
neap_status neap_replica_confirm(neap_db *db, uint64_t epoch, uint64_t sequence, neap_error **err);

// Opens a shipper on a primary, for the backup whose neap_replica_position gave `position`. Open a
// new one, from a new position, whenever a shipment may have been lost.
//
//   NEAP_FELL_BEHIND       The backup must start again from a copy that neap_backup makes.
//   NEAP_INVALID_ARGUMENT  The position is damaged, or is of another database.
//   NEAP_DIVERGED          The backup has other commits in this same epoch.
//   NEAP_SUPERSEDED        The database is not the primary; or the backup has seen a later epoch,
//                          and this call has demoted the database.
neap_status neap_shipper_open(neap_db *db,
                              const void *position,
                              size_t position_len,
                              neap_shipper **shipper,
                              neap_error **err);

// Lends the next shipment, for neap_replica_apply: about 1 MiB of commits at most, or one that is
// longer, or only the news that more are confirmed. The bytes are opaque and never empty. They are
// valid until the next read of this shipper, which reuses their memory, or until it is freed.
//
// The first is ready at once. For a later one it waits up to `timeout_ms`, which may be 0 or
// NEAP_FOREVER, and then returns NEAP_TIMEOUT. It ships only durable commits, and syncs them for
// that. neap_close ends a wait with NEAP_CLOSED. A change of role or epoch ends it, and every
// later read, with NEAP_SUPERSEDED. NEAP_FELL_BEHIND means that the next commits are gone.
neap_status neap_shipper_read(neap_shipper *shipper,
                              uint64_t timeout_ms,
                              const void **shipment,
                              size_t *shipment_len,
                              neap_error **err);

// The last commit that has been shipped, or that the backup shared at the start; 0 for NULL.
uint64_t neap_shipper_position(const neap_shipper *shipper);

// Frees a shipper, and keeps no more log for it.
void neap_shipper_free(neap_shipper *shipper);

// Frees the answer of a call on a table.
void neap_documents_free(neap_documents *documents);

// Opens the table called `name`, which has no slash. With a NULL `definition`, a missing table is
// NEAP_NOT_FOUND. Otherwise the table is created, or changed to fit, in a synced commit:
//
//   {"fields": {"room": "string", "user": "string", "until": "integer"},
//    "hashKey": "room", "sortKey": "user", "expireKey": "until", "expireKeyRequired": false,
//    "subIndices": {"rooms": {"hashKey": "user", "sortKey": "until"}}, "eventTtl": 86400000}
//
// Only the fields and hash keys are required. The expire key counts milliseconds since the Unix
// epoch. An expired document is kept for eventTtl ms, and until every subscriber is done with it.
//
// Fields and sub-indices may be added and removed. That reads every row, and the table's writers
// wait meanwhile. Unless the table is empty, any other change to its keys, types or indices is
// refused with the difference named, as is one that a stored row does not satisfy.
neap_status neap_table_open(neap_db *db,
                            const char *name,
                            const char *definition,
                            neap_table **table,
                            neap_error **err);

// Copies the table's definition, as JSON without a NUL, to `buffer`. Sets *len on NEAP_OK and on
// NEAP_BUFFER_TOO_SMALL.
neap_status neap_table_definition(neap_table *table,
                                  void *buffer,
                                  size_t capacity,
                                  size_t *len,
                                  neap_error **err);

// Gives the number of rows in the table, or unless `index` is NULL in that sub-index, in constant
// time. A row that is due counts until it is removed, which neap_table_expire does at once.
neap_status neap_table_count(neap_table *table,
                             const char *index,
                             uint64_t *count,
                             neap_error **err);

// As neap_space_list, for the names of all tables.
neap_status neap_table_list(neap_db *db,
                            void *buffer,
                            size_t capacity,
                            size_t *len,
                            neap_error **err);

// Removes the table called `name` with its rows, expiries and subscribers, in a synced commit, or
// returns NEAP_NOT_FOUND. Its handles then give NEAP_SPACE_DROPPED, and must still be freed.
neap_status neap_table_drop(neap_db *db, const char *name, neap_error **err);

// Frees the handle. The table and its data stay.
void neap_table_free(neap_table *table);

// Inserts or updates one row, as the JSON {"$set": {...}, "$setOnInsert": {...}} says. Either part
// may be left out, and either may hold the row's keys.
//
// A new row gets the fields of both, those of $setOnInsert winning. A row that is there gets the
// fields of $set, each as a whole, and keeps its others. The row and its index entries change in
// one commit. It gives two documents: the old one, which is empty for a new row, and the new one.
neap_status neap_table_upsert(neap_table *table,
                              const void *json,
                              size_t json_len,
                              neap_documents **documents,
                              neap_error **err);

// As neap_table_upsert for each item of a JSON array in turn, all in one commit. The rows, old
// and new, may take 256 MiB.
neap_status neap_table_upsert_many(neap_table *table,
                                   const void *json,
                                   size_t json_len,
                                   neap_documents **documents,
                                   neap_error **err);

// Gives the document of a row, or returns NEAP_NOT_FOUND.
//
// A key is plain UTF-8, not JSON, and an integer is its decimal digits. If the table has no sort
// key, `sort_len` is NEAP_ABSENT.
neap_status neap_table_get(neap_table *table,
                           const void *hash,
                           size_t hash_len,
                           const void *sort,
                           size_t sort_len,
                           neap_documents **documents,
                           neap_error **err);

// As neap_table_get, but also removes the row. That is not an expiry.
neap_status neap_table_delete(neap_table *table,
                              const void *hash,
                              size_t hash_len,
                              const void *sort,
                              size_t sort_len,
                              neap_documents **documents,
                              neap_error **err);

// Gives a page of up to `limit` rows, perhaps none, as they were at one moment. They are in the
// order of the table's keys, or unless `index` is NULL of that sub-index's, with rows that lack its
// sort key first and ties in the table's order.
//
// They are those with the key `hash`, from the sort key `start` on, which is included in either
// direction. A length of NEAP_ABSENT leaves out the start, or both. For the next page, pass this
// one's `next` as `start`, with NEAP_TABLE_RESUME.
neap_status neap_table_scan(neap_table *table,
                            const char *index,
                            const void *hash,
                            size_t hash_len,
                            const void *start,
                            size_t start_len,
                            size_t limit,
                            uint32_t flags,
                            neap_documents **documents,
                            neap_error **err);

// Keeps expired documents for the subscriber `name` until it acknowledges them, across restarts.
// Sets *position to the id after which it has yet to read; for a new one, that is before all that
// are still kept.
neap_status neap_table_subscribe(neap_table *table,
                                 const char *name,
                                 uint64_t *position,
                                 neap_error **err);

// Gives up to `limit` of the expired documents that follow the id `after`, or with 0 the oldest
// that are kept. Unless the database is read-only, it syncs them first. Ids rise by one, are below
// 2^53, and are never given to another document, so they serve to notice a second delivery.
//
// NEAP_OK means one document or more. If none is ready, it waits up to `timeout_ms`, which may be
// 0 or NEAP_FOREVER, and then returns NEAP_TIMEOUT. neap_close ends the wait with NEAP_CLOSED.
// NEAP_FELL_BEHIND means that the next ones are gone, which cannot happen to a subscriber.
neap_status neap_table_expired(neap_table *table,
                               uint64_t after,
                               size_t limit,
                               uint64_t timeout_ms,
                               neap_documents **documents,
                               neap_error **err);

// Records that a subscriber is done with every document up to `id`, or returns NEAP_NOT_FOUND.
// This is not synced, so after a power cut the last few may come again.
neap_status neap_table_acknowledge(neap_table *table,
                                   const char *name,
                                   uint64_t id,
                                   neap_error **err);

// Forgets a subscriber and keeps no more documents for it, or returns NEAP_NOT_FOUND.
neap_status neap_table_unsubscribe(neap_table *table, const char *name, neap_error **err);

// As neap_consumer_list, for a table's subscribers and the last id that each has acknowledged.
// There are at most NEAP_MAX_CONSUMERS.
neap_status neap_table_subscribers(neap_table *table,
                                   void *buffer,
                                   size_t capacity,
                                   size_t *len,
                                   uint64_t *positions,
                                   size_t max_count,
                                   size_t *count,
                                   neap_error **err);

// Removes now the rows that are due, and the expired documents that need not be kept. This also
// happens by itself.
neap_status neap_table_expire(neap_table *table, neap_error **err);

// Checks every checksum in the database, and its index against its log, while writes go on.
// Returns NEAP_CORRUPT if anything is wrong, with an error that lists a problem on each line.
neap_status neap_verify(neap_db *db,
                        neap_progress_callback progress,
                        void *context,
                        neap_error **err);

// Makes the directory `path` a durable copy of the database as it is now, while writes go on.
// *sequence gets the number of the last commit in it, unless `sequence` is NULL.
//
// The directory must be missing, empty, or an earlier backup of this database that has not been
// written to and is not open. That is brought up to date, and stays whole if the call fails. A first backup that
// fails cannot be opened, and may be made again. On the same file system, files that never change
// are hard links, unless `flags` is NEAP_BACKUP_NO_LINKS.
neap_status neap_backup(neap_db *db,
                        const char *path,
                        uint32_t flags,
                        neap_progress_callback progress,
                        void *context,
                        uint64_t *sequence,
                        neap_error **err);

// Copies all that can be read of the database in `path` to a new one in `destination`, which must
// be missing or empty. Nothing in `path` is changed, and no writer may have it open. Returns
// NEAP_NOT_FOUND if there is no database.
//
// *report says what was lost, and what may be missing or out of date. Until the call has
// succeeded, `destination` cannot be opened, and another repair into it starts again.
neap_status neap_repair(const char *path,
                        const char *destination,
                        neap_progress_callback progress,
                        void *context,
                        neap_report **report,
                        neap_error **err);

// Describes the finding at `index`, or returns NEAP_DONE past the last. If there are none, the new
// database holds exactly what the old one did. The bytes are valid until the report is freed.
neap_status neap_report_finding(const neap_report *report,
                                size_t index,
                                neap_finding *finding,
                                neap_error **err);

// Frees a report.
void neap_report_free(neap_report *report);

// Copies the metrics, in Prometheus's text format and without a NUL, to `buffer`.
//
// Sets *len on NEAP_OK and on NEAP_BUFFER_TOO_SMALL. The text grows with the counts, so leave some
// room when you try again.
neap_status neap_metrics(neap_db *db, void *buffer, size_t capacity, size_t *len, neap_error **err);

// Takes the same metrics as numbers. They do not keep the database open.
neap_status neap_samples_take(neap_db *db, neap_samples **samples, neap_error **err);

// Gives the sample at `index`, or returns NEAP_DONE past the last. Its bytes are valid until
// `samples` is freed.
neap_status neap_samples_get(const neap_samples *samples,
                             size_t index,
                             neap_sample *sample,
                             neap_error **err);

// Frees samples.
void neap_samples_free(neap_samples *samples);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NEAP_H */
