// Merges, which combine an operand with a key's value.

#ifndef NEAP_MERGE_HPP
#define NEAP_MERGE_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "detail/bytes.hpp"
#include "detail/call.hpp"

namespace neap {

enum class MergeOp : std::uint32_t {
  add = NEAP_MERGE_ADD,       // The sum of two encode_u64. It wraps, so it serves signed ones too.
  max = NEAP_MERGE_MAX,       // The greater of two encode_u64.
  append = NEAP_MERGE_APPEND, // The value and then the operand.
  custom = NEAP_MERGE_CUSTOM, // What the space's MergeOperator returns.
};

// Eight bytes, the least significant first.
[[nodiscard]] inline std::string encode_u64(std::uint64_t number) {
  std::string bytes(sizeof number, '\0');
  for (char &byte : bytes) {
    byte = static_cast<char>(number & 0xff);
    number >>= 8;
  }
  return bytes;
}

[[nodiscard]] inline std::uint64_t decode_u64(std::string_view bytes) {
  std::uint64_t number = 0;
  if (bytes.size() != sizeof number)
    throw InvalidArgument("a 64-bit integer has 8 bytes, not " + std::to_string(bytes.size()));
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte)
    number = number << 8 | static_cast<unsigned char>(*byte);
  return number;
}

// Returns the key's new value, or throws: then nothing is committed, and the call that merged or
// committed throws the same exception.
//
// It runs on the thread that commits, holds up all other writers, and may run more than once for
// one merge. So it should be quick and have no effects.
using MergeOperator = std::move_only_function<std::string(
    std::string_view key, std::optional<std::string_view> value, std::string_view operand)>;

namespace detail {

inline std::int32_t run_merge_operator(void *merge, const void *key, std::size_t key_len,
                                       const void *value, std::size_t value_len,
                                       const void *operand, std::size_t operand_len,
                                       neap_merge_result *result) noexcept {
  try {
    const std::string merged = (*static_cast<MergeOperator *>(merge))(
        view(key, key_len), view_if_any(value, value_len), view(operand, operand_len));
    return call(neap_merge_result_append, result, merged.data(), merged.size());
  } catch (...) {
    Relay::pass_current_exception();
    return NEAP_INVALID_ARGUMENT;
  }
}

} // namespace detail
} // namespace neap

#endif
