// Verifying, backing up and repairing.

#include "glue.h"

METHOD(void, verify, jlong db, jlong context) {
  CALL(neap_verify, at(db), on_progress, at(context));
}

METHOD(jlong, backup, jlong db, jlong path, jint flags, jlong context) {
  uint64_t sequence = 0;
  CALL(neap_backup, at(db), at(path), (uint32_t)flags, on_progress, at(context), &sequence);
  return (jlong)sequence;
}

METHOD(jlong, repair, jlong path, jlong destination, jlong context) {
  neap_report *report;
  CALL(neap_repair, at(path), at(destination), on_progress, at(context), &report);
  return address_of(report);
}

METHOD(jboolean, reportFinding, jlong report, jint index, jlong finding) {
  return CALL(neap_report_finding, at(report), (size_t)index, at(finding)) == NEAP_OK;
}

METHOD(void, reportFree, jlong report) {
  neap_report_free(at(report));
}
