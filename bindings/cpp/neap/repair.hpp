// Saves what can be read of a damaged database.

#ifndef NEAP_REPAIR_HPP
#define NEAP_REPAIR_HPP

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "detail/bytes.hpp"
#include "detail/open.hpp"
#include "progress.hpp"

namespace neap {

// Later versions add kinds.
enum class Loss : std::uint32_t {
  // The value of `key` in `space` could not be read, so the key is absent.
  key = NEAP_LOSS_KEY,
  // Any key of `space` from `lower` up to `upper` may be missing, have an older value, or be back
  // though it was deleted. An empty `upper` reaches to the end.
  range = NEAP_LOSS_RANGE,
  // Commits are missing, so the same holds for any key and any space.
  commits = NEAP_LOSS_COMMITS,
  // `consumer` is gone, as commits are numbered anew.
  consumer = NEAP_LOSS_CONSUMER,
};

// What its kind of loss does not use is empty.
struct Finding {
  Loss loss{};
  std::string space{};
  std::string key{};
  std::string lower{};
  std::string upper{};
  std::string consumer{};
  std::string message{}; // All of that and its cause, in one line.
};

namespace detail {

inline Finding to_finding(const neap_finding &native) {
  Finding finding{static_cast<Loss>(native.kind)};
  std::string &subject = finding.loss == Loss::key        ? finding.key
                         : finding.loss == Loss::consumer ? finding.consumer
                                                          : finding.lower;
  subject = view(native.lower.data, native.lower.len);
  finding.space = view(native.space.data, native.space.len);
  finding.upper = view(native.upper.data, native.upper.len);
  finding.message = native.message;
  return finding;
}

} // namespace detail

// Copies all that can be read of the database in `path` to a new one in `destination`, which must
// be missing or empty. Nothing in `path` is changed, and no writer may have it open. If there are
// no findings, the new database holds exactly what the old one did.
//
// Until it has finished, `destination` cannot be opened, and another repair into it starts again.
[[nodiscard]] inline std::vector<Finding> repair(const std::filesystem::path &path,
                                                 const std::filesystem::path &destination,
                                                 const ProgressListener &on_progress = {}) {
  detail::check_version();
  const std::string from = detail::c_path(path), to = detail::c_path(destination);
  detail::Watch watch{on_progress};
  std::unique_ptr<neap_report, detail::Free<neap_report_free>> report;
  // The report is owned at once, as the listener may have thrown though the repair succeeded.
  detail::Relay().call([&](neap_error **error) {
    return neap_repair(from.c_str(), to.c_str(), detail::Watch::run, &watch, std::out_ptr(report),
                       error);
  });
  if (!report)
    detail::raise_no_database(path);

  std::vector<Finding> findings;
  for (neap_finding native{};
       detail::succeeds(neap_report_finding, report.get(), findings.size(), &native);)
    findings.push_back(detail::to_finding(native));
  return findings;
}

} // namespace neap

#endif
