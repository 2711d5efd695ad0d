// Reads many rows in one call.

#ifndef NEAP_DETAIL_PAGE_HPP
#define NEAP_DETAIL_PAGE_HPP

#include <algorithm>
#include <cstddef>
#include <vector>

#include "bytes.hpp"

namespace neap::detail {

// The library gives each row as a Head and packed bytes. `Format` has the `size` of a head's bytes,
// and can `unpack` them as a Row.
template <class Head, class Row, class Format>
class Page {
public:
  // `read(buffer, capacity, heads, max_count, &count)` makes the call.
  template <class Read>
  const std::vector<Row> &fill(std::size_t max_count, Read read) {
    rows_.clear();
    heads_.resize(std::min(max_count, max_rows));
    buffer_.reserve(heads_.size() * bytes_per_row);
    std::size_t count = 0;
    neap_status status = NEAP_OK;
    while ((status = read(buffer_.data(), buffer_.size(), heads_.data(), heads_.size(), &count)) ==
           NEAP_BUFFER_TOO_SMALL)
      buffer_.reserve(Format::size(heads_[0]));
    const char *packed = buffer_.data();
    for (std::size_t i = 0; status == NEAP_OK && i < count; i++)
      rows_.push_back(Format::unpack(heads_[i], packed));
    return rows_;
  }

private:
  static constexpr std::size_t max_rows = 4096;
  static constexpr std::size_t bytes_per_row = 1024;

  Buffer buffer_;
  std::vector<Head> heads_;
  std::vector<Row> rows_;
};

} // namespace neap::detail

#endif
