// Verifying, backing up and repairing.

#include "runner.h"

static constexpr size_t MAX_REPORTS = 1024;

static const char *const LOSSES[] = {
    [NEAP_LOSS_KEY] = "key",
    [NEAP_LOSS_RANGE] = "range",
    [NEAP_LOSS_COMMITS] = "commits",
    [NEAP_LOSS_CONSUMER] = "consumer",
};

static struct {
  uint64_t done_bytes, total_bytes;
} reports[MAX_REPORTS];
static size_t report_count;

typedef struct {
  uint32_t flags;
  neap_progress_callback progress;
  uint64_t cancel_at;
} settings;

static int32_t note_progress(void *cancel_at, uint64_t done_bytes, uint64_t total_bytes) {
  if (report_count == MAX_REPORTS)
    give_up("no room for a report", "progress");
  reports[report_count].done_bytes = done_bytes;
  reports[report_count++].total_bytes = total_bytes;
  return done_bytes >= *(const uint64_t *)cancel_at;
}

static settings settings_from(size_t index) {
  static const char CANCEL_AT[] = "cancel_at=";
  settings given = {0, nullptr, UINT64_MAX};
  report_count = 0;
  for (; index < arg_count; index++) {
    if (strcmp(text(index), "links=false") == 0)
      given.flags = NEAP_BACKUP_NO_LINKS;
    else if (strcmp(text(index), "progress=true") == 0)
      given.progress = note_progress;
    else if (strncmp(text(index), CANCEL_AT, strlen(CANCEL_AT)) == 0)
      given.cancel_at = strtoull(text(index) + strlen(CANCEL_AT), nullptr, 10);
    else
      give_up("unknown option", text(index));
  }
  return given;
}

COMMAND(progress) {
  for (size_t i = 0; i < report_count; i++) {
    say_number(reports[i].done_bytes);
    say_number(reports[i].total_bytes);
  }
  return NEAP_OK;
}

COMMAND(verify) {
  settings given = settings_from(1);
  return neap_verify(handle(0, DB), given.progress, &given.cancel_at, &err);
}

COMMAND(backup) {
  settings given = settings_from(2);
  uint64_t sequence = 0;
  neap_status status = neap_backup(handle(0, DB), text(1), given.flags, given.progress,
                                   &given.cancel_at, &sequence, &err);
  say_number(sequence);
  return status;
}

COMMAND(repair) {
  settings given = settings_from(2);
  neap_report *report;
  neap_status status =
      neap_repair(text(0), text(1), given.progress, &given.cancel_at, &report, &err);
  neap_finding finding;
  for (size_t i = 0; report && neap_report_finding(report, i, &finding, &err) == NEAP_OK; i++) {
    say_text(LOSSES[finding.kind]);
    say(finding.space.data, finding.space.len);
    say(finding.lower.data, finding.lower.len);
    say(finding.upper.data, finding.upper.len);
    say_text(finding.message);
  }
  neap_report_free(report);
  return status;
}
