// The C runner of the shared suite. ../README.md lists the commands.

#ifndef RUNNER_H
#define RUNNER_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <neap.h>

// Defines a command. Each underscore in `name` is a hyphen in the cases.
#define COMMAND(name)                                                                              \
  static neap_status command_##name();                                                             \
  [[gnu::constructor]] static void add_##name() {                                                  \
    add_command(#name, command_##name);                                                            \
  }                                                                                                \
  static neap_status command_##name(void)

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Argument `index` as bytes: two arguments.
#define BYTES(index) args[index].data, args[index].len

// main.c

// Every call gets `&err`.
extern neap_error *err;
// Whether to use the bulk calls where the API has two forms. RUNNER_BULK=1 asks for that.
extern bool prefers_bulk;

void add_command(const char *name, neap_status (*run)());
[[noreturn]] void give_up(const char *problem, const char *subject);
// Zeroed memory that lasts until the command has been answered.
void *scratch(size_t len);

// words.c

// A NUL follows each, and an absent one has the length NEAP_ABSENT.
extern neap_bytes *args;
extern size_t arg_count;
// Where the results gather, to be sent if the command succeeds.
extern FILE *results;

// Sets `args` from the words of a line.
void read_args(char *words);
const char *text(size_t index);
uint64_t number(size_t index);
// The place of `word` among `names`, some of which may be NULL.
uint32_t choose(const char *word, const char *const *names, size_t count);
// Adds `option` to the comma-separated `options`.
const char *with_option(const char *options, const char *option);

void say(const void *data, size_t len);
void say_text(const char *string);
void say_number(uint64_t value);
// Says the bytes on NEAP_OK, or turns NEAP_NOT_FOUND into an absent value.
neap_status say_if_found(neap_status status, const void *data, size_t len);

// handles.c

typedef enum {
  RESOURCES,
  DB,
  SPACE,
  ITER,
  SNAPSHOT,
  BATCH,
  TRANSACTION,
  FEED,
  SHIPPER,
  TABLE
} handle_kind;

// On NEAP_OK, gives `pointer` the name that is the first argument.
neap_status keep(neap_status status, handle_kind kind, void *pointer);
void *handle_named(const char *name, handle_kind kind);
void *handle(size_t index, handle_kind kind);

// change.c

// These read an argument. One that may be left out then gives the default.
neap_expiry expiry_arg(size_t index);
uint32_t op_arg(size_t index);
uint32_t durability_arg(size_t index);

// The upper bound of a range delete, and its flags: three arguments.
#define UPPER_AND_FLAGS(index)                                                                     \
  args[index].data, args[index].data ? args[index].len : 0,                                        \
      args[index].data ? 0 : NEAP_DELETE_TO_END

const char *expiry_text(neap_expiry expiry);
void say_change(neap_change change);
// Gives `change` the lengths of the key and value that are arguments 2 and `value_index`, if that
// is not 0, and returns their bytes, packed.
neap_bytes pack(neap_packed_change *change, size_t value_index);

// feed.c

// Says the names and positions that `call`, which is like neap_consumer_list, gives of `subject`.
#define SAY_POSITIONS(call, subject)                                                               \
  size_t len = 0, count = 0;                                                                       \
  char *name;                                                                                      \
  uint64_t *positions;                                                                             \
  neap_status status;                                                                              \
  do {                                                                                             \
    name = scratch(len);                                                                           \
    positions = scratch(count * sizeof *positions);                                                \
    status = call(subject, name, len, &len, positions, count, &count, &err);                       \
  } while (status == NEAP_BUFFER_TOO_SMALL);                                                       \
  for (size_t i = 0; status == NEAP_OK && i < count; i++, name += strlen(name) + 1) {              \
    say_text(name);                                                                                \
    say_number(positions[i]);                                                                      \
  }                                                                                                \
  return status

// read.c

// These read through `transaction`, unless it is NULL. The space is argument `index`, and the keys
// follow it.
neap_status get_one(neap_transaction *transaction, size_t index);
neap_status get_many(neap_transaction *transaction, size_t index);

#endif
