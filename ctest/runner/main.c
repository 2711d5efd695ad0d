// Answers one line with one line.

#include "runner.h"

static constexpr size_t MAX_COMMANDS = 256;

static struct {
  const char *name;
  neap_status (*run)();
} commands[MAX_COMMANDS];
static size_t command_count;

typedef struct block {
  struct block *earlier;
  max_align_t bytes[];
} block;

static block *latest_block;

neap_error *err;
bool prefers_bulk;

void add_command(const char *name, neap_status (*run)()) {
  if (command_count == MAX_COMMANDS)
    give_up("no room for the command", name);
  commands[command_count].name = name;
  commands[command_count++].run = run;
}

[[noreturn]] void give_up(const char *problem, const char *subject) {
  fprintf(stderr, "%s: %s\n", problem, subject);
  _Exit(2);
}

void *scratch(size_t len) {
  block *made = calloc(1, sizeof *made + len);
  if (!made)
    give_up("out of memory", "scratch");
  made->earlier = latest_block;
  latest_block = made;
  return made->bytes;
}

static void free_scratch() {
  while (latest_block) {
    block *earlier = latest_block->earlier;
    free(latest_block);
    latest_block = earlier;
  }
}

static neap_status run(char *line) {
  char *name = strsep(&line, " ");
  for (char *hyphen; (hyphen = strchr(name, '-'));)
    *hyphen = '_';
  read_args(line);
  for (size_t i = 0; i < command_count; i++)
    if (strcmp(commands[i].name, name) == 0)
      return commands[i].run();
  give_up("unknown command", name);
}

// Holds the library to its word that failures set an error, and that nothing else does.
static void check_error(neap_status status) {
  bool is_answer = status <= NEAP_CONFLICT || status == NEAP_TIMEOUT;
  if (is_answer ? err != nullptr : neap_error_status(err) != status)
    give_up("the error does not suit the status", neap_status_name(status));
}

static void answer(char *line) {
  char *said;
  size_t said_len;
  results = open_memstream(&said, &said_len);
  neap_status status = run(line);
  check_error(status);
  fclose(results);

  results = stdout;
  printf("%s%s", neap_status_name(status) + strlen("NEAP_"), status == NEAP_OK ? said : "");
  if (err)
    say_text(neap_error_message(err));
  putchar('\n');
  fflush(stdout);

  neap_error_free(err);
  err = nullptr;
  free(said);
  free_scratch();
}

int main() {
  const char *bulk = getenv("RUNNER_BULK");
  prefers_bulk = bulk && strcmp(bulk, "1") == 0;
  char *line = nullptr;
  size_t capacity = 0;
  while (getline(&line, &capacity, stdin) > 0) {
    *strchrnul(line, '\n') = 0;
    answer(line);
  }
  free(line);
  return 0;
}
