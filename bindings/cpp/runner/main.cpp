// Runs the shared suite's commands through neap.hpp. ctest/README.md defines them.

#include <iostream>
#include <sstream>

#include "request.hpp"

namespace runner {
namespace {

void open(Request &r) {
  neap::Options options;
  for (const std::string &option : r.rest(2)) {
    const auto [name, value] = split(option, '=');
    if (name == "create")
      options.create = named(truths, value);
    else if (name == "read_only")
      options.read_only = named(truths, value);
    else if (name == "durability")
      options.durability = named(durabilities, value);
    else if (name == "read_mode")
      options.read_mode = named(read_modes, value);
    else if (name == "memory_budget")
      options.memory_budget_bytes = std::stoull(value);
    else if (name == "feed_retention")
      options.feed_retention_bytes = std::stoull(value);
    else if (name == "replication")
      options.replication = named(replications, value);
    else if (name == "confirm_timeout")
      options.confirm_timeout = parse_ms(value);
    else if (name == "resources")
      options.resources = &std::get<neap::Resources>(r.state.handles.at(value));
    else if (option == "events=true")
      options.on_event = [&state = r.state](neap::Level level, std::string_view message) {
        const std::lock_guard lock(state.events_mutex);
        append(state.events, name_of(levels, level));
        append(state.events, message);
      };
    else
      throw std::invalid_argument("unknown option: " + option);
  }
  r.make(neap::Db(r[1], options));
}

void open_space(Request &r) {
  neap::SpaceOptions options;
  for (const std::string &option : r.rest(3)) {
    const auto [name, value] = split(option, '=');
    if (name == "create")
      options.create = named(truths, value);
    else if (name == "ttl")
      options.ttl = value == "none" ? neap::no_ttl : parse_ms(value);
    else if (name == "compression")
      options.compression = named(compressions, value);
    else if (option == "keep_newest=all")
      options.keep_newest = neap::keep_all;
    else if (name == "keep_newest")
      options.keep_newest = {std::stoull(value), std::stoull(split(value, ':').second)};
    else
      throw std::invalid_argument("unknown option: " + option);
  }
  r.make(r.db(1).space(r[2], options));
}

void take_events(Request &r) {
  const std::lock_guard lock(r.state.events_mutex);
  r.results.swap(r.state.events);
}

std::string join(std::string_view key, std::optional<std::string_view> value,
                 std::string_view operand) {
  if (operand.empty())
    throw neap::InvalidArgument("the operand is empty");
  return (value ? std::string(*value) + ',' : std::string(key) + ':').append(operand);
}

neap::Verdict drop_old_and_stale(const neap::Candidate &candidate) {
  const bool goes = candidate.key() == "old" || candidate.value() == "stale";
  return goes ? neap::Verdict::drop : neap::Verdict::keep;
}

void scan(Request &r, neap::Cursor cursor) {
  for (const neap::Entry entry : cursor)
    r.give(entry);
}

void land(Request &r, std::optional<neap::Entry> entry) {
  if (entry)
    r.give(*entry);
}

// `space` is given where the target is a batch or a transaction.
template <class Target, class... Space>
void put(Request &r, Target &target, const Space &...space) {
  const std::size_t key = 1 + sizeof...(space);
  if (r.words.size() > key + 2)
    target.put(space..., r[key], r[key + 1], parse_expiry(r[key + 2]));
  else
    target.put(space..., r[key], r[key + 1]);
}

template <class Target, class... Space>
void erase_range(Request &r, Target &target, const Space &...space) {
  const std::size_t lower = 1 + sizeof...(space);
  if (r.words.at(lower + 1))
    target.erase_range(space..., r[lower], r[lower + 1]);
  else
    target.erase_from(space..., r[lower]);
}

void read_feed(Request &r) {
  for (std::size_t count = 0; count < r.number(1);) {
    const auto &entries = r.feed().read(parse_ms(r[2]));
    require(!entries.empty(), NEAP_TIMEOUT);
    r.give(entries);
    count += entries.size();
  }
}

void read_shipment(Request &r) {
  const auto shipment = r.get<neap::Shipper>().read(parse_ms(r[1]));
  require(shipment.has_value(), NEAP_TIMEOUT);
  r.give(shipment);
}

void scan_table(Request &r) {
  neap::Query query{r.words.at(1).value_or(""), r.key(2), r.key(3), r.number(4),
                    r.words.size() > 5};
  do {
    const neap::TablePage page = r.table().scan(query);
    r.give(page.documents);
    if (query.cursor = page.next; !page.next.empty())
      r.give("/");
  } while (!query.cursor.empty());
}

void read_expired(Request &r) {
  const auto expired = r.table().expired(r.number(1), parse_ms(r[3]), r.number(2));
  require(!expired.empty(), NEAP_TIMEOUT);
  r.give(expired);
}

// The options of any long call.
neap::BackupOptions settings(Request &r, std::size_t first) {
  neap::BackupOptions options;
  bool is_watched = false;
  std::uint64_t cancel_at = UINT64_MAX;
  for (const std::string &option : r.rest(first)) {
    const auto [name, value] = split(option, '=');
    if (name == "links")
      options.link = named(truths, value);
    else if (name == "progress")
      is_watched = named(truths, value);
    else if (name == "cancel_at")
      cancel_at = std::stoull(value);
    else
      throw std::invalid_argument("unknown option: " + option);
  }
  r.state.reports.clear();
  if (is_watched) {
    options.on_progress = [&reports = r.state.reports, cancel_at](neap::Progress progress) {
      reports.insert(reports.end(), {progress.done_bytes, progress.total_bytes});
      return progress.done_bytes < cancel_at ? neap::Flow::proceed : neap::Flow::cancel;
    };
  }
  return options;
}

void give_samples(Request &request) {
  for (const auto &[name, labels, value] : request.db().samples()) {
    if (name != request[1])
      continue;
    for (const auto &[label, text] : labels)
      request.give(label, text);
    request.give(static_cast<std::uint64_t>(value));
  }
}

using R = Request &;
const Names<void (*)(R)> commands{
    {"version", [](R r) { r.give(neap::version()); }},
    {"free", [](R r) { r.state.handles.erase(r[0]); }},
    {"resources", [](R r) { r.make(neap::Resources(r.number(1))); }},
    {"open", open},
    {"close", [](R r) { r.db().close(); }},
    {"sync", [](R r) { r.db().sync(); }},
    {"checkpoint", [](R r) { r.db().checkpoint(); }},
    {"settle", [](R r) { r.db().settle(); }},
    {"reclaim", [](R r) { r.db().reclaim(); }},
    {"metrics", [](R r) { r.give(r.db().metrics()); }},
    {"samples", give_samples},
    {"db-usage", [](R r) { r.give(r.db().usage()); }},
    {"events", take_events},

    {"space", open_space},
    {"name", [](R r) { r.give(r.view().name()); }},
    {"options", [](R r) { r.give(r.space().options()); }},
    {"spaces", [](R r) { r.give(r.db().space_names()); }},
    {"clear", [](R r) { r.space().clear(); }},
    {"drop", [](R r) { require(r.db().drop_space(r[1]), NEAP_NOT_FOUND); }},
    {"space-usage", [](R r) { r.give(r.space().usage()); }},
    {"set-merge-operator", [](R r) { r.space().set_merge_operator(join); }},
    {"set-filter", [](R r) { r.space().set_filter(drop_old_and_stale); }},
    {"remove-filter", [](R r) { r.space().remove_filter(); }},

    {"get", [](R r) { r.give(r.view().get(r[1])); }},
    {"get-pinned", [](R r) { r.give(r.view().get_pinned(r[1])); }},
    {"get-part", [](R r) { r.give(r.view().get_part(r[1], r.number(2), r.number(3))); }},
    {"get-many", [](R r) { r.give(r.view().get_many(r.rest(1))); }},
    {"exists", [](R r) { r.give(name_of(truths, r.view().contains(r[1]))); }},
    {"value-len", [](R r) { r.give(r.view().value_size(r[1])); }},
    {"expiry", [](R r) { r.give(r.view().expiry(r[1])); }},
    {"expiry-many", [](R r) { r.give(r.view().expiry_many(r.rest(1))); }},
    {"estimate",
     [](R r) {
       const auto [keys, bytes] = r.view().estimate(r.range(1));
       r.give(keys, bytes);
     }},
    {"scan", [](R r) { scan(r, r.view().scan(r.range(1), r.flags(3))); }},
    {"scan-prefix", [](R r) { scan(r, r.view().scan_prefix(r[1], r.flags(2))); }},
    {"iter", [](R r) { r.make(r.view(1).scan(r.range(2), r.flags(4))); }},
    {"iter-prefix", [](R r) { r.make(r.view(1).scan_prefix(r[2], r.flags(3))); }},
    {"next", [](R r) { land(r, r.cursor().next()); }},
    {"prev", [](R r) { land(r, r.cursor().prev()); }},
    {"seek", [](R r) { land(r, r.cursor().seek(r[1])); }},
    {"seek-back", [](R r) { land(r, r.cursor().seek_back(r[1])); }},
    {"snapshot", [](R r) { r.make(r.db(1).snapshot()); }},
    {"sequence", [](R r) { r.give(r.get<neap::Snapshot>().sequence()); }},
    {"view", [](R r) { r.make(r.get<neap::Snapshot>(1).view(r.space(2))); }},

    {"put", [](R r) { put(r, r.space()); }},
    {"delete", [](R r) { r.space().erase(r[1]); }},
    {"delete-range", [](R r) { erase_range(r, r.space()); }},
    {"swap",
     [](R r) {
       require(r.space().compare_and_swap(r[1], r.words.at(2), r.words.at(3)), NEAP_CONFLICT);
     }},
    {"merge", [](R r) { r.space().merge(r[1], r.op(2), r[3]); }},
    {"merge-get", [](R r) { r.give(r.space().merge_and_get(r[1], r.op(2), r[3])); }},

    {"batch", [](R r) { r.make(neap::Batch()); }},
    {"batch-put", [](R r) { put(r, r.batch(), r.space(1)); }},
    {"batch-delete", [](R r) { r.batch().erase(r.space(1), r[2]); }},
    {"batch-delete-range", [](R r) { erase_range(r, r.batch(), r.space(1)); }},
    {"batch-merge", [](R r) { r.batch().merge(r.space(1), r[2], r.op(3), r[4]); }},
    {"batch-require", [](R r) { r.batch().require(r.space(1), r[2], r.words.at(3)); }},
    {"batch-size", [](R r) { r.give(r.batch().size(), r.batch().size_bytes()); }},
    {"batch-changes", [](R r) { r.give(r.batch().changes()); }},
    {"batch-clear", [](R r) { r.batch().clear(); }},
    {"commit", [](R r) { r.give(r.db().commit(r.batch(1), r.durability(2))); }},
    {"begin", [](R r) { r.make(r.db(1).transaction()); }},
    {"txn-get", [](R r) { r.give(r.transaction().get(r.space(1), r[2])); }},
    {"txn-get-many", [](R r) { r.give(r.transaction().get_many(r.space(1), r.rest(2))); }},
    {"txn-put", [](R r) { put(r, r.transaction(), r.space(1)); }},
    {"txn-delete", [](R r) { r.transaction().erase(r.space(1), r[2]); }},
    {"txn-commit", [](R r) { r.give(r.transaction().commit(r.durability(1))); }},

    {"feed", [](R r) { r.make(r.db(1).changes_after(r.number(2))); }},
    {"consumer", [](R r) { r.make(r.db(1).consumer(r[2])); }},
    {"read", read_feed},
    {"position", [](R r) { r.give(r.feed().position()); }},
    {"acknowledge", [](R r) { r.feed().acknowledge(r.number(1)); }},
    {"consumers", [](R r) { r.give(r.db().consumers()); }},
    {"remove-consumer", [](R r) { require(r.db().remove_consumer(r[1]), NEAP_NOT_FOUND); }},

    {"replica", [](R r) { r.give(r.db().replica()); }},
    {"promote",
     [](R r) { r.give(r.words.size() > 1 ? r.db().promote(r.number(1)) : r.db().promote()); }},
    {"demote", [](R r) { r.db().demote(); }},
    {"replica-position", [](R r) { r.give(r.db().position()); }},
    {"ship", [](R r) { r.make(r.db(1).ship(r[2])); }},
    {"shipment", read_shipment},
    {"shipper-position", [](R r) { r.give(r.get<neap::Shipper>().position()); }},
    {"apply", [](R r) { r.give(r.db().apply(r[1])); }},
    {"confirm", [](R r) { r.db().confirm(r.number(1), r.number(2)); }},

    {"table", [](R r) { r.make(r.db(1).table(r[2], r.words.at(3))); }},
    {"tables", [](R r) { r.give(r.db().table_names()); }},
    {"table-drop", [](R r) { require(r.db().drop_table(r[1]), NEAP_NOT_FOUND); }},
    {"table-definition", [](R r) { r.give(r.table().definition()); }},
    {"table-count", [](R r) { r.give(r.table().count(r.words.at(1).value_or(""))); }},
    {"table-upsert", [](R r) { r.give(r.table().upsert(r[1])); }},
    {"table-upsert-many", [](R r) { r.give(r.table().upsert_many(r[1])); }},
    {"table-get", [](R r) { r.give(r.table().get(r.key(1), r.key(2))); }},
    {"table-delete", [](R r) { r.give(r.table().erase(r.key(1), r.key(2))); }},
    {"table-scan", scan_table},
    {"table-subscribe", [](R r) { r.give(r.table().subscribe(r[1])); }},
    {"table-expired", read_expired},
    {"table-acknowledge", [](R r) { r.table().acknowledge(r[1], r.number(2)); }},
    {"table-unsubscribe", [](R r) { require(r.table().unsubscribe(r[1]), NEAP_NOT_FOUND); }},
    {"table-subscribers", [](R r) { r.give(r.table().subscribers()); }},
    {"table-expire", [](R r) { r.table().expire(); }},

    {"verify", [](R r) { r.db().verify(settings(r, 1).on_progress); }},
    {"backup", [](R r) { r.give(r.db().backup(r[1], settings(r, 2))); }},
    {"repair", [](R r) { r.give(neap::repair(r[0], r[1], settings(r, 2).on_progress)); }},
    {"progress", [](R r) { r.give(r.state.reports); }},
};

std::string answer(State &state, const std::string &line) {
  std::istringstream input(line);
  std::string command;
  input >> command;
  Request request{state, {}};
  for (std::string word; input >> word;)
    request.words.push_back(decode(word));

  std::string output = "OK";
  try {
    named(commands, command)(request);
  } catch (const neap::Error &error) {
    output = split(error.status_name(), '_').second;
    request.results = {error.what()};
  }
  for (const Word &word : request.results)
    output += ' ' + encode(word);
  return output;
}

} // namespace
} // namespace runner

int main() try {
  std::ios::sync_with_stdio(false);
  runner::State state;
  for (std::string line; std::getline(std::cin, line);)
    std::cout << runner::answer(state, line) << '\n' << std::flush;
} catch (const std::exception &error) {
  std::cerr << "runner: " << error.what() << '\n';
  return 2;
}
