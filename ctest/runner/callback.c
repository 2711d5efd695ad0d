// The suite's merge operator and filter.

#include "runner.h"

static int32_t join(void *, const void *key, size_t key_len, const void *value, size_t value_len,
                    const void *operand, size_t operand_len, neap_merge_result *result) {
  bool is_absent = value_len == NEAP_ABSENT;
  neap_bytes start = is_absent ? (neap_bytes){key, key_len} : (neap_bytes){value, value_len};
  return operand_len == 0 || neap_merge_result_append(result, start.data, start.len, nullptr) ||
         neap_merge_result_append(result, is_absent ? ":" : ",", 1, nullptr) ||
         neap_merge_result_append(result, operand, operand_len, nullptr);
}

static bool is(const void *data, size_t len, const char *string) {
  return len == strlen(string) && memcmp(data, string, len) == 0;
}

static uint32_t sift(void *, const void *key, size_t key_len, neap_candidate *candidate) {
  if (is(key, key_len, "old"))
    return NEAP_FILTER_DROP;
  neap_bytes value;
  bool is_read = neap_candidate_value(candidate, &value.data, &value.len, nullptr) == NEAP_OK;
  return is_read && is(value.data, value.len, "stale") ? NEAP_FILTER_DROP : NEAP_FILTER_KEEP;
}

COMMAND(set_merge_operator) {
  return neap_space_set_merge_operator(handle(0, SPACE), join, nullptr, nullptr, &err);
}

COMMAND(set_filter) {
  return neap_space_set_filter(handle(0, SPACE), sift, nullptr, nullptr, &err);
}

COMMAND(remove_filter) {
  return neap_space_remove_filter(handle(0, SPACE), &err);
}
