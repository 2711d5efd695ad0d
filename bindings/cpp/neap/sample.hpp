// Metrics as numbers.

#ifndef NEAP_SAMPLE_HPP
#define NEAP_SAMPLE_HPP

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "detail/bytes.hpp"
#include "detail/open.hpp"

namespace neap {

// One line of Prometheus's text format. A histogram has several, whose names end in _bucket, _sum
// and _count.
struct Sample {
  std::string name{};
  std::map<std::string, std::string, std::less<>> labels{};
  double value{};
};

namespace detail {

inline Sample to_sample(const neap_sample &native) {
  Sample sample{native.name, {}, native.value};
  std::string_view rest = view(native.labels.data, native.labels.len);
  const auto next = [&rest] {
    std::string word(rest.substr(0, rest.find('\0')));
    rest.remove_prefix(word.size() + 1);
    return word;
  };
  while (!rest.empty()) {
    std::string &value = sample.labels[next()];
    value = next();
  }
  return sample;
}

inline std::vector<Sample> take_samples(neap_db *db) {
  std::unique_ptr<neap_samples, Free<neap_samples_free>> taken;
  call(neap_samples_take, db, std::out_ptr(taken));
  std::vector<Sample> samples;
  for (neap_sample native{}; succeeds(neap_samples_get, taken.get(), samples.size(), &native);)
    samples.push_back(to_sample(native));
  return samples;
}

} // namespace detail

} // namespace neap

#endif
