// Primaries, backups and shippers.

#include "glue.h"

METHOD(void, replicaState, jlong db, jlong replica) {
  CALL(neap_replica_state, at(db), at(replica), sizeof(neap_replica));
}

METHOD(jlong, replicaPromote, jlong db, jlong epoch) {
  uint64_t led = 0;
  CALL(neap_replica_promote, at(db), (uint64_t)epoch, &led);
  return (jlong)led;
}

METHOD(void, replicaDemote, jlong db) {
  CALL(neap_replica_demote, at(db));
}

METHOD(jint, replicaPosition, jlong db, jlong buffer, jint buffer_len) {
  size_t len = 0;
  CALL(neap_replica_position, at(db), BYTES(buffer), &len);
  return (jint)len;
}

METHOD(jlong, replicaApply, jlong db, jlong shipments, jint shipments_len) {
  uint64_t sequence = 0;
  CALL(neap_replica_apply, at(db), BYTES(shipments), &sequence);
  return (jlong)sequence;
}

METHOD(void, replicaConfirm, jlong db, jlong epoch, jlong sequence) {
  CALL(neap_replica_confirm, at(db), (uint64_t)epoch, (uint64_t)sequence);
}

METHOD(jlong, shipperOpen, jlong db, jlong position, jint position_len) {
  neap_shipper *shipper;
  CALL(neap_shipper_open, at(db), BYTES(position), &shipper);
  return address_of(shipper);
}

METHOD(jboolean, shipperRead, jlong shipper, jlong timeout_ms, jlong shipment) {
  neap_bytes *lent = at(shipment);
  return CALL(neap_shipper_read, at(shipper), (uint64_t)timeout_ms, &lent->data, &lent->len) ==
         NEAP_OK;
}

METHOD(jlong, shipperPosition, jlong shipper) {
  return (jlong)neap_shipper_position(at(shipper));
}

METHOD(void, shipperFree, jlong shipper) {
  neap_shipper_free(at(shipper));
}
