// A command's arguments and results.

#include "runner.h"

#include <inttypes.h>

static const char DIGITS[] = "0123456789abcdef";

neap_bytes *args;
size_t arg_count;
FILE *results;

static int digit_value(char digit) {
  return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static neap_bytes decode(const char *word) {
  if (*word == '-')
    return (neap_bytes){nullptr, NEAP_ABSENT};
  size_t len = strlen(word) / 2;
  unsigned char *bytes = scratch(len + 1);
  for (size_t i = 0; i < len; i++)
    bytes[i] = (unsigned char)(digit_value(word[2 * i + 1]) << 4 | digit_value(word[2 * i + 2]));
  return (neap_bytes){bytes, len};
}

void read_args(char *words) {
  arg_count = 0;
  for (const char *rest = words; rest; rest = strchr(rest + 1, ' '))
    arg_count++;
  args = scratch(arg_count * sizeof *args);
  for (neap_bytes *arg = args; words; arg++)
    *arg = decode(strsep(&words, " "));
}

const char *text(size_t index) {
  if (index >= arg_count || !args[index].data)
    give_up("bad command", "an argument is missing");
  return args[index].data;
}

uint64_t number(size_t index) {
  return strtoull(text(index), nullptr, 10);
}

uint32_t choose(const char *word, const char *const *names, size_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (names[i] && strcmp(names[i], word) == 0)
      return i;
  give_up("unknown word", word);
}

const char *with_option(const char *options, const char *option) {
  if (!options)
    return option;
  char *joined = scratch(strlen(options) + strlen(option) + 2);
  sprintf(joined, "%s,%s", options, option);
  return joined;
}

void say(const void *data, size_t len) {
  if (len == NEAP_ABSENT) {
    fputs(" -", results);
    return;
  }
  const unsigned char *bytes = data;
  char *hex = scratch(2 * len + 1);
  for (size_t i = 0; i < len; i++) {
    hex[2 * i] = DIGITS[bytes[i] >> 4];
    hex[2 * i + 1] = DIGITS[bytes[i] & 15];
  }
  fprintf(results, " x%s", hex);
}

void say_text(const char *string) {
  say(string, string ? strlen(string) : NEAP_ABSENT);
}

void say_number(uint64_t value) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRIu64, value);
  say_text(digits);
}

neap_status say_if_found(neap_status status, const void *data, size_t len) {
  if (status != NEAP_OK && status != NEAP_NOT_FOUND)
    return status;
  say(data, status == NEAP_OK ? len : NEAP_ABSENT);
  return NEAP_OK;
}
