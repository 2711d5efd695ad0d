// Primaries, backups and shippers.

#include "runner.h"

static const char *const ROLES[] = {
    [NEAP_ROLE_ALONE] = "alone",
    [NEAP_ROLE_PRIMARY] = "primary",
    [NEAP_ROLE_BACKUP] = "backup",
};

COMMAND(replica) {
  neap_replica replica = {};
  neap_status status = neap_replica_state(handle(0, DB), &replica, sizeof replica, &err);
  say_text(ROLES[replica.role]);
  say_number(replica.database);
  say_number(replica.node);
  say_number(replica.epoch);
  say_text(replica.flags & NEAP_REPLICA_HAS_LED ? "true" : "false");
  say_number(replica.sequence);
  say_number(replica.confirmed);
  return status;
}

COMMAND(promote) {
  uint64_t led = 0;
  neap_status status =
      neap_replica_promote(handle(0, DB), arg_count > 1 ? number(1) : 0, &led, &err);
  say_number(led);
  return status;
}

COMMAND(demote) {
  return neap_replica_demote(handle(0, DB), &err);
}

COMMAND(replica_position) {
  char position[1024];
  size_t len = 0;
  neap_status status = neap_replica_position(handle(0, DB), position, sizeof position, &len, &err);
  return say_if_found(status, position, len);
}

COMMAND(apply) {
  uint64_t sequence = 0;
  neap_status status = neap_replica_apply(handle(0, DB), BYTES(1), &sequence, &err);
  say_number(sequence);
  return status;
}

COMMAND(confirm) {
  return neap_replica_confirm(handle(0, DB), number(1), number(2), &err);
}

COMMAND(ship) {
  neap_shipper *shipper;
  neap_status status = neap_shipper_open(handle(1, DB), BYTES(2), &shipper, &err);
  return keep(status, SHIPPER, shipper);
}

COMMAND(shipment) {
  neap_bytes shipment = {};
  neap_status status =
      neap_shipper_read(handle(0, SHIPPER), number(1), &shipment.data, &shipment.len, &err);
  return say_if_found(status, shipment.data, shipment.len);
}

COMMAND(shipper_position) {
  say_number(neap_shipper_position(handle(0, SHIPPER)));
  return NEAP_OK;
}
