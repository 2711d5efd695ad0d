// Verifying, backing up and repairing.

#include "harness.h"

#include <unistd.h>

static int32_t answer(void *context, uint64_t done_bytes, uint64_t total_bytes) {
  CHECK(done_bytes <= total_bytes);
  return *(const int32_t *)context;
}

static int32_t write_a_note(void *space, uint64_t done_bytes, uint64_t total_bytes) {
  CHECK(done_bytes <= total_bytes);
  OK(neap_put(space, S("note"), S("x"), &err));
  return 0;
}

static int32_t close_the_database(void *db, uint64_t done_bytes, uint64_t total_bytes) {
  CHECK(done_bytes <= total_bytes);
  OK(neap_close(db, &err));
  return 0;
}

TEST(bad_arguments_make_no_backup) {
  fixture f = open_sample("db");
  uint64_t sequence;
  REFUSED("db is NULL", neap_verify(nullptr, nullptr, nullptr, &err));
  REFUSED("db is NULL", neap_backup(nullptr, "copy", 0, nullptr, nullptr, &sequence, &err));
  REFUSED("path is NULL", neap_backup(f.db, nullptr, 0, nullptr, nullptr, &sequence, &err));
  REFUSED("empty", neap_backup(f.db, "", 0, nullptr, nullptr, &sequence, &err));
  for (uint32_t flag = NEAP_BACKUP_NO_LINKS << 1; flag; flag <<= 1)
    REFUSED("flags", neap_backup(f.db, "copy", flag, nullptr, nullptr, &sequence, &err));
  CHECK(access("copy", F_OK) != 0);
  free_unchanged(f);
}

TEST(a_backup_needs_no_outputs_and_its_path_is_any_bytes) {
  fixture f = open_sample("db");
  OK(neap_backup(f.db, "\xff", 0, nullptr, nullptr, nullptr, nullptr));
  free_unchanged(f);
  free_unchanged(reopen("\xff", nullptr));
}

TEST(a_failed_repair_gives_no_report) {
  free_fixture(open_sample("db"));
  neap_report *reports[5];
  memset((void *)reports, 0xff, sizeof reports);
  REFUSED("report is NULL", neap_repair("db", "new", nullptr, nullptr, nullptr, &err));
  REFUSED("path is NULL", neap_repair(nullptr, "new", nullptr, nullptr, &reports[0], &err));
  REFUSED("is NULL", neap_repair("db", nullptr, nullptr, nullptr, &reports[1], &err));
  REFUSED("empty", neap_repair("db", "", nullptr, nullptr, &reports[2], &err));
  GIVES(NEAP_NOT_FOUND, neap_repair("missing", "new", nullptr, nullptr, &reports[3], &err));
  CHECK(access("new", F_OK) != 0);
  GIVES(NEAP_CANCELLED, neap_repair("db", "new", answer, &(int32_t){1}, &reports[4], nullptr));
  for (size_t i = 0; i < 5; i++)
    CHECK(!reports[i]);
}

TEST(a_report_is_read_in_any_order_and_its_bytes_are_never_null) {
  fixture f = open_sample("db");
  neap_feed *feed;
  OK(neap_consumer_open(f.db, "reader", &feed, &err));
  neap_feed_free(feed);
  free_fixture(f);

  neap_report *report;
  neap_finding finding;
  OK(neap_repair("db", "new", nullptr, nullptr, &report, &err));
  GIVES(NEAP_DONE, neap_report_finding(report, SIZE_MAX, &finding, &err));
  GIVES(NEAP_DONE, neap_report_finding(report, 1, &finding, &err));
  OK(neap_report_finding(report, 0, &finding, &err));
  REFUSED("report is NULL", neap_report_finding(nullptr, 0, &(neap_finding){}, &err));
  REFUSED("finding is NULL", neap_report_finding(report, 0, nullptr, &err));
  CHECK(finding.kind == NEAP_LOSS_CONSUMER && equals(finding.lower, "reader"));
  CHECK(finding.space.data && finding.upper.data && strstr(finding.message, "reader"));
  neap_report_free(report);
  neap_report_free(nullptr);
}

TEST(any_answer_but_zero_cancels) {
  fixture f = open_sample("db");
  OK(neap_verify(f.db, answer, &(int32_t){}, &err));
  FAILS(NEAP_CANCELLED, "cancelled", neap_verify(f.db, answer, &(int32_t){-1}, &err));
  FAILS(NEAP_CANCELLED, "cancelled", neap_verify(f.db, answer, &(int32_t){256}, &err));
  free_unchanged(f);
}

TEST(a_progress_callback_may_write_and_close) {
  fixture f = open_sample("db");
  uint64_t sequence;
  OK(neap_backup(f.db, "copy", 0, write_a_note, f.space, &sequence, &err));
  CHECK(sequence == f.sequence && holds(f.space, SAMPLE "note=x "));
  FAILS(NEAP_CLOSED, "closed",
        neap_backup(f.db, "copy", 0, close_the_database, f.db, nullptr, &err));
  free_fixture(f);
  free_unchanged(reopen("copy", nullptr));
}
