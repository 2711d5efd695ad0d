// The shared suite's words, as the binding's types and back. ctest/README.md defines them.

#ifndef NEAP_RUNNER_WORDS_HPP
#define NEAP_RUNNER_WORDS_HPP

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <neap.hpp>

namespace runner {

using Word = std::optional<std::string>;
using Words = std::vector<Word>;

inline Word decode(std::string_view text) {
  if (text == "-")
    return std::nullopt;
  const auto digit = [](char hex) { return hex <= '9' ? hex - '0' : hex - 'a' + 10; };
  std::string bytes;
  for (std::size_t i = 1; i + 1 < text.size(); i += 2)
    bytes += static_cast<char>(digit(text[i]) * 16 + digit(text[i + 1]));
  return bytes;
}

inline std::string encode(const Word &word) {
  if (!word)
    return "-";
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "x";
  for (const char byte : *word) {
    text += digits[static_cast<unsigned char>(byte) / 16];
    text += digits[static_cast<unsigned char>(byte) % 16];
  }
  return text;
}

template <class T>
using Names = std::map<std::string, T>;

inline const Names<neap::MergeOp> merge_ops{{"add", neap::MergeOp::add},
                                            {"max", neap::MergeOp::max},
                                            {"append", neap::MergeOp::append},
                                            {"custom", neap::MergeOp::custom}};
inline const Names<neap::Durability> durabilities{{"synced", neap::Durability::synced},
                                                  {"buffered", neap::Durability::buffered}};
inline const Names<neap::ReadMode> read_modes{{"mapped", neap::ReadMode::mapped},
                                              {"pread", neap::ReadMode::pread}};
inline const Names<neap::Replication> replications{{"off", neap::Replication::off},
                                                   {"sync", neap::Replication::sync},
                                                   {"async", neap::Replication::async}};
inline const Names<neap::Role> roles{
    {"alone", neap::Role::alone}, {"primary", neap::Role::primary}, {"backup", neap::Role::backup}};
inline const Names<neap::Compression> compressions{{"none", neap::Compression::none},
                                                   {"lz4", neap::Compression::lz4}};
inline const Names<neap::Scan> scan_flags{{"reverse", neap::Scan::reverse},
                                          {"keys-only", neap::Scan::keys_only}};
inline const Names<bool> truths{{"true", true}, {"false", false}};
inline const Names<neap::Level> levels{{"error", neap::Level::error},
                                       {"warn", neap::Level::warn},
                                       {"info", neap::Level::info},
                                       {"debug", neap::Level::debug}};
inline const Names<neap::ChangeKind> change_kinds{
    {"put", neap::ChangeKind::put},
    {"delete", neap::ChangeKind::erase},
    {"delete-range", neap::ChangeKind::erase_range},
    {"merge", neap::ChangeKind::merge},
    {"expired", neap::ChangeKind::expired},
    {"space-defined", neap::ChangeKind::space_defined},
    {"space-dropped", neap::ChangeKind::space_dropped}};
inline const Names<neap::Loss> losses{{"key", neap::Loss::key},
                                      {"range", neap::Loss::range},
                                      {"commits", neap::Loss::commits},
                                      {"consumer", neap::Loss::consumer}};

template <class T>
const T &named(const Names<T> &names, const std::string &name) {
  const auto found = names.find(name);
  if (found == names.end())
    throw std::invalid_argument("unknown word: " + name);
  return found->second;
}

template <class T>
const std::string &name_of(const Names<T> &names, T wanted) {
  for (const auto &[name, value] : names) {
    if (value == wanted)
      return name;
  }
  throw std::invalid_argument("the binding gave a value that has no name");
}

// The parts before and after the first `separator`.
inline std::pair<std::string, std::string> split(const std::string &text, char separator) {
  const std::size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
}

inline std::chrono::milliseconds parse_ms(const std::string &text) {
  return std::chrono::milliseconds(std::stoll(text));
}

inline neap::Expiry parse_expiry(const std::string &text) {
  const auto [kind, ms] = split(text, ':');
  if (kind == "never")
    return neap::Expiry::never();
  return kind == "after" ? neap::Expiry(parse_ms(ms)) : neap::Deadline(parse_ms(ms));
}

// Each appends the words that stand for a value.

inline void append(Words &words, std::string_view bytes) {
  words.emplace_back(bytes);
}

inline void append(Words &words, std::uint64_t number) {
  append(words, std::to_string(number));
}

inline void append(Words &words, const neap::Pinned &value) {
  append(words, value.bytes());
}

inline void append(Words &words, neap::Expiry expiry) {
  if (const auto deadline = expiry.deadline())
    append(words, "at:" + std::to_string(deadline->time_since_epoch().count()));
  else if (const auto lifetime = expiry.lifetime())
    append(words, "after:" + std::to_string(lifetime->count()));
  else
    append(words, expiry == neap::Expiry::never() ? "never" : "unset");
}

inline void append(Words &words, neap::Entry entry) {
  append(words, entry.key);
  append(words, entry.value);
}

inline void append(Words &words, neap::Usage usage) {
  for (const std::uint64_t bytes :
       {usage.live_bytes, usage.dead_bytes, usage.held_bytes, usage.reserved_bytes})
    append(words, bytes);
}

inline void append(Words &words, const neap::Replica &replica) {
  append(words, name_of(roles, replica.role));
  for (const std::uint64_t number : {replica.database, replica.node, replica.epoch})
    append(words, number);
  append(words, name_of(truths, replica.has_led));
  append(words, replica.sequence);
  append(words, replica.confirmed);
}

inline void append(Words &words, const neap::Consumer &consumer) {
  append(words, consumer.name);
  append(words, consumer.position);
}

inline void append(Words &words, const neap::Upserted &upserted) {
  words.insert(words.end(), {upserted.before, upserted.after});
}

inline void append(Words &words, const neap::Expired &expired) {
  append(words, expired.id);
  append(words, expired.document);
}

inline void append(Words &words, const neap::SpaceOptions &options) {
  using std::to_string;
  const auto ttl = options.ttl.value();
  const auto [count, prefix_bytes] = options.keep_newest.value();
  append(words,
         "ttl=" + (ttl == neap::no_ttl ? "none" : to_string(ttl.count()) + "ms") + ",compression=" +
             name_of(compressions, options.compression.value()) + ",keep_newest=" +
             (count == neap::keep_all.count ? "all"
                                            : to_string(count) + ':' + to_string(prefix_bytes)));
}

inline void append(Words &words, const neap::Change &change) {
  append(words, name_of(change_kinds, change.kind));
  append(words, change.space);
  append(words, change.key);
  words.push_back(change.to_end ? Word() : Word(change.value));
  if (change.kind == neap::ChangeKind::put || change.kind == neap::ChangeKind::expired)
    append(words, change.expiry);
  else if (change.kind == neap::ChangeKind::merge)
    append(words, name_of(merge_ops, change.op));
  else
    words.emplace_back();
}

inline void append(Words &words, const neap::FeedEntry &entry) {
  append(words, entry.sequence);
  append(words, static_cast<const neap::Change &>(entry));
  append(words, entry.ends_commit ? "end" : "more");
}

inline void append(Words &words, const neap::Finding &finding) {
  words.insert(words.end(),
               {name_of(losses, finding.loss), finding.space,
                finding.key + finding.lower + finding.consumer, finding.upper, finding.message});
}

template <class T>
void append(Words &words, const std::optional<T> &value) {
  if (value)
    append(words, *value);
  else
    words.emplace_back();
}

template <class T>
void append(Words &words, const std::vector<T> &values) {
  for (const T &value : values)
    append(words, value);
}

} // namespace runner

#endif
