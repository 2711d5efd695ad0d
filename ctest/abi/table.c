// Tables.

#include "harness.h"

static neap_table *open_table(neap_db *db) {
  neap_table *table;
  OK(neap_table_open(db, "t", "{\"fields\":{\"h\":\"string\"},\"hashKey\":\"h\"}", &table, &err));
  return table;
}

TEST(documents_outlive_their_table_and_database) {
  fixture f = open_sample("db");
  neap_table *table = open_table(f.db);
  neap_documents *both;
  OK(neap_table_upsert(table, S("{\"$set\":{\"h\":\"a\"}}"), &both, &err));
  free_fixture(f);
  neap_table_free(table);
  CHECK(both->count == 2 && both->items[0].json.len == 0 && both->next.len == 0);
  CHECK(equals(both->items[1].json, "{\"h\":\"a\"}") && equals(both->joined, "{\"h\":\"a\"}"));
  neap_documents_free(both);
  neap_documents_free(nullptr);
}

TEST(bad_calls_on_a_table_are_refused) {
  fixture f = open_sample("db");
  neap_table *table = open_table(f.db);
  neap_documents *found = (neap_documents *)&found;
  REFUSED("table is NULL", neap_table_get(nullptr, S("a"), ABSENT, &found, &err));
  CHECK(!found);
  REFUSED("documents is NULL", neap_table_upsert(table, S("{}"), nullptr, &err));
  REFUSED("json is NULL", neap_table_upsert(table, nullptr, 2, &found, &err));
  REFUSED("bad JSON", neap_table_upsert(table, S("{\"$set\":"), &found, &err));
  REFUSED("hash is not UTF-8", neap_table_get(table, S("\xff"), ABSENT, &found, &err));
  REFUSED("no sort key", neap_table_delete(table, S("a"), S("b"), &found, &err));
  REFUSED("unknown flags", neap_table_scan(table, nullptr, ABSENT, ABSENT, 1, 4, &found, &err));
  REFUSED("at least 1", neap_table_scan(table, nullptr, ABSENT, ABSENT, 0, 0, &found, &err));
  REFUSED("another scan",
          neap_table_scan(table, nullptr, S("a"), S("b"), 1, NEAP_TABLE_RESUME, &found, &err));
  neap_table_free(table);
  free_fixture(f);
}

static neap_table *inherited;

static void use_the_parents_table() {
  neap_documents *found;
  FAILS(NEAP_CLOSED, "parent", neap_table_upsert(inherited, S("{}"), &found, &err));
  FAILS(NEAP_CLOSED, "parent", neap_table_expired(inherited, 0, 1, NEAP_FOREVER, &found, &err));
  neap_table_free(inherited);
}

TEST(a_forked_child_finds_a_table_closed) {
  fixture f = open_sample("db");
  inherited = open_table(f.db);
  CHECK(succeeds_in_child(use_the_parents_table));
  neap_table_free(inherited);
  free_fixture(f);
}
