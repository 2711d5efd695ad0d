package dev.neap.runner;

import dev.neap.Database;
import dev.neap.Replica;
import dev.neap.Shipper;
import java.time.Duration;
import java.util.Map;

final class ReplicaCommands {
  private ReplicaCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    commands.put("replica", (in, out) -> describe(in.handle(Database.class).replica(), out));
    commands.put("promote", ReplicaCommands::promote);
    commands.put("demote", (in, out) -> in.handle(Database.class).demote());
    commands.put("replica-position", (in, out) -> out.add(in.handle(Database.class).position()));
    commands.put("apply", (in, out) -> out.add(in.handle(Database.class).apply(in.bytes())));
    commands.put(
        "confirm", (in, out) -> in.handle(Database.class).confirm(in.number(), in.number()));
    commands.put("ship", (in, out) -> in.define(() -> in.handle(Database.class).ship(in.bytes())));
    commands.put("shipment", ReplicaCommands::shipment);
    commands.put("shipper-position", (in, out) -> out.add(in.handle(Shipper.class).position()));
  }

  private static void describe(Replica replica, Answer out) {
    out.add(replica.role());
    out.add(Long.toUnsignedString(replica.database())).add(Long.toUnsignedString(replica.node()));
    out.add(replica.epoch()).add(replica.hasLed()).add(replica.sequence()).add(replica.confirmed());
  }

  private static void promote(Request in, Answer out) {
    Database db = in.handle(Database.class);
    out.add(in.hasMore() ? db.promote(in.number()) : db.promote());
  }

  private static void shipment(Request in, Answer out) throws InterruptedException {
    byte[] shipment = in.handle(Shipper.class).poll(Duration.ofMillis(in.number()));
    Refusal.unless(shipment != null, "TIMEOUT");
    out.add(shipment);
  }
}
